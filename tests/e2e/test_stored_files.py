"""What a release stored still builds and runs."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from tests.e2e.cuda.building import NPUPORT, run
from tests.fixtures.cases import EXPECTED
from tests.fixtures.patch import Environment
from tests.fixtures.stored import STORED, copy_stored, fields, stored_result

RESULT = [9.0596304, 11.744074, 15.979401, 15.488647]


def printed(output):
    return json.loads(re.search(r"^RESULT (.*)", output, re.MULTILINE)[1])


def test_a_port_runs_with_its_own_runner(tmp_path):
    root = copy_stored("port", tmp_path)
    output = run(root, *NPUPORT, "run", "--emulate", sys.executable, "run_npu.py", "main.py")
    assert printed(output) == pytest.approx(RESULT, rel=1e-5)


def test_a_port_is_verified_again_and_the_result_keeps_its_fields(tmp_path):
    copy_stored("port", tmp_path)
    flags = ["--run", "python main.py", "--emulate", "--json", "result.json"]
    run(tmp_path, *NPUPORT, "review", "port", *flags)
    today = json.loads((tmp_path / "result.json").read_text())
    assert today["status"] == "full"
    assert fields(stored_result("review")) - fields(today) == set()


def test_an_applied_port_runs_and_the_result_keeps_its_fields(tmp_path):
    root = copy_stored("port", tmp_path)
    run(root, *NPUPORT, "apply", ".")
    shutil.copy(STORED / "port" / "tables.py", root)  # Without its fix, the run has a finding.
    emulator = [*NPUPORT, "run", "--emulate", "--keep-going", "--json", "run.json"]
    output = run(root, *emulator, sys.executable, "main.py", succeeds=False)
    assert printed(output) == pytest.approx(RESULT, rel=1e-5)
    today = json.loads((root / "run.json").read_text())
    assert fields(stored_result("run")) - fields(today) == set()


def test_stored_headers_build_and_call_the_emulator(tmp_path):
    root, case = copy_stored("cuda_port", tmp_path), EXPECTED["26_cuda_extension"]
    run(root, *NPUPORT, "apply", ".")
    for header in (STORED / "cuda_port").glob("npu_include/**/*.h"):
        assert (root / header.relative_to(STORED / "cuda_port")).read_bytes() == header.read_bytes()
    output = run(root, *NPUPORT, "run", "--emulate", "--chip", "950", "bash", "-c", case["command"])
    assert printed(output) == pytest.approx(case["result"], rel=case["rtol"], abs=0)

    [extension] = root.glob("*.so")
    needed = subprocess.check_output(["nm", "--dynamic", "--undefined-only", extension], text=True)
    assert set(re.findall(r"npuport_\w+", needed)) == {
        "npuport_simt_allocation_v1",
        "npuport_simt_launch_v1",
        "npuport_simt_report_v1",
    }


def test_an_installed_plugin_still_patches_its_library(tmp_path):
    environment = Environment(tmp_path)
    environment.add({"toy": ""})
    environment.install(copy_stored("plugin", tmp_path))
    assert "plugins.find_spec_v1(" in (environment.packages / "toy_npu.pth").read_text()
    # The gate only asks torch_npu whether there is a device.
    environment.add({"torch_npu": "class npu: is_available = lambda: True"})
    assert environment.run("-c", "import toy; print(toy.npu_plugin)").stdout == "toy_npu\n"
