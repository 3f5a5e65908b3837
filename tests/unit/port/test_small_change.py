"""A port carries only what it uses, and an applied one is a small change."""

import ast
import builtins
import json
import subprocess
import symtable

import pytest

from npuport.port import RUNTIME
from npuport.port.bundle import exported
from npuport.port.compat import compose_npu_compat
from npuport.port.fixes import FIXES, source_of

PLACE = 'import torch\nplace = "cuda" if torch.cuda.is_available() else "cpu"\n'
PACKAGE = {
    "setup.py": "from setuptools import setup\nsetup(packages=['pebble'])\n",
    "pebble/__init__.py": "",
    "pebble/run.py": PLACE,
    "tests/__init__.py": "",
    "tests/test_run.py": "import torch\nimport pebble.run\nassert torch.cuda.is_available()\n",
}
NAMES = sorted(
    {"BFLOAT16", "CUDAExtension", "Event", "graph", "nvtx_mark", "profile", "synchronize"}
    | {
        name
        for node in ast.parse((RUNTIME / "npu_compat.py").read_text()).body
        for name in exported(node) or ()
    }
)


def undefined(source):
    top = symtable.symtable(source.decode(), "npu_compat.py", "exec")
    tables, used = [top], set()
    while tables:
        table = tables.pop()
        tables += table.get_children()
        used |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    return used - bound - {*dir(builtins), "__file__", "__class__"}


def to_commit(root):
    subprocess.run(["git", "add", "-A"], cwd=root, check=True)
    listed = subprocess.check_output(["git", "diff", "--cached", "--numstat"], cwd=root, text=True)
    return {row.split()[2]: int(row.split()[0]) for row in listed.splitlines()}


def test_each_name_brings_all_that_it_needs():
    for name in NAMES:
        source = compose_npu_compat([name])
        assert not undefined(source), name
        assert name.encode() in source


@pytest.mark.parametrize("fix", FIXES)
def test_each_fix_brings_all_that_it_needs_and_is_in_the_manual(fix, repository):
    source = compose_npu_compat([], [fix])
    assert not undefined(source)
    assert [name for name in FIXES if f'@_fix("{name}")'.encode() in source] == [fix]
    assert f"| `{fix}` |" in (repository / "docs/run-time-fixes.md").read_text()


def test_each_module_of_a_fix_is_in_the_catalogue():
    modules = {path for path in RUNTIME.glob("fixes/*.py") if "\n@_fix(" in path.read_text()}
    assert modules == set(map(source_of, FIXES))


def test_two_ported_lines_are_a_small_change(make_project, commit, review, cli):
    root = make_project(PACKAGE)
    commit(root)
    review(root)
    cli("apply", root)
    added = to_commit(root)
    assert added.keys() == {
        *("pebble/run.py", "tests/test_run.py", "pebble/npu_compat.py"),
        *("requirements-npu.txt", "npu_port.json"),
    }
    assert sum(added.values()) < 250
    assert (root / "verify_npu.sh").exists()

    (root / "later.py").write_text("import npu_compat\nnpu_compat.autocast()\n")
    review(root)
    assert "npu_compat.py" in to_commit(root)
    assert "def autocast" in (root / "npu_compat.py").read_text()
    cli("apply", "--undo", root)
    assert "npuport" not in (root / ".git/info/exclude").read_text()


@pytest.mark.parametrize(
    "use",
    [
        "from npu_compat import (\n    DEVICE,  # where\n    fork_rng as fork,\n)",
        "import npu_compat as compat",
        "import npu_compat\ngetattr(npu_compat, name)",
    ],
)
def test_a_name_is_carried_however_it_is_taken(project, review, use):
    (project / "own.py").write_text(f"{use}\n")
    review(project)
    assert "def fork_rng" in (project / "npu_compat.py").read_text()


@pytest.mark.parametrize("name", ["bin/train", "train.job", "window.pyw", "OLD.PY"])
def test_a_name_is_carried_for_a_script_of_any_name(make_project, review, cli, name):
    root = make_project({name: "#!/usr/bin/env python\nimport torch\ntorch.cuda.synchronize()\n"})
    review(root)
    assert '"synchronize"' in (root / "npu_compat.py").read_text()
    assert cli("apply", root).code == 0
    review(root)
    assert '"synchronize"' in (root / "npu_compat.py").read_text()


def test_an_edited_runtime_that_lacks_a_name_is_not_applied(project, review, cli):
    review(project)
    with (project / "npu_compat.py").open("a") as file:
        file.write("# ours\n")
    (project / "more.py").write_text("import torch\ntorch.cuda.synchronize()\n")
    review(project)
    assert "lacks synchronize" in cli("apply", project).err


@pytest.mark.parametrize("folder", ["src/hummer", "hummer"])
def test_a_namespace_package_holds_its_runtime(make_project, review, folder):
    root = make_project({"pyproject.toml": "[project]\n", f"{folder}/sub/serve.py": PLACE})
    review(root)
    assert (root / folder / "npu_compat.py").exists()


@pytest.mark.parametrize(
    ("code", "chip", "fixes"),
    [
        ("", "a2", []),
        ("", "910a", ["no-jit"]),
        ("import diffusers", "a2", ["attention", "gelu"]),
        ("import diffusers", "950", ["attention"]),
        ("import pytorch_lightning", "a3", ["lightning"]),
        ("print(profiler.key_averages())", "a2", ["profiler-tables"]),
    ],
)
def test_a_port_carries_and_lists_the_fixes_that_it_needs(project, review, code, chip, fixes):
    (project / "other.py").write_text(code)
    report = review(project, "--chip", chip).report
    assert json.loads((project / "npu_port.json").read_text())["fixes"] == fixes
    assert (project / "npu_compat.py").read_text().count("@_fix(") == len(fixes)
    assert [name for name in FIXES if f"| `{name}` |" in report] == fixes


@pytest.mark.parametrize(
    ("pin", "results", "version"),
    [
        ("==2.5.8", "all_", "2.6.3"),
        ("<2.7", "all_", "2.6.3"),
        (">=2.1", "a, b, c, d", "2.6.3"),
        ("==2.7.4.post1", "all_", "2.8.3"),
        ("", "a, b, c, d, e", "2.8.3"),
    ],
)
def test_flash_attn_is_the_release_in_use(make_project, review, pin, results, version):
    code = f"from flash_attn.bert_padding import unpad_input\n{results} = unpad_input(x, m)\n"
    root = make_project({"requirements.txt": f"flash_attn{pin}\n", "main.py": code})
    review(root)
    assert f'_FLASH_VERSION = "{version}"' in (root / "npu_ops.py").read_text()
