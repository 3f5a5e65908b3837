"""An operator is built and run. The emulator lacks it, so the spec's reference is its body."""

import json
import subprocess

import pytest

from npuport.opgen import checkout as files

NAME = "npu_scaled_gate"
CHECKLIST = f"notes/{NAME}/CHECKLIST.md"
KERNEL = f"{files.KERNELS}/ScaledGateKernelNpuOpApi.cpp"
# The gradient of a bias is that of the result, summed over the rows.
BACKWARD = "backward:\n  bias: grad.reshape(-1, bias.size(0)).sum(0)\n"


def case(shape, dtype="fp32", gate="tanh"):
    normal = {"name": "nd", "mean": [-1, 1], "std": [1, 2]}
    return {
        "inputs": [
            {"name": "x", "type": "tensor", "dtype": dtype, "shape": shape, "range_values": normal},
            {"name": "biasOptional", "type": "tensor", "dtype": dtype, "range_values": "default"},
            {"name": "scale", "type": "attr", "dtype": "float", "range_values": [0.5, 2.0]},
            {"name": "gateOptional", "type": "attr", "dtype": "string", "range_values": gate},
        ]
    }


CASES = [case([3, 8]), case([2, 2, 4], "bf16", "sigmoid"), case([3, 7]), case([2, 2], "fp5")]


@pytest.fixture(scope="module")
def created(module_shop):
    """Written first, and then resumed."""
    shop = module_shop
    shop.cases = shop.folder / "cases.json"
    shop.cases.write_text(json.dumps(CASES))
    shop.edit(shop.spec, "let:", BACKWARD + "let:")
    assert shop.op("create", "--spec", shop.spec, "--atk", shop.cases, "--no-build") == 0
    assert "- [ ] build" in (shop.root / CHECKLIST).read_text()
    assert shop.op("resume", NAME) == 0
    shop.finished = (shop.root / CHECKLIST).read_text()
    return shop


@pytest.fixture
def shop(created):
    """The same, with its edits taken back after each test."""
    before = {name: data for name, data in created.snapshot().items() if "build/" not in name}
    yield created
    for name, data in before.items():
        (created.root / name).write_bytes(data)


def verdicts(shop, status):
    path = shop.folder / "atk.json"
    assert shop.op("atk", NAME, shop.cases, "--json", path) == status
    return [result["verdict"] for result in json.loads(path.read_text())["results"]]


def test_every_step_passes_and_says_what_was_tested(shop, capsys):
    assert "- [ ]" not in shop.finished
    assert "20 of 20 rows reconciled; the emulator lacks the aclnn operator" in shop.finished
    assert "2 pass, 1 refused, 1 skipped" in shop.finished
    assert "the adapter alone was tested" in (shop.root / f"notes/{NAME}/summary.md").read_text()
    capsys.readouterr()
    assert shop.op("resume", NAME) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1


def test_the_matrix_is_reconciled_row_by_row(shop, capsys):
    tests = shop.root / files.TESTS / f"test_{NAME}.py"
    rows = f"test_{NAME}_float16", f"test_neg_{NAME}_x_rank", f"test_neg_{NAME}_x_dtype"
    for row in rows:
        shop.edit(tests, f"def {row}(", f"def no_{row}(")
    log = "".join(f"- Delete {row}: it is slow\n" for row in rows[:2])
    shop.edit(shop.root / CHECKLIST, "## Log\n", f"## Log\n{log}")
    assert shop.op("test", NAME) == 1
    assert [line.split(":")[0].strip() for line in capsys.readouterr().out.splitlines()[1:]] == [
        rows[0],
        rows[2],
    ]
    checklist = (shop.root / CHECKLIST).read_text()
    assert "- [ ] test: " in checklist
    assert checklist.endswith(log)


def test_a_wrong_meta_function_and_a_wrong_derivative_fail(shop, capsys):
    shop.edit(shop.root / files.META, "dtype=x.dtype", "dtype=torch.float32")
    shop.edit(shop.root / files.DERIVATIVES, "sum(0)", "mean(0)")
    assert shop.op("test", NAME) == 1
    failed = {line.split(":")[0].strip() for line in capsys.readouterr().out.splitlines()}
    assert {f"test_{NAME}_float16", f"test_fake_{NAME}_float16", f"test_{NAME}_backward"} <= failed
    assert f"test_{NAME}_float32" not in failed


def test_a_derivative_that_is_wrong_for_one_choice_fails(shop, capsys):
    shop.edit(shop.root / files.DERIVATIVES, "sum(0)", "sum(0) * (1 + (gate == 'tanh'))")
    assert shop.op("test", NAME) == 1
    failed = [line.split(":")[0].strip() for line in capsys.readouterr().out.splitlines()]
    assert [name for name in failed if name.startswith("test_")] == [
        f"test_{NAME}_backward_gate_tanh"
    ]


OPERATOR = """
#include <cstdint>
#include <cstdlib>
extern "C" int aclnnScaledGateGetWorkspaceSize(void*, void*, float, char*, void*,
                                               uint64_t* size, void**) {
  *size = 0;
  return %s;
}
extern "C" int aclnnScaledGate() { return %s; }
"""


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [("0", "0", "operator"), ("(abort(), 0)", "0", "operator"), ("0", "507015", "acl")],
    ids=["no result", "a crash", "a failed launch"],
)
def test_a_fault_beneath_the_plugin_kernel_is_not_put_down_to_it(
    shop, tmp_path, monkeypatch, first, second, verdict
):
    library = tmp_path / "op_api" / "lib" / "libcust_opapi.so"
    library.parent.mkdir(parents=True)
    command = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", library]
    subprocess.run(command, input=OPERATOR % (first, second), text=True, check=True)
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(tmp_path))
    assert verdicts(shop, 1) == [verdict, verdict, "refused", "skipped"]


@pytest.mark.parametrize("text", ["[{]", "{}", '[{"id": 1}]'])
def test_a_bad_file_of_cases(shop, tmp_path, capsys, text):
    (tmp_path / "bad.json").write_text(text)
    assert shop.op("atk", NAME, tmp_path / "bad.json") == 2
    assert "bad.json:1: " in capsys.readouterr().err


def test_a_checklist_of_a_later_format_is_rejected(shop, capsys):
    shop.edit(shop.root / CHECKLIST, "format 1", "format 2")
    assert shop.op("resume", NAME) == 2
    assert "not a checklist of format 1" in capsys.readouterr().err


# These come last, since each is compiled anew.


def test_a_double_for_a_float_is_the_plugin_kernels_fault(shop, capsys):
    shop.edit(shop.root / KERNEL, "float scale_arg", "double scale_arg")
    assert shop.op("check", NAME) == 1
    assert shop.op("test", NAME) == 1
    assert f"test_{NAME}_float32: AssertionError" in capsys.readouterr().out
    assert verdicts(shop, 1) == ["adapter", "adapter", "refused", "skipped"]


def test_a_kernel_that_does_not_compile(shop, capsys):
    shop.edit(shop.root / KERNEL, "#include", '#include "no_such_header.h"\n#include')
    assert shop.op("build", NAME) == 1
    assert "ScaledGateKernelNpuOpApi.cpp:3:" in capsys.readouterr().out
    assert "- [ ] build: the kernel does not build" in (shop.root / CHECKLIST).read_text()
