"""A plugin from `npuport patch new`, installed with pip into a new environment."""

import re
import textwrap

import pytest

from npuport.cli import main

CORE = "def norm():\n    return 'slow'\n"
PATCHES = """
import os
from npuport.patch import conditional, expects

@conditional.only(lambda: True)
class FastNorm(NPUPatchHelper, target="toy.core", requires="toy<2"):
    {pin}
    def norm():
        return "fast"

if "TOY_FAULT" in os.environ:
    raise RuntimeError("planted")
PATCHES.append(FastNorm)
"""
SHOW = "from toy.core import norm; print(norm())"


@pytest.fixture(scope="module")
def plugin(environment):
    """A function that rewrites the installed plugin's patches, with this line above the member."""
    environment.add({"toy.core": CORE, "toy.__init__": "__version__ = '1'", "other": ""})
    folder = environment.folder / "toy-npu"
    assert main(["patch", "new", str(folder)]) == 0
    project = folder / "pyproject.toml"
    table = '[project.entry-points."npuport.aliases"]\n'
    project.write_text(project.read_text().replace(table, f'{table}"toy.extra" = "other"\n'))
    environment.install("-e", folder)
    patches = folder / "src" / "toy_npu" / "patches.py"
    scaffolded = patches.read_text()
    return lambda pin="": patches.write_text(scaffolded + PATCHES.format(pin=pin))


@pytest.fixture
def toy(environment, plugin):
    environment.add({"toy.core": CORE, "toy.__init__": "__version__ = '1'"})
    plugin()
    return environment


@pytest.mark.parametrize(
    "first", ["pass", "import toy_npu", "import toy_npu.patches", "import toy"]
)
def test_importing_the_library_applies_the_patches(toy, first):
    result = toy.run("-c", f"{first}; {SHOW}")
    assert result.stdout == "fast\n"
    assert result.stderr.count("- replaced callable    norm") == 1
    assert result.stderr.count("MarkAsPatched") == 1


def test_a_plugin_may_import_its_library_at_the_top(toy):
    init = toy.folder / "toy-npu" / "src" / "toy_npu" / "__init__.py"
    scaffolded = init.read_text()
    init.write_text(f"import toy.core\n{scaffolded}")
    try:
        for first in ("toy", "toy_npu"):
            assert toy.run("-c", f"import {first}; {SHOW}").stdout == "fast\n"
    finally:
        init.write_text(scaffolded)


def test_a_declared_alias_serves_the_librarys_own_init(toy):
    toy.add({"toy.__init__": "from toy import extra"})
    assert toy.run("-c", "import toy; print(toy.extra.__name__)").stdout == "other\n"


def test_other_programs_load_nothing_of_it(toy):
    code = "import sys, other; print([m for m in sys.modules if m.startswith(('npuport.', 'toy'))])"
    result = toy.run("-c", code)
    assert (result.stdout, result.stderr) == ("[]\n", "")


def test_spawned_workers_are_patched_and_leave_the_summary_to_their_parent(toy):
    script = """
        import multiprocessing
        from toy.core import norm
        def work(_):
            return norm()
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(2) as pool:
                print(*pool.map(work, range(2)))
    """
    (toy.folder / "spawning.py").write_text(textwrap.dedent(script))
    result = toy.run("spawning.py")
    assert (result.stdout, result.stderr.count("FastNorm")) == ("fast fast\n", 1)


def test_torchrun_workers_are_patched_and_rank_0_prints(toy):
    (toy.folder / "worker.py").write_text(SHOW)
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    result = toy.run(*torchrun, "--nproc-per-node=2", "worker.py")
    assert (result.stdout.count("fast"), result.stderr.count("FastNorm")) == (2, 1)


def test_a_broken_plugin_is_loud_and_can_be_switched_off(toy):
    failure = toy.run("-c", SHOW, status=1, TOY_FAULT="1").stderr
    assert "the plugin toy-npu failed to patch toy (RuntimeError: planted)" in failure
    assert "planted" in toy.run("-m", "npuport", "patch", "check", status=1, TOY_FAULT="1").stdout
    assert toy.run("-c", SHOW, TOY_FAULT="1", NPUPORT_PLUGINS="off").stdout == "slow\n"


def test_uncalled_patches_are_reported_at_exit(toy):
    idle = toy.run("-c", "import toy.core", NPUPORT_TRACK_CALLS="1")
    assert "Never called in this process:\n  - toy.core.norm (FastNorm)" in idle.stderr
    assert "Never called" not in toy.run("-c", SHOW, NPUPORT_TRACK_CALLS="1").stderr


def test_list_gives_the_pin_and_check_fails_on_drift(toy, plugin):
    listed = toy.run("-m", "npuport", "patch", "list").stdout
    assert listed.startswith("toy-npu 0.1.0 patches toy\n")
    assert "- added    attribute   npu_plugin" in listed
    plugin(re.search(r"To pin FastNorm.norm: (.*)", listed)[1])
    assert toy.run("-m", "npuport", "patch", "check", "toy_npu").stdout == "toy-npu on toy: ok\n"

    toy.add({"toy.core": CORE.replace("slow", "slower")})
    assert (
        "toy.core.norm has changed" in toy.run("-m", "npuport", "patch", "check", status=1).stdout
    )
    drifted = toy.run("-c", SHOW)
    assert (drifted.stdout, "FastNorm was not applied" in drifted.stderr) == ("slower\n", True)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"toy.__init__": "__version__ = '2.0'"}, "needs toy<2, and 2.0 is installed"),
        ({"toy.core": "raise ImportError('moved')"}, "FastNorm: moved"),
        ({"toy.__init__": "import absent"}, "cannot import toy: No module named 'absent'"),
    ],
)
def test_check_fails_when_the_library_has_moved_on(toy, change, problem):
    toy.add(change)
    assert problem in toy.run("-m", "npuport", "patch", "check", status=1).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["new", "plugin"], "say which library plugin patches"),
        (["new", "3d_npu"], "cannot name a package"),
        (["new", "plugin", "--library", 'x"]; import os'], "the name of a top-level import"),
        (["new", "torch_npu"], "would hide the module"),
        (["new", "taken_npu"], "not an empty folder"),
        (["check", "absent"], "no plugin named absent"),
    ],
)
def test_mistakes_get_one_message_and_write_nothing(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("npuport.patch.summary.quiet", False)  # An audit sets it for good.
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken_npu" / "notes").mkdir(parents=True)
    assert main(["patch", *words]) == 2
    assert message in capsys.readouterr().err
    assert len(list(tmp_path.rglob("*"))) == 2
