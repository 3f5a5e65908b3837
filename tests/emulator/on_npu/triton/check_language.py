"""Each repair of the interpreter, against torch. A verification's reference shares them."""

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra.cann import extension, libdevice
from triton.language.math import rsqrt, tanh

FLOATS = [torch.float32, torch.float16, torch.bfloat16]


@triton.jit
def apply(x, y, out, function: tl.constexpr, N: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(out + at, function(tl.load(x + at), tl.load(y + at)))


def run(function, x, y=None, dtype=None):
    """Twice, since the second time takes the shortcuts that the first has found."""
    first, second = torch.zeros((2, *x.shape), dtype=dtype or x.dtype).npu()
    for out in (first, second):
        apply[(1,)](x.npu(), (x if y is None else y).npu(), out, triton.jit(function), x.numel())
    same(first.cpu(), second.cpu())
    return second.cpu()


def same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_arithmetic_rounds_as_torch_does(dtype):
    def compute(x, y):
        return tl.where(x > y, x * y + x, tl.abs(y) - 1.5)

    x, y = torch.randn(2, 256).to(dtype)
    same(run(compute, x, y), torch.where(x > y, x * y + x, y.abs() - 1.5))


@triton.jit
def shifted_rows(x, out, PADDING: tl.constexpr):
    rows, columns = tl.program_id(0) * 2 + tl.arange(0, 2)[:, None], tl.arange(0, 8)[None, :]
    block = tl.load(x + rows * 8 + columns + -1, columns > 0, PADDING)
    tl.store(out + rows * 8 + columns, tl.where(rows == 4, 3, block), mask=columns < 7)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.int8])
@pytest.mark.parametrize("padding", [0, -2.3])
def test_later_programs_pad_mask_and_select_as_the_first_does(dtype, padding):
    x = (10 * torch.randn(6, 8)).to(dtype)
    out, expected = torch.ones_like(x).npu(), x.roll(1, 1)
    shifted_rows[(3,)](x.npu(), out, padding)
    expected[:, 0], expected[4], expected[:, 7] = padding, 3, 1
    same(out.cpu(), expected)


def test_operands_of_two_types_in_either_order():
    def compute(x, y):
        whole = (3 - y) % 4 + (7 % y) - (y << 1) + (1 << y) + (y ^ 5) + (y > 2) + (-7 // y)
        return 2 / x - x / y + (1.5 - y) * x + (y <= x) + whole + (x[:, None] - y[None, :]).sum(0)

    x, y = torch.randn(8), torch.arange(1, 9)
    whole = (3 - y).fmod(4) + 7 % y - 2 * y + 2**y + (y ^ 5) + (y > 2) - 7 // y
    expected = 2 / x - x / y + (1.5 - y) * x + (y <= x) + whole + x.sum() - 8 * y
    torch.testing.assert_close(run(compute, x, y), expected)


def test_a_cast_to_bfloat16_rounds_to_nearest_or_as_it_is_told():
    def nearest(x, y):
        return x.to(tl.bfloat16)

    def down(x, y):
        return x.to(tl.bfloat16, fp_downcast_rounding="rtz")

    def bits(x, y):
        return x.to(tl.bfloat16).to(tl.int16, bitcast=True)

    x = torch.randn(256)
    same(run(nearest, x), x.bfloat16().float())
    same(run(down, x), (x.view(torch.int32) & -65536).view(torch.float32))
    same(run(bits, x, dtype=torch.int16), x.bfloat16().view(torch.int16))


def test_sums_in_16_bits_do_not_stall():
    def total(x, y):
        return tl.sum(x, 0) + tl.zeros_like(x)

    def running(x, y):
        return tl.cumsum(x, 0)

    ones = torch.ones(1024, dtype=torch.bfloat16)
    assert run(total, ones)[0] == run(running, ones)[-1] == 1024


def test_logical_operators_and_extremes_work_on_each_element():
    def compute(x, y):
        return tl.where((x > 0 and y > 0) or not (x > -1), min(x, y), max(x, y, 0.5))

    x, y = torch.randn(2, 64)
    chosen = ((x > 0) & (y > 0)) | (x <= -1)
    same(run(compute, x, y), torch.where(chosen, x.minimum(y), x.maximum(y).clamp_min(0.5)))


def test_a_number_in_a_logical_operator_is_compared_with_zero():
    def compute(x, y):
        return tl.where((x > 0 and y.to(tl.int32)) or x.to(tl.int32), x, 0)

    x, y = 2 * torch.randn(2, 64)
    same(run(compute, x, y), x * (((x > 0) & (y.int() != 0)) | (x.int() != 0)))


def test_a_scalar_comparison_joins_a_mask():
    def compute(x, y):
        return tl.where((tl.sum(y, 0) > 0.0) & (x > 0), x, 0)

    x = torch.randn(8)
    same(run(compute, x, torch.ones(8)), x.relu())


def test_maximum_passes_over_nan_unless_told():
    def passing(x, y):
        return tl.maximum(x, y)

    def keeping(x, y):
        return tl.maximum(x, y, propagate_nan=tl.PropagateNan.ALL)

    x, y = torch.tensor([torch.nan, 1]), torch.tensor([2.0, 3])
    same(run(passing, x, y), x.fmax(y))
    same(run(keeping, x, y), x.maximum(y))

    def largest(x, y):
        return tl.where(y > 2, tl.max(x, 0), tl.max(x, 0, propagate_nan=True))

    same(run(largest, x, y), x)


@triton.jit
def decay(keep, value, next_keep, next_value):
    return keep * next_keep, value * next_keep + next_value


@triton.jit
def later_if_larger(a, b):
    if b > a:
        return b
    return a


def test_reductions_and_scans_with_a_function_of_the_kernels_own():
    def scan(x, y):
        return tl.associative_scan((x, y), 0, decay)[1]

    def backwards(x, y):
        return tl.associative_scan((x, y), 0, decay, reverse=True)[1]

    def reduce(x, y):
        return tl.reduce((x, y), 0, decay)[1] + tl.zeros_like(x)

    def branching(x, y):
        return tl.reduce(x, 0, later_if_larger) + tl.associative_scan(x, 0, later_if_larger)

    keep, value = torch.rand(2, 13)
    expected = value.clone()
    for i in range(1, 13):
        expected[i] += expected[i - 1] * keep[i]
    torch.testing.assert_close(run(scan, keep, value), expected)
    torch.testing.assert_close(run(backwards, keep.flip(0), value.flip(0)), expected.flip(0))
    torch.testing.assert_close(run(reduce, keep, value)[0], expected[-1])
    same(run(branching, keep), keep.max() + keep.cummax(0).values)


def test_the_standard_library():
    def compute(x, y):
        rows = x.reshape(4, 8)
        best = tl.argmax(rows, 1, keep_dims=True) + rows.max(1)[:, None] + rows.T.min(0)[:, None]
        return tl.sort(x) + (best + tl.softmax(rows, 1, keep_dims=True)).reshape(32) + x.sigmoid()

    x = torch.randn(32)
    rows = x.view(4, 8)
    best = rows.argmax(1, True) + rows.amax(1, True) + rows.amin(1, True)
    expected = x.sort().values + (best + rows.softmax(1)).flatten() + x.sigmoid()
    torch.testing.assert_close(run(compute, x), expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_that_are_imported_by_name_or_come_from_libdevice(dtype):
    def compute(x, y):
        return tanh(x) * rsqrt(y) + libdevice.pow(y, 2) + tl.exp(x) + libdevice.isnan(x)

    x, y = torch.rand(2, 32).add(0.5).to(dtype)
    torch.testing.assert_close(run(compute, x, y), x.tanh() * y.rsqrt() + y**2 + x.exp())


@pytest.mark.parametrize(
    "name",
    "acos asinh atan cos cosh erf erfc erfinv exp2 expm1 lgamma log10 log1p rsqrt tan".split(),  # noqa: SIM905
)
def test_libdevice(name):
    function = getattr(libdevice, name)

    def compute(x, y):
        return function(x)

    x = torch.rand(16) * 0.9 + 0.05
    torch.testing.assert_close(run(compute, x), getattr(torch, name)(x))


def test_ascends_slices_and_blocks_of_any_size():
    def compute(x, y):
        part = extension.extract_slice(y, (1,), (3,), (2,))
        return tl.insert_slice(x, part, (2,), (3,), (1,)) + extension.get_element(y, (6,))

    x, y = torch.randn(2, 7)
    same(run(compute, x, y), torch.cat([x[:2], y[1:7:2], x[5:]]) + y[6])


@pytest.mark.parametrize("dtype", FLOATS)
def test_ascends_sort_within_a_scope(dtype):
    def compute(x, y):
        with extension.scope(core_mode="vector"):
            rising = extension.sort(x[None, :], dim=1).reshape((7,))
        return rising - extension.sort(y, descending=True)

    x, y = torch.randn(2, 7).to(dtype)
    same(run(compute, x, y), x.sort().values - y.sort(descending=True).values)


def test_ascends_saturating_cast():
    def compute(x, y):
        return x.cast(tl.int8, overflow_mode="saturate")

    x = torch.tensor([-300, -128, 5, 127, 128, 1000, 0, -7], dtype=torch.int32)
    same(run(compute, x), x.clamp(-128, 127))


@triton.jit
def strided_rows(x, out, rows, stride, scale, WIDTH: "tl.constexpr"):
    at, total = tl.arange(0, WIDTH.value), tl.zeros((WIDTH,), tl.float32)
    for row in tl.range(rows, num_stages=2):
        total += tl.load(x + row.to(tl.int64) * stride + at * 2) * scale.to(tl.float32)
    tl.store(out + at, total)


def test_views_loop_counters_and_float_arguments():
    x, out = torch.randn(6, 20).npu()[1:, 4::2], torch.empty(8).npu()
    strided_rows[[1]](x, out, len(x), x.stride(0), 0.5, 8, num_warps=2)
    torch.testing.assert_close(out.cpu(), x.cpu().sum(0) * 0.5)


@triton.jit
def product(a, b, out, rows, N: tl.constexpr):
    block = tl.make_block_ptr(a, (rows, N), (N, 1), (0, 0), (N, N), (1, 0))
    square = tl.arange(0, N)[:, None] * N + tl.arange(0, N)
    left = tl.load(block, boundary_check=(0,), padding_option="zero")
    tl.store(out + square, tl.dot(left, tl.load(b + square), input_precision="hf32"))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_product_is_summed_in_float32(dtype):
    a, b, out = (
        torch.randn(20, 32).to(dtype),
        torch.randn(32, 32).to(dtype),
        torch.ones(32, 32).npu(),
    )
    product[(1,)](a.npu(), b.npu(), out, 20, 32)
    torch.testing.assert_close(out[:20].cpu(), a.float() @ b.float())
    assert not out[20:].cpu().any()


@triton.jit
def count(bins, index, seen):
    at = tl.arange(0, 16)
    tl.store(seen + at, tl.atomic_add(bins + tl.load(index + at), 1.0, mask=at > 0))


@pytest.mark.parametrize("dtype", FLOATS)
def test_atomic_sums_count_every_lane(dtype):
    index = torch.arange(16) % 3
    bins, seen = torch.zeros(3, dtype=dtype).npu(), torch.zeros(16).npu()
    count[(2,)](bins, index.npu(), seen)
    assert bins.tolist() == [10, 10, 10]
    assert seen[1::3].tolist() == [5, 6, 7, 8, 9]
