"""Triton on the emulator. Its checks have their own process, since it changes what torch does."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CHECKS = Path(__file__).parents[1] / "on_npu" / "triton"
RUN = (sys.executable, "-m", "npuport", "run", "--emulate")

ASKS_THEN_NEEDS = """
import importlib.util
try:
    with open(importlib.__file__):
        import triton
except ImportError:
    triton = None
print(triton is not None, importlib.util.find_spec("triton") is not None)
with open(importlib.__file__):
    import triton.language
print(triton.runtime.driver.active.get_current_target().backend)
"""


def test_the_checks_on_the_npu():
    checks = sorted(CHECKS.glob("check_*.py"))
    done = subprocess.run(
        [*RUN, sys.executable, "-m", "pytest", "-q", *checks], capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode()


@pytest.mark.parametrize(
    ("setting", "chip", "printed"),
    [
        ("", "a2", "False False\nnpu\n"),
        ("1", "a3", "True True\nnpu\n"),
        ("0", "a2", "False False\n"),
        ("1", "310p", "False False\n"),
    ],
)
def test_triton_is_there_for_code_that_needs_it(monkeypatch, setting, chip, printed):
    if subprocess.run([sys.executable, "-c", "import triton"], capture_output=True).returncode == 0:
        pytest.skip("this environment has a Triton of its own")
    monkeypatch.setenv("NPUPORT_TRITON", setting)
    command = [*RUN, "--chip", chip, sys.executable, "-c", ASKS_THEN_NEEDS]
    assert subprocess.run(command, capture_output=True, text=True).stdout == printed


WIDENS_FLOAT8 = """
import torch, triton, triton.language as tl

@triton.jit
def widen(x, out):
    at = tl.program_id(0) * 2 + tl.arange(0, 2)
    tl.store(out + at, tl.load(x + at, mask=at < 5))

out = torch.ones(6).npu()
widen[(3,)](torch.tensor([1, 2, 3, 4, 6]).to(torch.float8_e5m2).npu(), out)
print(out.tolist())
"""


def test_the_950_loads_float8(tmp_path):
    (program := tmp_path / "main.py").write_text(WIDENS_FLOAT8)
    done = subprocess.run([*RUN, "--chip", "950", sys.executable, program], capture_output=True)
    assert done.stdout == b"[1.0, 2.0, 3.0, 4.0, 6.0, 0.0]\n", done.stderr.decode()


def test_a_kernel_with_a_long_chinese_name_is_counted(tmp_path):
    name, program, result = "核" * 30, tmp_path / "main.py", tmp_path / "run.json"
    kernel = f"@triton.jit\ndef {name}(x):\n    pass\n{name}[(1,)](torch.ones(1).npu())\n"
    program.write_text(f"import torch, triton\n{kernel}", "utf-8")
    subprocess.run([*RUN, "--json", result, sys.executable, program], check=True)
    launches = json.loads(result.read_bytes())["launches"]
    assert [count for each, count in launches.items() if each.startswith(name[:29])] == [1]
