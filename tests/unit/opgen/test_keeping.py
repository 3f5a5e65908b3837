"""What a person wrote outlives every command, and a command's edits are all or none."""

import builtins
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from tests.killing import each_kill, killed_at

from npuport.emulator import wheel
from npuport.errors import UsageError
from npuport.opgen import checkout as files
from npuport.opgen import merging, steps
from npuport.opgen.checklist import Checklist
from npuport.opgen.generated import Generated
from npuport.opgen.step_result import StepResult

NAME = "npu_scaled_gate"
KERNEL = f"{files.KERNELS}/ScaledGateKernelNpuOpApi.cpp"
TEST = f"{files.TESTS}/test_{NAME}.py"
PAGE = f"{files.PAGES}/torch_npu-{NAME}.md"
SPEC, CHECKLIST = f"notes/{NAME}/spec.yaml", f"notes/{NAME}/CHECKLIST.md"
RECORD = f"notes/{NAME}/generated.json"
WIDER = '"sigmoid")', '"sigmoid", int spare=0)'
# In each file, a place and what a person adds before it.
ADDITIONS = {
    KERNEL: ("#include", "// my licence\n"),
    TEST: ("\n\nif __name__", "\n    def test_mine(self):\n        assert NAME\n"),
    PAGE: ("## 调用示例", "My own paragraph.\n\n"),
    files.META: ("    return y", "    assert x.numel()\n"),
    files.FAKE_TESTS: ("    def check(", "    def test_mine(self):\n        assert NAME\n\n"),
    files.DOCSTRINGS: ("支持的型号", "My remark.\r\n"),
}


def create(shop):
    assert shop.op("create", "--spec", shop.spec, "--no-build") == 0


def modify(shop, *words, scenario="interface"):
    return shop.op("modify", NAME, "--scenario", scenario, "--yes", "--no-build", *words)


def commit(shop):
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add"]):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
        subprocess.run(["git", *identity, *words], cwd=shop.root, check=True)


def add_everywhere(shop):
    for name, (place, text) in ADDITIONS.items():
        shop.edit(shop.root / name, place, text + place)


def copies(shop):
    return b"".join(data for name, data in shop.snapshot().items() if "/replaced/" in name)


@pytest.mark.parametrize("history", ["record", "stored spec", "git", "record made later"])
def test_additions_are_merged_with_a_new_interface(shop, history):
    create(shop)
    add_everywhere(shop)
    if history != "record":
        (shop.root / RECORD).unlink()
    if history == "git":
        commit(shop)
    if history == "record made later":
        assert modify(shop, scenario="complete") == 0
    spec = shop.spec if history == "stored spec" else shop.root / SPEC
    for change in (WIDER, ("spare=0", "spare=7")):
        shop.edit(spec, *change)
        assert modify(shop, "--spec", spec) == 0
    after = shop.snapshot()
    for name, (_, text) in ADDITIONS.items():
        assert after[name].count(text.encode()) == 1, name
        assert b"spare" in after[name] or name == files.FAKE_TESTS
        assert b"spare=0" not in after[name]
    assert after[CHECKLIST].endswith(b"## Log\n")


@pytest.mark.parametrize("scenario", ["complete", "fix", "interface"])
@pytest.mark.parametrize("recorded", [True, False])
def test_an_unchanged_spec_changes_no_edited_file(shop, scenario, recorded):
    create(shop)
    add_everywhere(shop)
    if not recorded:
        (shop.root / RECORD).unlink()
    before = shop.snapshot()
    assert modify(shop, scenario=scenario) == 0
    after = shop.snapshot()
    assert {name for name in after if after[name] != before.get(name)} <= {CHECKLIST, RECORD}


def test_additions_to_the_first_releases_text_are_merged_with_todays(shop):
    """The patch is that release's `op create --dry-run`, of the spec and API doc as edited here."""
    shop.edit(shop.api_doc, "<td><ul>", "<td><ul><li>不支持空Tensor。</li>")
    commit(shop)
    patch = Path(__file__).with_name("first_release.patch")
    subprocess.run(["git", "apply", "--whitespace=nowarn", patch], cwd=shop.root, check=True)
    add_everywhere(shop)
    assert modify(shop) == 0
    after = shop.snapshot()
    for name, (_, text) in ADDITIONS.items():
        assert after[name].count(text.encode()) == 1, name
    assert "不支持空Tensor" in after[PAGE].decode()
    assert b"_backward_gate_tanh(" in after[TEST]
    assert after[CHECKLIST].endswith(b"## Log\n")
    assert not copies(shop)


def test_a_test_added_where_the_spec_adds_one(shop):
    create(shop)
    add_everywhere(shop)
    check = "  - {that: x.ndim < 4, broken_by: 'tensor(2, 2, 2, 2)'}\noutputs:"
    shop.edit(shop.root / SPEC, "outputs:", check)
    assert modify(shop, scenario="fix") == 0
    scope = (shop.root / TEST).read_text()
    assert ADDITIONS[TEST][1] in scope
    assert f"def test_neg_{NAME}_check_2(self)" in scope


def test_two_tests_of_one_name_conflict():
    base = "def test_a():\n    pass\n"
    yours, new = (f"{base}def test_b():\n    assert {value}\n" for value in "xy")
    with pytest.raises(merging.ConflictError, match="both define test_b"):
        merging.merge("test.py", base, yours, new)


def test_a_second_operator_in_a_generated_kernel_stays_there(shop):
    create(shop)
    mine = "namespace op_api {\nint npu_mine() { return 1; }\n}\n"
    (shop.root / KERNEL).write_text((shop.root / KERNEL).read_text() + mine)
    shop.edit(shop.root / SPEC, *WIDER)
    assert modify(shop) == 0
    assert (shop.root / KERNEL).read_text().endswith(mine)
    assert "spare" in (shop.root / KERNEL).read_text()


@pytest.mark.parametrize(
    ("recorded", "cause"), [(True, "cannot be merged"), (False, "there is no record")]
)
def test_a_conflict_changes_nothing_until_overwrite_keeps_a_copy(shop, capsys, recorded, cause):
    create(shop)
    if not recorded:
        (shop.root / RECORD).unlink()
    shop.edit(shop.root / files.META, "scale=1.5, gate", "scale=1.5,  gate")
    shop.edit(shop.root / SPEC, *WIDER)
    before = shop.snapshot()
    assert modify(shop) == 2
    assert cause in capsys.readouterr().err
    assert shop.snapshot() == before
    assert modify(shop, "--overwrite") == 0
    assert b"scale=1.5,  gate" in copies(shop)
    assert b"spare" in shop.snapshot()[files.META]


def test_hand_written_code_is_copied_before_it_is_replaced(shop):
    arguments = "aclTensor* a", "aclTensor* b", "float weight", "int64_t axis", "aclTensor* out"
    shop.write_api_doc("aclnnBlend", *arguments)
    spec = {"format": 1, "page": "aclnnBlend.md", "name": "npu_blend", "backward": {"a": "grad"}}
    spec |= {"outputs": {"out": "empty_like(a)"}, "samples": "tensor(4), tensor(4)"}
    spec["schema"] = "npu_blend(Tensor a, Tensor b, float weight=0.25, *, int axis=-1) -> Tensor"
    shop.spec.write_text(json.dumps(spec))
    shop.edit(shop.root / files.FUNCTIONS, "axis=-1) -> Tensor", "axis=-1) -> Tensor  # mine")
    words = "--scenario", "interface", "--spec", shop.spec, "--yes", "--no-build"
    assert shop.op("modify", "npu_blend", *words) == 0
    for text in (b"float share = weight;", b"torch.empty_like(a)", b"npu_blend_backward(grad"):
        assert text in copies(shop)
    assert b"weight=0.25, *, int axis=-1) -> Tensor  # mine\n" in shop.snapshot()[files.FUNCTIONS]


def test_a_stored_spec_is_left_as_typed_or_copied(shop):
    create(shop)
    shop.edit(shop.root / SPEC, '.md"', '.md"  # my remark')
    typed = shop.snapshot()[SPEC]
    assert modify(shop) == 0
    assert shop.snapshot()[SPEC] == typed
    assert modify(shop, "--spec", shop.spec) == 0
    assert copies(shop) == typed


@pytest.mark.parametrize("recorded", [True, False])
def test_notes_anywhere_in_the_checklist_are_kept(shop, recorded):
    create(shop)
    if not recorded:
        (shop.root / RECORD).unlink()
    path = shop.root / CHECKLIST
    shop.edit(path, "## Constraints\n", "## Constraints\nNote one.\n")
    shop.edit(path, "- [ ] build", "- [ ] build: note two")
    shop.edit(path, "- [ ] test", "- [ ] test: note three")
    shop.edit(path, "## Log\n", "## Log\n- [ ] test on a card, note four")
    for result in ("first result", "second result"):
        steps.perform(files.Checkout(shop.root), NAME, "test", lambda r=result: StepResult(True, r))
    assert Checklist(files.Checkout(shop.root), NAME).step("test") == (True, "second result")
    assert modify(shop) == modify(shop) == 0
    text = path.read_text().lower()
    assert [text.count(f"note {n}") for n in ("one", "two", "three", "four")] == [1] * 4
    assert "result" not in text.partition("## log")[2]


def test_notes_in_the_summary_are_kept(shop):
    generated, file = Generated(files.Checkout(shop.root), NAME), f"notes/{NAME}/summary.md"
    steps._write_summary(generated, file, "| test | 1 |\n")
    generated.checkout.write(file, "Mine.\n| test | 1 |\n")
    for count in (2, 3):
        steps._write_summary(generated, file, f"| test | {count} |\n")
    assert generated.checkout.text(file) == "| test | 3 |\n\nMine.\n"


def test_an_edit_made_while_the_prompt_waits_is_kept(shop, monkeypatch, capsys):
    create(shop)
    shop.edit(shop.root / SPEC, *WIDER)
    edited = {}

    def answer(_):
        add_everywhere(shop)
        edited.update(shop.snapshot())
        return "yes"

    monkeypatch.setattr(builtins, "input", answer)
    assert shop.op("modify", NAME, "--scenario", "interface", "--no-build") == 2
    assert "has changed meanwhile" in capsys.readouterr().err
    assert shop.snapshot() == edited


def test_a_change_that_merges_nothing_needs_no_git(shop, monkeypatch):
    create(shop)
    monkeypatch.setenv("PATH", "")
    assert shop.op("modify", NAME, "--yes", "--no-build") == 0


def test_results_do_not_replace_the_cases(shop):
    cases = shop.folder / "cases.json"
    cases.write_text('[{"inputs": []}]')
    create(shop)
    assert shop.op("atk", NAME, cases, "--json", cases) == 2
    assert cases.read_text() == '[{"inputs": []}]'


def test_a_failed_fetch_of_the_wheel_shows_no_password(tmp_path, monkeypatch):
    failed = subprocess.CompletedProcess([], 1, "", "no https://me:hunter2x@index.invalid/simple")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failed)
    with pytest.raises(UsageError, match=r"index\.invalid") as raised:
        wheel.fetch_into(tmp_path / "wheel", ["torch-npu"])
    assert "hunter2x" not in str(raised.value)


SPELLINGS = {
    "JSON": json.dumps,
    "JSON with tabs": lambda spec: json.dumps(spec, indent="\t", ensure_ascii=False),
    "flow": lambda spec: yaml.dump(spec, default_flow_style=True, allow_unicode=True),
    "quoted": lambda spec: yaml.dump(spec, default_style='"', width=8, allow_unicode=True),
    "folded": lambda spec: yaml.dump(spec, default_style=">", allow_unicode=True),
    "indented": lambda spec: "---\n  " + yaml.dump(spec).replace("\n", "\n  ") + "\n...\n",
    "Windows": lambda spec: "\ufeff# 门 😀\u2028\r\n" + yaml.dump(spec).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_stored_spec_says_the_same_in_any_spelling(shop, spelling):
    spec = {"summary": "缩放的门"} | yaml.safe_load(shop.spec.read_text())
    spec["page"] = shop.api_doc.rename(shop.folder / "门's #1, [new].md").name
    shop.spec.write_bytes(SPELLINGS[spelling](spec).encode())
    create(shop)
    first = shop.snapshot()
    moved = {key: f"../../../{spec[key]}" for key in ("page", "def")}
    assert yaml.load(first[SPEC], yaml.CBaseLoader) == spec | moved | {"format": "1"}
    create(shop)
    assert shop.snapshot() == first


@pytest.mark.parametrize("command", ["create", "modify"])
def test_a_kill_at_any_file_operation_loses_nothing(shop, tmp_path_factory, monkeypatch, command):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # A kill, unlike a power cut, needs none.
    choices = random.Random(16)
    for name in (files.META, files.FAKE_TESTS, files.DOCSTRINGS, files.FUNCTIONS):
        with (shop.root / name).open("a") as file:
            file.write(f"# mine, {choices.random()}\n")
    if command == "modify":
        create(shop)
        add_everywhere(shop)
        shop.edit(shop.root / SPEC, *WIDER)
    work = {"create": lambda: create(shop), "modify": lambda: modify(shop)}[command]
    saved = shutil.copytree(shop.root, tmp_path_factory.mktemp("saved") / "op-plugin")
    before = shop.snapshot()
    work()
    after = shop.snapshot()

    def prepare():
        shutil.rmtree(shop.root)
        shutil.copytree(saved, shop.root)

    def some_kills():
        operation = 0
        while prepare() or killed_at(operation, work):
            yield operation
            operation += choices.randint(1, 9)

    for operation in each_kill(prepare, work) if command == "create" else some_kills():
        now = shop.snapshot()
        for name in before.keys() - {CHECKLIST, RECORD}:
            assert now[name] in (before[name], after[name]), (operation, name)
        if choices.random() < 0.5:  # What `op resume` does first gives all the edits, or none.
            files.Checkout(shop.root).finish_interrupted()
            now = shop.snapshot()
            assert any(
                all(now.get(name) == state.get(name) for name in after.keys() - {CHECKLIST, RECORD})
                for state in (before, after)
            ), operation
        work()
        now = shop.snapshot()
        assert now.keys() == after.keys(), operation
        differing = {name for name in now if now[name] != after[name]}
        assert differing <= ({CHECKLIST, RECORD} if command == "modify" else set()), operation
