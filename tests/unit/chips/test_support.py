import subprocess
import sys

import pytest

from npuport.chips import aten_support, find_chip


def verdict(operator, *inputs, chip="a2"):
    given = [(position, *item) for position, item in enumerate(inputs)]
    return aten_support(operator, given, find_chip(chip)).verdict


@pytest.mark.parametrize("name", ["expm1", "expm1.default", "aten.expm1.default", "aten::expm1"])
def test_a_rejection_names_the_kernel_and_the_reason(name):
    support = aten_support(name, [(0, "float64", (5,))])
    assert (support.verdict, support.rule) == ("refused", "refused-dtype")
    assert support.kernels == ["aclnnExpm1"]
    assert support.message == (
        "aclnnExpm1 on a2 needs self to be float32, float16, bfloat16, bool or int64, "
        "and it is float64. No chip is known to allow that."
    )


def test_the_verdict_depends_on_the_chip():
    table, index = ("complex64", (8, 4)), ("int64", (2,))
    assert verdict("index.Tensor", table, index) == "refused"
    assert verdict("index.Tensor", table, chip="950") == "accepted"
    half = ("bfloat16", (2, 2))
    assert [verdict("mm", half, half, chip=chip) for chip in ("a2", "310p")] == [
        "accepted",
        "refused",
    ]


@pytest.mark.parametrize(
    "dtype",
    ["float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float4_e2m1fn_x2", "float8_e4m3fnuz"],
)
def test_each_narrow_float_is_rejected_by_its_name_in_torch(dtype):
    assert verdict("flip", (dtype, (4, 32))) == "refused"


def test_a_narrow_float_needs_a_chip_that_has_it():
    scales, other = ("float8_e8m0fnu", (4, 1)), ("float8_e4m3fnuz", (4, 1))
    assert verdict("constant_pad_nd", scales, chip="950") == "accepted"
    assert verdict("constant_pad_nd", other, chip="950") == "refused"


def test_a_rank_is_rejected():
    assert verdict("sigmoid", ("float32", (2,) * 8)) == "accepted"
    support = aten_support("sigmoid", [(0, "float32", (2,) * 9)])
    assert support.rule == "refused-rank"
    assert "at most 8 dimensions, and it has 9" in support.message


def test_a_number_takes_part_in_promotion():
    assert verdict("fmod.Scalar", ("int16", (2,)), ("int64", ())) == "refused"
    assert verdict("fmod.Scalar", ("int16", (2,)), ("float64", ())) == "accepted"


def test_an_operator_without_a_kernel_falls_back():
    support = aten_support("special_bessel_j0", [(0, "float32", (2,))])
    assert (support.verdict, support.rule, support.kernels) == ("cpu-fallback", "cpu-fallback", [])
    assert "aten::special_bessel_j0" in support.message


@pytest.mark.parametrize(
    ("operator", "dtype"),
    [
        ("no_such_operator", "float32"),
        ("linear", "float64"),  # torch composes it of others.
        ("ceil", "int32"),  # aclnnCeil rejects it, but torch_npu does not launch that for integers.
        ("expm1", "qint8"),
    ],
)
def test_what_is_not_known_is_not_rejected(operator, dtype):
    support = aten_support(operator, [(0, dtype, (2, 2))])
    assert (support.verdict, support.rule, support.message) == ("unknown", "", "")


def test_the_look_up_imports_no_torch():
    code = "import sys, npuport.chips as c; c.aten_support('mm'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
