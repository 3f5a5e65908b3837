"""What a port carries runs on Python 3.8, with torch 2.4, the last release for it.

micromamba create -p build/python38 -c conda-forge python=3.8 'pytorch=2.4.0=cpu*' setuptools
NPUPORT_PYTHON38=build/python38/bin/python pytest tests/scheduled/test_python38.py
"""

import os
import subprocess
from pathlib import Path

import pytest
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


@pytest.fixture(scope="module")
def python():
    path = os.environ.get("NPUPORT_PYTHON38") or pytest.skip("NPUPORT_PYTHON38 is not set")
    return Path(path).absolute()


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
