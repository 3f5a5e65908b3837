import importlib
import os
import site
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path

import pytest

from npuport.patch import aliases, conditions, summary, track_calls
from npuport.patch.lifecycle import Patch

RANKS = ("RANK", "SLURM_PROCID", "LOCAL_RANK")


@pytest.fixture(autouse=True)
def _open_gate_and_clean_up(monkeypatch):
    monkeypatch.setattr(conditions, "assume_npu", True)
    monkeypatch.setattr(summary, "_shown", None)
    for name in RANKS:
        monkeypatch.delenv(name, raising=False)
    yield
    for owner in list(summary.entries):
        if isinstance(owner, Patch):
            owner.undo()
        elif isinstance(owner, str):
            aliases.remove_module_alias(owner)
    summary.entries.clear()
    track_calls(False)


def write_modules(root, sources):
    """Write each source as the module of its name. Folders become packages."""
    for name, source in sources.items():
        path = root.joinpath(*name.split(".")).with_suffix(".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))
        for folder in path.relative_to(root).parents[:-1]:
            (root / folder / "__init__.py").touch()


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """A function that makes {dotted name: source} importable, for this test only."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    written = set()

    def write(sources):
        write_modules(tmp_path, sources)
        written.update(name.partition(".")[0] for name in sources)
        importlib.invalidate_caches()

    yield write
    for name in [name for name in sys.modules if name.partition(".")[0] in written]:
        del sys.modules[name]


class Environment:
    """A new virtual environment that also sees this one's packages."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder / "venv", symlinks=True)
        self.python = folder / "venv" / "bin" / "python"
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "venv"}))
        lines = [f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages()]
        (self.packages / "outer.pth").write_text("".join(lines))

    def add(self, sources):
        write_modules(self.packages, sources)

    def run(self, *arguments, status=0, **variables):
        inherited = {name: value for name, value in os.environ.items() if name not in RANKS}
        result = subprocess.run(
            [self.python, *arguments],
            cwd=self.folder,
            env=inherited | variables,
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def install(self, *arguments):
        offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
        self.run("-m", "pip", "install", *offline, *arguments)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("environment"))
