"""Faults that users have reported from real cards. docs/limits.md links each report."""

import numpy as np
import pytest
import torch
import torch_npu


def on(*chips):
    return pytest.mark.parametrize(
        "chip", [pytest.param(chip, marks=pytest.mark.chip(chip)) for chip in chips]
    )


def rejected(operator, code=161002, text="EZ1001"):
    return pytest.raises(
        RuntimeError, match=rf"(?s){operator} failed, error code is {code}.*{text}"
    )


def test_repeat_interleave_takes_no_float64():
    angles = torch.arange(8, dtype=torch.float64, device="npu").view(2, 4)
    with rejected("aclnnRepeatInterleaveIntWithDim"):
        angles.repeat_interleave(2, dim=1)
    assert angles.float().repeat_interleave(2, dim=1)[0].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_expm1_takes_no_float64_from_numpy():
    sigmas = torch.from_numpy(np.linspace(0, 1, 5))
    with rejected("aclnnExpm1"):
        sigmas.npu().expm1()
    torch.testing.assert_close(sigmas.float().npu().expm1().cpu(), sigmas.float().expm1())


def test_a_cast_to_float64_gives_float32():
    assert torch.ones(2, device="npu").double().dtype == torch.float32


ROTATIONS = torch.polar(torch.ones(8, 4), torch.arange(32.0).view(8, 4))


def test_a_complex_table_cannot_be_indexed_on_a2():
    table, rows = ROTATIONS.npu(), torch.tensor([0, 2]).npu()
    with rejected("aclnnIndex"):
        table[rows]
    assert torch.equal(torch.view_as_real(table)[rows].cpu(), torch.view_as_real(ROTATIONS[[0, 2]]))


@pytest.mark.chip("950")
def test_a_complex_table_can_be_indexed_on_950():
    assert torch.equal(ROTATIONS.npu()[torch.tensor([0, 2]).npu()].cpu(), ROTATIONS[[0, 2]])


def test_complex128_arithmetic_runs():
    z = ROTATIONS.to(torch.complex128)
    torch.testing.assert_close((z.npu() * z.npu()).cpu(), z * z)


@on("910a", "310p")
def test_the_old_chips_have_no_bfloat16(chip):
    ones = torch.ones(2, device="npu")
    with pytest.raises(RuntimeError, match=r"(?s)161002.*(Cast|Copy) on .* bfloat16"):
        ones.to(torch.bfloat16)
    assert ones.half().cpu().tolist() == [1, 1]


def test_a2_has_bfloat16():
    result = torch.ones(2, device="npu").to(torch.bfloat16).cpu()
    assert (result.dtype, result.tolist()) == (torch.bfloat16, [1, 1])


WEIGHTS = torch.tensor([0.5, -3.0]).to(torch.float8_e4m3fn)


def test_a2_has_no_float8():
    weights = WEIGHTS.npu()
    with pytest.raises(RuntimeError, match="aclnnInplaceCopy failed"):
        weights.float()


@pytest.mark.chip("950")
def test_950_has_float8():
    assert WEIGHTS.npu().float().tolist() == [0.5, -3.0]


def test_a_copy_takes_at_most_eight_dimensions():
    nine = torch.arange(512.0).view([2] * 9)
    swapped = nine.npu().transpose(0, 8)
    with rejected("aclnnInplaceCopy"):
        swapped.contiguous()
    eight = nine[0]
    assert torch.equal(eight.npu().transpose(0, 7).contiguous().cpu(), eight.transpose(0, 7))


def test_an_attention_mask_is_not_broadcast_over_queries():
    q = torch.randn(2, 4, 16, 64, generator=torch.Generator().manual_seed(0)).half()
    hidden = (torch.arange(16) >= 12).expand(2, 1, 1, 16)

    def attend(mask):
        x = q.npu()
        return torch_npu.npu_fusion_attention(
            x, x, x, 4, "BNSD", atten_mask=mask.npu(), scale=0.125
        )

    with rejected(r"aclnnFlashAttentionScore\w*", 561103, "EZ9999"):
        attend(hidden.contiguous())
    result = attend(hidden.expand(2, 1, 16, 16).contiguous())[0]
    expected = torch.nn.functional.scaled_dot_product_attention(q, q, q, ~hidden)
    torch.testing.assert_close(result.cpu(), expected, atol=5e-3, rtol=5e-3)


def test_layer_norm_takes_no_float32_input_with_bfloat16_weights():
    norm, x = torch.nn.LayerNorm(8).bfloat16().npu(), torch.randn(2, 8).npu()
    with rejected("aclnnLayerNorm"):
        norm(x)
    assert norm(x.bfloat16()).dtype == torch.bfloat16
    assert norm.float()(x.bfloat16()).dtype == torch.bfloat16


@pytest.mark.parametrize(("device", "dtype"), [("cuda", torch.float16), ("npu", torch.float32)])
def test_a_float32_guard_holds_only_for_its_own_device_type(device, dtype):
    class Guarded(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type=device, cast_inputs=torch.float32)
        def forward(context, x):
            return x + x

    with torch.autocast("npu"):
        assert Guarded.apply(torch.ones(2).half().npu()).dtype == dtype


@pytest.mark.chip("310p")
def test_plain_attention_fails_under_jit_compile(findings, default_compile_mode, internal_formats):
    x = torch.randn(2, 4, 12, 16).half().npu()
    with pytest.raises(RuntimeError, match="can not cast format when output is input"):
        torch.nn.functional.scaled_dot_product_attention(x, x, x)
    assert "refused-argument" in {found.rule for found in findings()}
