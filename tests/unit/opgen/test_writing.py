"""What create, modify and adapt write into a checkout, and what they leave alone."""

import difflib
import io
import json
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import yaml

from npuport.opgen import checkout as files
from npuport.opgen import modes
from npuport.opgen.checklist import Checklist

NAME = "npu_scaled_gate"
KERNEL = f"{files.KERNELS}/ScaledGateKernelNpuOpApi.cpp"
TEST = f"{files.TESTS}/test_{NAME}.py"
PAGE = f"{files.PAGES}/torch_npu-{NAME}.md"
NOTES = {f"notes/{NAME}/{file}" for file in ("CHECKLIST.md", "spec.yaml", "generated.json")}
BLEND = """
format: 1
page: aclnnBlend.md
name: npu_blend
outputs: {out: empty_like(a)}
samples: tensor(4), tensor(4)
"""
OLD_GATE = """
format: 1
page: aclnnScaledGate.md
name: npu_old_gate
outputs:
  y: empty(replace(x.shape, -1, x.shape[-1] // 2), x.dtype)
call:
  gate: "'tanh' if mode == 1 else 'sigmoid'"
samples: tensor(2, 4)
"""


def changed(shop, before):
    return {name for name, data in shop.snapshot().items() if before.get(name) != data}


def create(shop):
    assert shop.op("create", "--spec", shop.spec, "--no-build") == 0
    return shop.snapshot()


def write_blend(shop, chips=("Atlas A2",)):
    arguments = "aclTensor* a", "aclTensor* b", "float weight", "int64_t axis", "aclTensor* out"
    shop.spec.write_text(BLEND)
    return shop.write_api_doc("aclnnBlend", *arguments, chips=chips)


def test_create_only_adds(shop):
    before, after = shop.snapshot(), create(shop)
    assert changed(shop, before) == NOTES | {
        *(KERNEL, TEST, PAGE, files.FUNCTIONS, files.META, files.FAKE_TESTS, files.DOCSTRINGS),
        *(files.MENU, files.PAGE_LIST, files.ALLOWLIST, files.SCHEMA_BASELINE),
    }
    for name, old in before.items():
        lines = (data.decode().splitlines(keepends=True) for data in (old, after[name]))
        assert not [line for line in difflib.ndiff(*lines) if line.startswith("-")], name
    assert after[files.DOCSTRINGS].count(b"\n") == after[files.DOCSTRINGS].count(b"\r\n")
    entry = yaml.safe_load(after[files.FUNCTIONS])["custom"][-1]
    assert (entry["op_api"], entry["exposed"]) == ("all_version", "all_version")
    assert json.loads(after[files.SCHEMA_BASELINE])[f"func: {entry['func']}"]
    assert b"float scale_arg = static_cast<float>(scale);" in after[KERNEL]


def test_an_operator_of_later_releases(shop):
    shop.edit(shop.spec, "let:", "since: 2.7\nlet:")
    after = create(shop)
    allowed = json.loads(after[files.ALLOWLIST])["torch_npu"]
    assert [tag for tag, names in allowed.items() if NAME in names] == ["v2.7", "v2.13"]
    assert yaml.safe_load(after[files.FUNCTIONS])["custom"][-1]["op_api"] == ["v2.7", "newest"]


def test_a_dry_run_is_the_patch_of_the_real_one(shop, capsysbinary):
    before = shop.snapshot()
    assert shop.op("create", "--spec", shop.spec, "--dry-run") == 0
    patch = capsysbinary.readouterr().out
    assert shop.snapshot() == before
    subprocess.run(["git", "init", "-q"], cwd=shop.root, check=True)
    subprocess.run(["git", "apply"], input=patch, cwd=shop.root, check=True)
    patched = shop.snapshot()
    subprocess.run(["git", "apply", "-R"], input=patch, cwd=shop.root, check=True)
    create(shop)
    assert changed(shop, patched) == NOTES - {f"notes/{NAME}/spec.yaml"}  # Its check is ticked.


@pytest.mark.parametrize("name", [files.PAGE_LIST, files.ALLOWLIST, files.META, files.DOCSTRINGS])
def test_a_checkout_that_cannot_take_one_part_gets_none(shop, capsys, name):
    (shop.root / name).write_text("(")
    before = shop.snapshot()
    assert shop.op("create", "--spec", shop.spec) == 2
    assert f"{name}:1: " in capsys.readouterr().err
    assert shop.snapshot() == before


def test_create_again_resumes_and_another_spec_is_rejected(shop, capsys):
    first = create(shop)
    assert create(shop) == first
    shop.edit(shop.spec, "-2.0", "-3.0")
    assert shop.op("create", "--spec", shop.spec) == 2
    assert f"{NAME} exists" in capsys.readouterr().err


def test_text_stays_text(shop):
    hostile = '""" + str(1/0) + """ \\N <script>alert(1)</script>'
    shop.edit(shop.spec, "let:", f"summary: {json.dumps(hostile)}\nlet:")
    shop.edit(shop.spec, "bias must be as long as the result", json.dumps('"); exit(1); //\n\\'))
    after = create(shop)
    scope = {"texts": {}}
    exec(after[files.DOCSTRINGS], scope)
    assert hostile in scope["texts"][NAME]
    assert b"<script>" not in after[PAGE] + after[files.PAGE_LIST]
    assert rb'"npu_scaled_gate: \"); exit(1); //\012\\"' in after[KERNEL]
    compile(after[TEST], TEST, "exec")


def test_the_prompt_asks_again_after_a_bad_answer(shop, capsys, monkeypatch):
    answers = ["", "", "empty_like(z)", "empty(x.shape[:-1] + [4], x.dtype)", "", "perhaps", "no"]
    answers += ["tensor(2, 7)", "tensor(2, 8)", "x[..., :4]"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(answers) + "\n"))
    assert shop.op("create", "--page", shop.api_doc, "--def", shop.definition, "--no-build") == 0
    shown = capsys.readouterr().out
    assert shown.count("what are its shape and dtype?") == 3  # No answer is no default.
    assert "'z' is not one of" in shown
    assert "the sample is not legal" in shown
    stored = yaml.safe_load(shop.snapshot()[f"notes/{NAME}/spec.yaml"])
    assert (stored["outputs"], stored["graph"]) == ({"y": answers[3]}, False)
    assert NAME.encode() not in shop.snapshot()[files.META]


def test_answers_outlive_prompts_that_are_cut_short(shop, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("\nempty_like(x)\n"))
    before = shop.snapshot()
    assert shop.op("create", "--page", shop.api_doc) == 2
    assert "y: empty_like(x)" in capsys.readouterr().err
    assert shop.snapshot() == before


@pytest.mark.parametrize(
    ("scenario", "old", "new", "touched"),
    [
        ("complete", "x.shape[-1] // 2", "x.size(-1) // 2 + 0", set()),
        ("fix", "x.shape[-1] // 2", "x.size(-1) // 2 + 0", {KERNEL, files.META, TEST}),
        (
            "backward",
            "let:",
            "backward: {x: 'at::cat({grad, grad}, -1)'}\nlet:",
            {files.DERIVATIVES, TEST, PAGE},
        ),
        (
            "interface",
            '"sigmoid")',
            '"sigmoid", int spare=0)',
            {
                files.FUNCTIONS,
                KERNEL,
                files.META,
                TEST,
                PAGE,
                files.DOCSTRINGS,
                files.SCHEMA_BASELINE,
            },
        ),
    ],
)
def test_a_scenario_touches_its_own_files(shop, scenario, old, new, touched):
    before = create(shop)
    shop.edit(shop.spec, old, new)
    words = NAME, "--scenario", scenario, "--spec", shop.spec, "--yes", "--no-build"
    assert shop.op("modify", *words) == 0
    assert changed(shop, before) - NOTES == {*touched, f"notes/{NAME}/replaced/spec.yaml.1.orig"}
    assert shop.snapshot()[files.SCHEMA_BASELINE].count(b"func: npu_scaled_gate(") == 1


def test_only_the_interface_scenario_changes_a_schema(shop, capsys):
    before = create(shop)
    shop.edit(shop.spec, "scale=1.5", "scale=2.0")
    assert shop.op("modify", NAME, "--scenario", "fix", "--spec", shop.spec, "--yes") == 2
    assert "--scenario interface" in capsys.readouterr().err
    assert shop.snapshot() == before


def test_modify_waits_for_a_yes(shop, capsys, monkeypatch):
    write_blend(shop)
    before = shop.snapshot()
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    assert shop.op("modify", "npu_blend", "--spec", shop.spec) == 2
    assert shop.snapshot() == before
    shown = capsys.readouterr().out
    assert "unit tests none" in shown
    assert f"add        {files.TESTS}/test_npu_blend.py" in shown


def test_completing_keeps_what_a_person_wrote(shop):
    write_blend(shop)
    (shop.root / files.TESTS).mkdir(parents=True)
    (shop.root / files.TESTS / "test_npu_blend.py").write_text("# mine\n")
    before = shop.snapshot()
    assert shop.op("modify", "npu_blend", "--spec", shop.spec, "--yes", "--no-build") == 0
    touched = {name for name in changed(shop, before) if not name.startswith("notes/")}
    assert touched == {f"{files.TESTS}/test_npu_blend_matrix.py", files.FAKE_TESTS}


@pytest.mark.parametrize(("scenario", "worded"), [("complete", False), ("fix", True)])
def test_only_our_own_kernel_is_held_to_our_words(shop, scenario, worded):
    write_blend(shop)
    shop.spec.write_text(BLEND + "checks: [{that: a.ndim == 1, broken_by: 'tensor(), tensor()'}]")
    words = "--scenario", scenario, "--spec", shop.spec, "--yes", "--no-build"
    assert shop.op("modify", "npu_blend", *words) == 0
    tests = shop.snapshot()[f"{files.TESTS}/test_npu_blend.py"]
    assert b"self.assertRaises" in tests
    assert (b"expected a.ndim == 1" in tests) == worded


def test_a_fix_moves_a_kernel_out_of_a_file_that_it_shares(shop):
    write_blend(shop)
    words = "--scenario", "fix", "--spec", shop.spec, "--yes", "--no-build"
    assert shop.op("modify", "npu_blend", *words) == 0
    old, new = (shop.snapshot()[f"{files.KERNELS}/Blend{n}KernelNpuOpApi.cpp"] for n in ("", 2))
    assert (b"npu_blend(" in old, b"npu_blend_backward(" in old) == (False, True)
    assert b"npu_blend(" in new
    assert shop.op("check") == 0


def test_a_meta_function_that_is_shared_or_within_a_block(shop, capsys):
    write_blend(shop)
    words = "npu_blend", "--scenario", "fix", "--spec", shop.spec, "--yes", "--no-build"
    meta = shop.root / files.META
    head, mark, rest = meta.read_text().partition("@impl")
    meta.write_text(f"{head}if True:\n{textwrap.indent(mark + rest, '    ')}")
    assert shop.op("modify", *words) == 2
    assert "within a block" in capsys.readouterr().err
    meta.write_text(f'{head}@impl(m, "npu_other")\n{mark}{rest}')
    assert shop.op("modify", *words) == 0
    found = files.Checkout(shop.root).meta_functions()
    assert found["npu_other"].last_line < found["npu_blend"].place.line


def test_a_variant_leaves_the_old_operator(shop):
    before = shop.snapshot()
    words = "--scenario", "variant", "--spec", shop.spec, "--yes", "--no-build"
    assert shop.op("modify", "npu_blend", *words) == 0
    assert {name for name in changed(shop, before) if name.endswith(".cpp")} == {KERNEL}


def test_the_states(shop):
    checkout = files.Checkout(shop.root)
    names = "npu_tabled", "npu_old_gate", "npu_unheard_of", "npu_blend"
    assert [modes.state(checkout, name) for name in names] == ["B", "C", "D", "E"]
    before = shop.snapshot()
    assert (shop.op("adapt", "npu_tabled"), shop.op("adapt", "npu_unheard_of")) == (0, 2)
    assert shop.snapshot() == before


@pytest.mark.parametrize(
    ("line", "present", "absent"),
    [
        ("", "return acl_op::npu_old_gate(x, bias, scale, mode);", "supported only"),
        ("below_950: aclnn", "EXEC_NPU_CMD(aclnnScaledGate", "GetSocVersion"),
        ("below_950: error", "supported only on Ascend950", "acl_op"),
    ],
)
def test_adapting_an_aclop_ends_in_state_a(shop, capsys, line, present, absent):
    shop.spec.write_text(OLD_GATE + line)
    assert shop.op("adapt", "npu_old_gate", "--spec", shop.spec, "--yes", "--no-build") == 0
    assert capsys.readouterr().out.splitlines()[-1].startswith("state      A")
    after = shop.snapshot()
    kernel = after[f"{files.KERNELS}/OldGateKernelNpuOpApi.cpp"].decode()
    assert present in kernel
    assert absent not in kernel
    assert b"Ascend 950" in after[f"{files.PAGES}/（beta）torch_npu-npu_old_gate.md"]
    assert shop.op("adapt", "npu_old_gate") == 0
    assert shop.snapshot() == after


@pytest.mark.parametrize(
    ("chips", "guards"), [(["Ascend 950"], 1), (["Ascend 950", "Atlas A2"], 0)]
)
def test_state_e_is_guarded_once_if_only_the_950_has_it(shop, chips, guards):
    page = write_blend(shop, chips)
    for _ in range(2):
        assert shop.op("adapt", "npu_blend", "--page", page, "--yes") == 0
    kernel = shop.snapshot()[f"{files.KERNELS}/BlendKernelNpuOpApi.cpp"]
    assert kernel.count(b"npu_blend is supported only on Ascend950") == guards


def test_a_spec_and_a_checklist_of_format_1_open(shop):
    saved = Path(__file__).parents[2] / "stored" / "opgen"
    shutil.copy(saved / "spec_1.yaml", shop.spec)
    create(shop)
    shutil.copy(saved / "checklist_1.md", shop.root / f"notes/{NAME}/CHECKLIST.md")
    create(shop)
    checklist = Checklist(files.Checkout(shop.root), NAME)
    assert (checklist.step("check"), checklist.step("build")) == (
        (True, "0 mismatches"),
        (False, ""),
    )
    assert checklist.setting("Chips") == "a2 950"
    assert checklist.deletions() == {f"test_neg_{NAME}_x_rank": "a person's reason"}
