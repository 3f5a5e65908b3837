"""ATen operators, those that upstream's generator writes, and an operator's backward."""

import pytest

from npuport.opgen import checkout as files
from npuport.opgen import modes

LEGACY = {
    "soften": "(Tensor self) -> Tensor",
    "soften_backward": "(Tensor grad, Tensor self) -> Tensor",
    "lt.Scalar": "(Tensor self, Scalar other) -> Tensor",
}
TABLED = "format: 1\npage: aclnnTabled.md\nname: npu_tabled\noutputs: {out: empty_like(x)}\n"


@pytest.fixture
def aten(shop):
    entries = "".join(
        f"  - func: {n}{rest}\n    acl_op: all_version\n" for n, rest in LEGACY.items()
    )
    shop.edit(shop.root / files.FUNCTIONS, "official:\n", f"official:\n{entries}")
    kernel = "namespace acl_op {\nat::Tensor soften(const at::Tensor& self) { return self; }\n}\n"
    (shop.root / "op_plugin/ops/aclops/Soften.cpp").write_text(kernel)
    shop.write_api_doc("aclnnSoften", "aclTensor* self", "aclTensor* out", chips=["Ascend 950"])
    spec = "format: 1\npage: aclnnSoften.md\nname: soften\noutputs: {out: empty_like(self)}\n"
    shop.spec.write_text(spec + "samples: tensor(4)\n")
    return shop


def test_an_aten_operator_gets_a_kernel_and_tests_and_its_backward_is_named(aten, capsys):
    before = aten.snapshot()
    assert aten.op("adapt", "soften", "--spec", aten.spec, "--yes", "--no-build") == 1
    assert "soften_backward has an aclop kernel alone" in capsys.readouterr().out
    after, tests = aten.snapshot(), f"{files.ATEN_TESTS}/test_soften.py"
    changed = {n for n in after if after[n] != before.get(n) and not n.startswith("notes/")}
    assert changed == {files.FUNCTIONS, f"{files.KERNELS}/SoftenKernelNpuOpApi.cpp", tests}
    assert b"torch.ops.aten.soften" in after[tests]
    assert b"`soften_backward` had an aclop" in after["notes/soften/CHECKLIST.md"]
    assert modes.state(files.Checkout(aten.root), "soften") == "A"


def test_an_aten_operators_derivative_is_not_ours_to_write(aten, capsys):
    aten.edit(aten.spec, "samples", "backward: {self: grad}\nsamples")
    assert aten.op("adapt", "soften", "--spec", aten.spec, "--yes") == 2
    assert "are torch's" in capsys.readouterr().err


def test_a_name_without_its_overload(aten, capsys):
    assert aten.op("adapt", "lt") == 2
    assert "overloads: lt.Scalar" in capsys.readouterr().err


def test_a_check_follows_the_backward(aten, capsys):
    assert aten.op("check", "soften") == 1
    assert "soften_backward: no C++ file defines it" in capsys.readouterr().out
    aten.edit(aten.root / files.KERNELS / "BlendKernelNpuOpApi.cpp", "const double w", "float w")
    assert aten.op("check", "npu_blend") == 1
    assert "npu_blend_backward: " in capsys.readouterr().out


@pytest.mark.parametrize(("scenario", "stays"), [("complete", True), ("fix", False)])
def test_a_gen_opapi_block_stays_unless_the_kernel_is_written_anew(shop, scenario, stays):
    shop.write_api_doc("aclnnTabled", "aclTensor* x", "double scale", "aclTensor* out")
    shop.spec.write_text(TABLED + "samples: tensor(4), 2.0\n")
    words = "--scenario", scenario, "--spec", shop.spec, "--yes", "--no-build"
    assert shop.op("modify", "npu_tabled", *words) == 0
    after = shop.snapshot()
    assert b"npu_tabled" in after[files.META]
    assert (f"{files.KERNELS}/TabledKernelNpuOpApi.cpp" in after) != stays
    [holder] = [n for n in after if b"exec: aclnnTabled" in after[n]]
    assert holder == files.FUNCTIONS if stays else "/replaced/" in holder
