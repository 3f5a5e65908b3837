"""`op check` on hand-written operators, with a planted fault of each kind, and `op doctor`."""

import json
import subprocess

import pytest

from npuport import cli
from npuport.emulator import machine
from npuport.opgen.checkout import DERIVATIVES, FUNCTIONS, KERNELS, META

KERNEL = f"{KERNELS}/BlendKernelNpuOpApi.cpp"


@pytest.fixture
def rules(shop):
    """A function that checks the checkout, and gives the rules that it breaks."""
    tensors = "aclTensor* a", "aclTensor* b"
    shop.write_api_doc("aclnnBlend", *tensors, "float share", "int64_t axis", "aclTensor* out")
    shop.write_api_doc("aclnnTabled", "aclTensor* x", "double scale", "aclTensor* out")

    def check(*names):
        path = shop.folder / "check.json"
        status = shop.op("check", *names, "--pages", shop.folder, "--json", path)
        results = json.loads(path.read_text())["results"]
        assert all(one["severity"] == "blocker" and one["remedy"] for one in results)
        found = {finding["rule"] for finding in results}
        assert status == bool(found)
        return found

    return check


def test_operators_that_agree(rules):
    assert rules() == set()


def test_an_entry_for_an_older_torch_is_passed_over(rules, shop):
    older = "  - func: npu_blend(Tensor a) -> Tensor\n    op_api: [v2.6, v2.7]\n\nsymint"
    shop.edit(shop.root / FUNCTIONS, "symint", older)
    assert rules() == set()
    shop.edit(shop.root / FUNCTIONS, "op_api: [v2.6, v2.7]", "op_api: [v2.6, newest]")
    assert "kernel-count" in rules()


def test_old_mac_line_ends_are_named(shop, capsys):
    path = shop.root / FUNCTIONS
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    assert shop.op("create", "--spec", shop.spec, "--no-build") == 2
    assert "its lines end in CR" in capsys.readouterr().err


def test_a_second_gradient_may_swap_the_operands(rules, shop):
    second = "a: npu_blend_backward(grad, a, b, weight)\n  b: npu_blend_backward(grad, b, a,"
    shop.edit(shop.root / DERIVATIVES, "a, b: npu_blend_backward(grad, a, b,", second)
    assert rules() == set()


@pytest.mark.parametrize(
    ("rule", "file", "old", "new"),
    [
        ("kernel-missing", KERNEL, "at::Tensor npu_blend(", "at::Tensor npu_blended("),
        ("kernel-count", KERNEL, ", int64_t axis)", ", int64_t axis, bool more)"),
        ("kernel-name", KERNEL, "double weight", "double amount"),
        ("kernel-order", KERNEL, "&a, const at::Tensor &b", "&b, const at::Tensor &a"),
        ("kernel-type", KERNEL, "double weight", "float weight"),
        ("kernel-type", KERNEL, "at::Tensor npu_blend(", "pair npu_blend("),
        ("meta-count", META, ", *, axis=-1", ""),
        ("meta-count", META, "axis=-1", "axis=-1, more=0"),
        ("meta-name", META, "(a, b,", "(a, other,"),
        ("meta-order", META, "(a, b,", "(b, a,"),
        ("meta-default", META, "weight=0.5", "weight=0.25"),
        ("meta-default", META, "axis=-1", "axis"),
        ("derivative-schema", DERIVATIVES, "int axis=-1", "int axis=0"),
        ("derivative-name", DERIVATIVES, "a, b:", "a, c:"),
        ("derivative-name", DERIVATIVES, "b, weight)", "b, amount)"),
        ("derivative-missing", DERIVATIVES, "npu_blend_backward", "npu_blend_grad"),
        ("derivative-count", DERIVATIVES, "b, weight)", "b)"),
        ("derivative-order", DERIVATIVES, "grad, a, b", "grad, b, a"),
        ("derivative-type", DERIVATIVES, "b, weight)", "b, a)"),
        ("aclnn-count", KERNEL, "share, axis, out", "share, out"),
        ("aclnn-order", KERNEL, "aclnnBlend, a, b", "aclnnBlend, b, a"),
        ("aclnn-type", KERNEL, "float share", "double share"),
    ],
)
def test_a_planted_fault(shop, rules, rule, file, old, new):
    shop.edit(shop.root / file, old, new)
    assert rules("npu_blend") == rules() == {rule}
    assert rules("npu_tabled") == set()


def test_a_call_that_upstream_generates(shop, rules):
    shop.edit(shop.root / FUNCTIONS, "Tensor x, float scale", "Tensor x, int scale")
    assert rules("npu_tabled") == {"aclnn-type"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("weight=0.5", "weight=5e-1"),
        ("axis=-1", "axis=(1 << 0) - 2"),
        ("*, axis=-1", "**options"),
        ("@impl", '@impl(m, "npu_blend.wider")\n@impl'),
    ],
)
def test_another_spelling_is_no_fault(shop, rules, old, new):
    shop.edit(shop.root / META, old, new)
    assert rules() == set()


def test_an_unknown_operator_or_folder(shop, capsys):
    assert shop.op("check", "npu_unheard_of") == 2
    assert cli.main(["op", "check", str(shop.folder)]) == 2
    assert "not an op-plugin checkout" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("version", "library", "problem"),
    [
        ("9.0.0", "libopapi.so", None),
        ("10.1.RC1", "libopapi_nn.so", None),
        ("8.5.0", "libopapi.so", "is CANN 8.5.0; install 9.0 or later"),
        ("9.0.0", "libother.so", "has no libopapi"),
    ],
)
def test_the_doctor_on_a_toolkit(shop, capsys, monkeypatch, version, library, problem):
    home = shop.folder / "cann"
    for name in ("lib64/libascendcl.so", f"lib64/{library}", "share/info/runtime/version.info"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"Version={version}\n")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(home))
    assert shop.op("doctor") == bool(problem)
    assert (problem or f"{version}, in {home}") in capsys.readouterr().out


def test_the_doctor_on_a_wrong_path_and_an_old_branch(shop, capsys, monkeypatch):
    assert shop.op("doctor") == 0
    monkeypatch.setenv("ASCEND_HOME_PATH", str(shop.folder))
    shop.edit(shop.root / FUNCTIONS, ", v2.13]", "]")
    assert shop.op("doctor") == 1
    shown = capsys.readouterr().out
    assert "which has no lib64/libascendcl.so" in shown
    assert "this branch is for torch v2.6 v2.7" in shown


def test_the_doctor_on_a_submodule(shop, capsys, monkeypatch):
    def git(folder, *words):
        settings = "user.name=t", "user.email=t@example.com", "protocol.file.allow=always"
        options = [word for setting in settings for word in ("-c", setting)]
        subprocess.run(["git", *options, *words], cwd=folder, check=True, capture_output=True)

    top = shop.folder / "pytorch"
    top.mkdir()
    for folder, words in [
        (shop.root, "init"),
        (shop.root, "add ."),
        (shop.root, "commit -m one"),
        (top, "init"),
    ]:
        git(folder, *words.split())
    git(top, "submodule", "add", shop.root, "third_party/op-plugin")
    assert cli.main(["op", "doctor", str(top)]) == 0
    git(top / "third_party/op-plugin", "commit", "--allow-empty", "-m", "two")
    assert cli.main(["op", "doctor", str(top / "third_party/op-plugin")]) == 1
    assert "third_party/op-plugin: not at the branch's commit" in capsys.readouterr().out
    with monkeypatch.context() as in_a_hook:
        in_a_hook.setenv("GIT_DIR", str(shop.root / ".git"))
        assert cli.main(["op", "doctor", str(top), "--fix"]) == 0

    git(top / "third_party/op-plugin", "commit", "--allow-empty", "-m", "on no branch")
    assert cli.main(["op", "doctor", str(top), "--fix"]) == 2
    assert "has work that no branch holds" in capsys.readouterr().err
    git(top, "submodule", "update")

    for branch, release in [("suits", machine.torch_release()), ("old", "2.1")]:
        (top / "version.txt").write_text(f"{release}.0\n")
        for words in (f"switch -c {branch}", "add .", "commit -m release"):
            git(top, *words.split())
    git(top, "submodule", "deinit", "--all")
    assert cli.main(["op", "doctor", str(top)]) == 1
    assert cli.main(["op", "doctor", str(top), "--fix"]) == 0
    assert "git switch suits" in capsys.readouterr().out


def test_an_empty_cxx_means_the_usual_compiler(monkeypatch, capsys):
    monkeypatch.setenv("CXX", "")
    cli.main(["op", "doctor"])
    assert "/c++\n" in capsys.readouterr().out


def test_results_on_standard_output_stand_alone(shop, capfd):
    shop.op("check", "--json", "/dev/stdout")
    assert json.loads(capfd.readouterr().out)["format"] == 1


def test_the_results_never_replace_a_file_of_the_checkout(shop, capsys):
    table = shop.root / "test" / "allowlist_for_publicAPI.json"
    before = table.read_bytes()
    assert shop.op("check", "--json", table) == 2
    assert "would replace" in capsys.readouterr().err
    assert table.read_bytes() == before
