"""What the scheduled tests need. A test that lacks it fails, so a green run is a full one."""

import os
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.timeout(12 * 3600))


@pytest.fixture(scope="session")
def checkout():
    """A function that gives the folder of another project's checkout, by the repository's name."""

    def find(name):
        folder = os.environ.get("NPUPORT_TEST_CHECKOUTS")
        if not folder or not Path(folder, name).is_dir():
            message = f"needs a checkout of {name} in the folder that NPUPORT_TEST_CHECKOUTS names"
            pytest.fail(message, pytrace=False)
        return Path(folder, name).resolve()

    return find


@pytest.fixture(scope="session")
def run(repository):
    """A function that runs a command, by default in the repository's root, and gives its output."""

    def run(*words, cwd=repository):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run([str(word) for word in words], cwd=cwd, **pipes)
        assert done.returncode == 0, done.stdout[-8000:]
        return done.stdout

    return run


@pytest.fixture(scope="session")
def environment(pytestconfig):
    """A function that gives the words which start a command in a virtual environment of that name.

    It sees this one's packages behind its own, and stays in pytest's cache.
    """

    def enter(name):
        folder = pytestconfig.cache.mkdir(name)
        if not (folder / "pyvenv.cfg").exists():
            venv.create(folder, symlinks=True)
            own = sysconfig.get_path("purelib", vars={"base": folder})
            line = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
            Path(own, "outer.pth").write_text(line)
        return ["env", f"PATH={folder / 'bin'}{os.pathsep}{os.environ['PATH']}"]

    return enter


@pytest.fixture(scope="session")
def with_vllm_ascend(environment, run):
    words = environment("vllm-ascend")
    run(*words, "examples/vllm_ascend/install.sh")
    return words
