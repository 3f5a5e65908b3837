"""A port runs on Python 3.8, though npuport needs a newer one.

micromamba create -p build/python38 -c conda-forge python=3.8 'pytorch=2.1.*=cpu*' numpy setuptools
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from tests.fixtures.cases import EXPECTED, copy_case
from tests.port_runtime import CHECKS, carried_files, environment, run_checks, write_port

IMPORT_EACH = """
import runpy, sys, torch, npu_ops
assert sys.version_info[:2] == (3, 8), sys.version
for path in sys.argv[1:]:
    runpy.run_path(path)
q = torch.randn(1, 4, 2, 16)
found = npu_ops.flash_attn.flash_attn_func(q, q, q, causal=True)
heads = q.transpose(1, 2)
wanted = torch.nn.functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
torch.testing.assert_close(found, wanted.transpose(1, 2))
"""
COMPILE = "import sys\nfor name in sys.argv[1:]: compile(open(name, 'rb').read(), name, 'exec')"
# The others need a compiler, several ranks, a fix by hand or a run's findings.
RUNNABLE = [name for name, case in EXPECTED.items() if case["needs"] in ("basic", "libraries")]


@pytest.fixture(scope="module")
def python(run):
    path = os.environ.get("NPUPORT_TEST_PYTHON38")
    if not path:
        pytest.fail("needs NPUPORT_TEST_PYTHON38: a Python 3.8 with torch and numpy", pytrace=False)
    assert run(path, "--version").startswith("Python 3.8.")
    return Path(path).absolute()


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


def test_it_starts_quietly_under_npuport_run(python):
    command = [sys.executable, "-m", "npuport", "run", "--emulate", python, "-c", "print(1)"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_each_file_loads(python, tmp_path):
    (write_port(tmp_path) / "npu_port.json").write_text('{"twins": {}, "generated": {}}')
    paths = [tmp_path / name for name in carried_files() if "/" in name]
    done = subprocess.run(
        [python, "-c", IMPORT_EACH, *paths],
        env=environment(tmp_path, "cpu"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_npu_compat_passes_its_checks(python, tmp_path):
    failures = run_checks(python, tmp_path, "cpu")["failures"]
    assert list(failures) == CHECKS
    assert not any(failures.values()), "\n".join(filter(None, failures.values()))
