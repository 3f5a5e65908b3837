"""A port runs on Python 3.8, though npuport needs a newer one."""

import json
import os
import re
import sys

import pytest
from tests.fixtures.cases import EXPECTED, copy_case

COMPILE = "import sys\nfor name in sys.argv[1:]: compile(open(name, 'rb').read(), name, 'exec')"
# The others need a compiler, several ranks, a fix by hand or a run's findings.
RUNNABLE = [name for name, case in EXPECTED.items() if case["needs"] in ("basic", "libraries")]


@pytest.fixture(scope="module")
def python(run):
    path = os.environ.get("NPUPORT_TEST_PYTHON38")
    if not path:
        pytest.fail("needs NPUPORT_TEST_PYTHON38: a Python 3.8 with torch and numpy", pytrace=False)
    assert run(path, "--version").startswith("Python 3.8.")
    return path


@pytest.fixture
def port(name, run, tmp_path):
    root = copy_case(name, tmp_path)
    chip = EXPECTED[name].get("chip", "a2")
    review = f"review case --chip {chip} --no-report".split()
    code = f"from npuport.cli import main; assert main({review}) in (0, 1)"
    run(sys.executable, "-c", code, cwd=tmp_path)
    return root


@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_of_a_port_compiles(python, port, run):
    files = [*port.rglob("*.py"), *port.rglob("*.py.npu")]
    assert port / "npu_compat.py" in files
    run(python, "-c", COMPILE, *files)


@pytest.mark.parametrize("name", RUNNABLE)
def test_a_port_prints_its_result_on_a_cpu(name, python, port, run):
    case = EXPECTED[name]
    output = run("env", "NPU_COMPAT_DEVICE=cpu", python, "run_npu.py", "main.py", cwd=port)
    printed = json.loads(re.search(r"^RESULT (.*)", output, re.MULTILINE)[1])
    assert printed == pytest.approx(case.get("cpu_result", case["result"]), rel=case["rtol"], abs=0)
