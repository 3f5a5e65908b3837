import inspect

import pytest
import torch
import torch_npu


def only(findings):
    (finding,) = findings()
    return finding.rule, finding.message


def test_a_rejection_tells_the_line_the_need_and_the_chips_that_allow_it(findings):
    table, rows = torch.ones(4, dtype=torch.complex64).npu(), torch.tensor([0]).npu()
    with pytest.raises(RuntimeError) as raised:
        table[rows]
    line = inspect.currentframe().f_lineno - 1
    (finding,) = findings()
    assert (finding.rule, finding.file, finding.line) == ("refused-dtype", __file__, line)
    assert finding.message.startswith("aclnnIndex on a2 needs self to be float32, float16, ")
    assert "and it is complex64. That is allowed on 950." in finding.message
    assert finding.message in str(raised.value)


def test_a_rejected_call_writes_nothing():
    x = torch.ones(2, dtype=torch.float64).npu()
    with pytest.raises(RuntimeError, match="161002"):
        x.expm1_()
    assert x.cpu().tolist() == [1, 1]


def test_every_tensor_of_a_list_is_checked(findings):
    parts = [torch.ones(2).npu(), torch.ones(2, dtype=torch.complex128).npu()]
    with pytest.raises(RuntimeError, match="aclnnCat failed"):
        torch.cat(parts)
    assert "it is complex128" in only(findings)[1]


def test_a_dtype_that_is_promoted_to_an_allowed_one_passes():
    small = torch.tensor([5, 7], dtype=torch.int16).npu()
    with pytest.raises(RuntimeError, match="161002"):
        torch.fmod(small, small)
    assert torch.fmod(small, 2.5).tolist() == [0, 2]
    assert torch.fmod(small, torch.tensor([2, 4]).npu()).tolist() == [1, 3]


@pytest.mark.parametrize(("width", "need"), [(1026, "at most 1024"), (7, "a multiple of 2")])
def test_a_last_axis_has_its_bounds(findings, width, need):
    with pytest.raises(RuntimeError):
        torch_npu.npu_gelu_mul(torch.ones(2, width).npu())
    rule, message = only(findings)
    assert rule == "refused-shape"
    assert f"to be {need}, and its shape is (2, {width})" in message


def attend(shape, layout, heads, **options):
    x = torch.ones(shape).half().npu()
    return torch_npu.npu_fusion_attention(x, x, x, heads, layout, **options)[0]


@pytest.mark.parametrize(
    ("layout", "largest", "beyond"),
    [("BNSD", (1, 2, 3, 768), (1, 2, 3, 776)), ("SBH", (3, 1, 1536), (3, 1, 1552))],
)
def test_an_attention_head_has_a_largest_size(findings, layout, largest, beyond):
    assert attend(largest, layout, 2).shape == largest
    with pytest.raises(RuntimeError, match="561103"):
        attend(beyond, layout, 2)
    assert "D to be at most 768, and it is 776" in only(findings)[1]


@pytest.mark.parametrize("shape", [(2, 4, 3, 3), (2, 1, 3, 3), (1, 1, 3, 3), (3, 3)])
def test_the_four_shapes_of_a_whole_mask_pass(shape):
    mask = torch.zeros(shape, dtype=torch.bool).npu()
    assert attend((2, 3, 4, 16), "BSND", 4, atten_mask=mask).eq(1).all()


def test_a_causal_mode_takes_only_the_fixed_triangle(findings):
    def triangle(size):
        return torch.ones(size, size, dtype=torch.bool).triu(1).npu()

    assert attend((1, 2, 8, 16), "BNSD", 2, atten_mask=triangle(2048), sparse_mode=3).eq(1).all()
    with pytest.raises(RuntimeError, match="561103"):
        attend((1, 2, 8, 16), "BNSD", 2, atten_mask=triangle(8), sparse_mode=3)
    assert "(2048, 2048) with sparse_mode=3, and it is (8, 8)" in only(findings)[1]


@pytest.mark.chip("310p")
def test_an_operator_that_the_chip_lacks_is_rejected(findings):
    with pytest.raises(RuntimeError):
        attend((1, 2, 8, 16), "BNSD", 2)
    rule, message = only(findings)
    assert rule == "refused-operator"
    assert "on 310p does not exist. That is allowed on a2, a3 and 950." in message
