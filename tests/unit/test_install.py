"""What scripts/install asks of pip. A real install compiles for minutes."""

import os
import subprocess
import sys
import tomllib

import pytest

# Stands for python. Its pip keeps the last project that it is given, and installs nothing.
PYTHON = """#!/bin/bash
if [ "$2" != pip ]; then exec "$REAL_PYTHON" "$@"; fi
echo "$@" >> "$PYTHONPATH/asked"
if [ -d "${!#}" ]; then cp "${!#}/pyproject.toml" "$PYTHONPATH"; fi
"""


@pytest.mark.parametrize(("flags", "wanted"), [([], ["torch==2.9.*"]), (["--no-torch"], [])])
def test_the_install_depends_on_no_other_torch(repository, tmp_path, flags, wanted):
    (tmp_path / "python").write_text(PYTHON)
    (tmp_path / "python").chmod(0o755)
    (tmp_path / "torch-2.9.1.dist-info").mkdir()
    (tmp_path / "torch-2.9.1.dist-info" / "METADATA").write_text(
        "Name: torch\nVersion: 2.9.1+cu1\n"
    )
    variables = {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path),
        "REAL_PYTHON": sys.executable,
    }
    subprocess.run([repository / "scripts/install", *flags], env=os.environ | variables, check=True)

    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    assert [line for line in project["dependencies"] if line.startswith("torch")] == wanted
    assert "torch==" not in (tmp_path / "asked").read_text()
