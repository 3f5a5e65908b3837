"""Quantisations, alone and joined with the step before them, against plain torch."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu
from torch.testing import assert_close

ROWS, WIDTH = 8, 64
ENDS = torch.tensor([3, 3, ROWS], dtype=torch.int32)
GROUPS = torch.tensor([0, 0, 0, 2, 2, 2, 2, 2])


def assert_quantised(got, step, values):
    """Each row's largest value is at the end of the range, and none is off by over half a step."""
    got, step = got.cpu().float(), step.cpu().unsqueeze(-1)
    assert_close(step, values.abs().amax(-1, keepdim=True) / 127, rtol=1e-3, atol=0)
    assert (got - values / step).abs().max() < 0.6


def swiglu(x):
    gate, value = x.float().chunk(2, -1)
    return F.silu(gate) * value


def test_an_integer_product_is_scaled_gated_and_quantised_in_its_group():
    x = torch.randint(-99, 99, (ROWS, WIDTH), dtype=torch.int32)
    scale, row_scale, smoothing = torch.rand(3, WIDTH), torch.rand(ROWS), torch.rand(3, WIDTH // 2)
    got = torch_npu.npu_dequant_swiglu_quant(
        x.npu(),
        weight_scale=scale.npu(),
        activation_scale=row_scale.npu(),
        quant_scale=smoothing.npu(),
        group_index=GROUPS.bincount().npu(),
        activate_left=True,
        quant_mode=1,
    )
    assert_quantised(*got, swiglu(x * scale[GROUPS] * row_scale[:, None]) * smoothing[GROUPS])


def test_each_group_has_its_own_smoothing():
    x, smoothing = torch.randn(ROWS, WIDTH).half(), torch.randn(3, WIDTH).half()
    got = torch_npu.npu_dynamic_quant(
        x.npu(), smooth_scales=smoothing.npu(), group_index=ENDS.npu()
    )
    assert_quantised(*got, x.float() * smoothing[GROUPS])


def test_each_group_has_its_own_scale():
    x, scale = torch.randn(ROWS, WIDTH), 99 * torch.rand(3, WIDTH)
    got = torch_npu.npu_group_quant(x.npu(), scale.npu(), ENDS.npu(), dst_dtype=torch.int8)
    assert torch.equal(got.cpu(), (x * scale[GROUPS]).round().clamp(-128, 127).char())


def test_int4_is_packed_from_the_lowest_bits_and_multiplied():
    def packed(values):
        one = torch.ones(1).npu()
        return torch_npu.npu_quantize(values.npu(), one, None, torch.quint4x2, -1, False)

    assert packed(torch.tensor([[1.0, 2, 3, 4, 5, 99, -99, -1]])).item() == 0xF8754321 - 2**32
    x, weight = (torch.randint(-8, 8, (size, WIDTH)).float() for size in (ROWS, WIDTH))
    got = torch_npu.npu_quant_matmul(
        packed(x), packed(weight), torch.ones(1).npu(), output_dtype=torch.float16
    )
    assert torch.equal(got.cpu(), (x @ weight).half())


def test_the_norm_of_a_sum_is_quantised():
    x1, x2 = torch.randn(2, ROWS, WIDTH).half()
    gamma = torch.randn(WIDTH).half()
    got, _, total, step, _ = torch_npu.npu_add_rms_norm_dynamic_quant(
        x1.npu(), x2.npu(), gamma.npu()
    )
    assert torch.equal(total.cpu(), x1 + x2)
    assert_quantised(got, step, F.rms_norm(x1.float() + x2, [WIDTH], gamma.float(), 1e-6))


def test_swiglu_is_quantised():
    x, smoothing = torch.randn(ROWS, 2 * WIDTH), torch.randn(3, WIDTH)
    got, factor = torch_npu.npu_swiglu_quant(
        x.npu(),
        smooth_scales=smoothing.npu(),
        group_index=ENDS.npu(),
        activate_left=True,
        quant_mode=1,
    )
    assert_quantised(got, 1 / factor, swiglu(x) * smoothing[GROUPS])


def test_a_cache_takes_quantised_rows():
    cache, rows = torch.zeros(2, 4, 32).char(), torch.randn(2, 1, 32).bfloat16()
    starts, step = torch.tensor([3, 1]).int(), torch.full((1, 1, 32), 0.125).bfloat16()
    got = torch_npu.npu_quant_scatter(
        cache.npu(), starts.npu(), rows.npu(), step.npu(), axis=-2, quant_axis=-1
    )
    cache[[0, 1], starts] = (8 * rows[:, 0].float()).round().char()
    assert torch.equal(got.cpu(), cache)


@pytest.mark.usefixtures("internal_formats")
def test_products_with_a_tiled_weight():
    x = torch.randint(-9, 9, (ROWS, WIDTH), dtype=torch.int8)
    weight = torch.randint(-9, 9, (3, WIDTH, WIDTH), dtype=torch.int8)
    scale, row_scale = torch.rand(3, WIDTH), torch.rand(ROWS) / 99
    want = torch.einsum("rw,rwv->rv", x.float(), weight[GROUPS].float())
    want *= scale[GROUPS] * row_scale[:, None]

    tiled = torch_npu.npu_format_cast(weight.npu(), 29)
    rest = (row_scale.npu(), ENDS.long().npu())
    got = torch_npu.npu_grouped_matmul_swiglu_quant_v2(x.npu(), [tiled], [scale.npu()], *rest)
    assert_quantised(*got, swiglu(want))
    got = torch_npu.npu_grouped_matmul_swiglu_quant(x.npu(), tiled, rest[1], scale.npu(), rest[0])
    assert_quantised(*got[:2], swiglu(want))

    first = torch_npu.npu_format_cast(weight[0].npu(), 29)
    got = torch_npu.npu_quant_matmul(
        x.npu(), first, scale[0].npu(), pertoken_scale=rest[0], output_dtype=torch.float16
    )
    assert_close(got.cpu()[:3], want[:3].half())


def test_routed_tokens_are_quantised():
    x, experts = torch.randn(ROWS, WIDTH), torch.randint(4, (ROWS, 2), dtype=torch.int32)
    smoothing = torch.randn(4, WIDTH)
    in_order, order = experts.flatten().sort(stable=True)
    want = x[order // 2] * smoothing[in_order]
    given = {"scale": smoothing.npu(), "expert_num": 4, "quant_mode": 1}
    got = torch_npu.npu_moe_init_routing_quant(x.npu(), experts.npu(), active_num=0, **given)
    assert_quantised(got[0], got[-1], want)
    got = torch_npu.npu_moe_init_routing_v2(
        x.npu(), experts.npu(), active_expert_range=[0, 4], expert_tokens_num_flag=True, **given
    )
    assert_quantised(got[0], got[-1], want)


@pytest.mark.parametrize("shape", [(5,), (2, 5)])
def test_one_scale_quantises_a_tensor_of_any_rank(shape):
    x = torch.linspace(-2, 4, 5).expand(shape).contiguous()
    found, expected = (torch.quantize_per_tensor(y, 0.01, 5, torch.quint8) for y in (x.npu(), x))
    assert torch.equal(found.int_repr().cpu(), expected.int_repr())
