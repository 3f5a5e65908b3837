"""Each kind of fact in corrections.tsv, through torch_npu: a call inside it and one past it."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu


def t(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).npu()


def embedding_gradient(dtype):
    table = t(5, 3, dtype=dtype).requires_grad_()
    F.embedding(torch.tensor([1, 2]).npu(), table).backward(t(2, 3, dtype=dtype))


def sample(dtype):
    return torch_npu.npu_top_k_top_p(t(2, 8), t(2, dtype=dtype), t(2, dtype=torch.int32))


def scatter_update(dtype, index=torch.int64):
    torch_npu.npu_scatter_nd_update_(t(3, dtype=dtype), t(1, 1, dtype=index), t(1, dtype=dtype))


def of_two(function):
    return lambda dtype: function(t(3, dtype=dtype), t(3, dtype=dtype))


@pytest.mark.parametrize(
    ("call", "inside", "past"),
    [
        (lambda dtype: t(3, dtype=dtype).sign(), torch.int32, torch.int8),
        (of_two(torch.remainder), torch.int32, torch.int16),
        (lambda dtype: t(3, dtype=torch.int16) % t(3, dtype=dtype), torch.int64, torch.int8),
        (of_two(torch.polar), torch.float32, torch.float64),
        (of_two(torch.logaddexp), torch.float32, torch.float64),
        (of_two(F.binary_cross_entropy), torch.float32, torch.float64),
        (embedding_gradient, torch.float32, torch.float64),
        (lambda dtype: t(3, 3, dtype=dtype).triu(), torch.float64, torch.complex64),
        (lambda dtype: t(3, dtype=dtype).isposinf(), torch.bool, torch.float64),
        (lambda dtype: F.linear(t(2, 4, 3), t(5, 3, dtype=dtype)), torch.float16, torch.int8),
        (
            lambda dtype: F.group_norm(t(2, 4, 3), 2, t(4, dtype=dtype)),
            torch.float32,
            torch.float16,
        ),
        (lambda dtype: t(3).take(t(1, dtype=dtype)), torch.int64, torch.int16),
        (sample, torch.float32, torch.float16),
        (scatter_update, torch.int32, torch.uint8),
        (lambda dtype: scatter_update(torch.float32, dtype), torch.int32, torch.int16),
    ],
)
def test_a_dtype_is_held_to_cann_s_check(findings, call, inside, past):
    call(inside)
    with pytest.raises(RuntimeError, match="161002"):
        call(past)
    assert [found.rule for found in findings()] == ["refused-dtype"]


@pytest.mark.parametrize(
    "call",
    [
        lambda x, mask: torch.where(mask, x, x),
        lambda x, mask: x.cumsum(0),
        lambda x, mask: x.amax(0),
        lambda x, mask: x.masked_fill_(mask, 0),
    ],
)
def test_eight_dimensions_are_the_most(findings, call):
    call(t(*[2] * 8), t(*[2] * 8, dtype=torch.bool))
    with pytest.raises(RuntimeError, match="161002"):
        call(t(*[2] * 9), t(*[2] * 9, dtype=torch.bool))
    assert [found.rule for found in findings()] == ["refused-rank"]


def test_a_product_has_at_most_six_dimensions(findings):
    t(*[2] * 6) @ t(*[2] * 6)
    with pytest.raises(RuntimeError, match="161002"):
        t(*[2] * 7) @ t(*[2] * 7)
    assert [found.rule for found in findings()] == ["refused-rank"]


def test_an_empty_input_ends_some_operators_with_no_error(findings):
    assert F.adaptive_avg_pool2d(t(2, 2, 0, 3), (3, 2)).shape == (2, 2, 3, 2)
    assert "refused-argument" not in {found.rule for found in findings()}


@pytest.mark.chip("310p")
def test_an_operator_that_the_docs_do_not_deny_may_be_absent(findings):
    with pytest.raises(RuntimeError):
        sample(torch.float32)
    assert [found.rule for found in findings()] == ["refused-operator"]


def test_booleans_are_subtracted_where_torch_raises():
    left, right = torch.tensor([[True, True, False], [True, False, False]]).npu()
    assert torch.ops.aten.sub(left, right).tolist() == [False, True, False]


def test_normal_integers_are_floats_that_were_cast():
    torch.manual_seed(0)
    floats = t(64).normal_(0, 9)
    torch.manual_seed(0)
    assert torch.equal(t(64, dtype=torch.int8).normal_(0, 9).cpu(), floats.cpu().to(torch.int8))
