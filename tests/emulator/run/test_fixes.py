"""The run-time fixes: see fixtures/fix_checks.py."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from npuport.port.compat import compose_npu_compat
from npuport.port.fixes import FIXES


@pytest.mark.parametrize(
    ("chip", "off", "working"),
    [
        ("a2", "", "attention gelu no_jit profiler_tables"),
        ("a2", "gelu,attention,profiler-tables", "no_jit"),
        ("910a", "profiler-tables", "attention gelu no_jit"),
    ],
)
def test_a_fix_works_unless_it_is_turned_off(tmp_path, repository, chip, off, working):
    (tmp_path / "npu_compat.py").write_bytes(compose_npu_compat(["device_count", "profile"], FIXES))
    script = shutil.copy(repository / "tests/fixtures/fix_checks.py", tmp_path)
    command = [sys.executable, "-m", "npuport", "run", "--emulate", "--chip", chip]
    done = subprocess.run(
        [*command, sys.executable, script],
        env={**os.environ, "NPU_COMPAT_NO_FIXES": off},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert re.findall(r"^works: (\w+)", done.stdout, re.MULTILINE) == working.split(), done.stderr
