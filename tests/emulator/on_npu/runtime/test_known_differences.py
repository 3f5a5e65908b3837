"""Where torch_npu gives another result than torch, the run says so, and only there."""

import pytest
import torch
import torch.nn.functional as F


def npu(*shape):
    return torch.rand(shape).npu()


def batch_norm(training):
    return torch.native_batch_norm(npu(2, 3), None, None, npu(3), npu(3), training, 0.1, 1e-5)


def cross_entropy(target):
    return F.binary_cross_entropy_with_logits(npu(4).requires_grad_(), target)


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.max_pool1d(npu(1, 2, 4), 2, return_indices=True),
        lambda: F.max_pool2d(npu(1, 2, 4, 4), 2, return_indices=True),
        lambda: F.max_pool3d(npu(1, 2, 4, 4, 4), 2, return_indices=True),
        lambda: F.adaptive_max_pool3d(npu(1, 2, 4, 4, 4), 2, return_indices=True),
        lambda: cross_entropy(npu(4).requires_grad_()),
        lambda: torch.native_dropout(npu(8), 0.5, True),
        lambda: torch.ops.aten.native_dropout_backward(npu(8), npu(8) > 0.5, 1.0),
        lambda: batch_norm(training=False),
        lambda: torch.native_layer_norm(npu(0, 3), [3], None, None, 1e-5),
        lambda: torch.bmm(npu(1, 2, 3), npu(4, 3, 2)),
    ],
)
def test_another_result_is_found_in_the_calling_file(findings, call):
    call()
    assert [(found.rule, found.file) for found in findings()] == [("other-result", __file__)]


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.max_pool1d(npu(1, 2, 4).requires_grad_(), 2),
        lambda: F.max_pool2d(npu(1, 2, 4, 4).requires_grad_(), 2).sum().backward(),
        lambda: F.max_pool3d(npu(1, 2, 4, 4, 4), 2),
        lambda: F.adaptive_max_pool3d(npu(1, 2, 4, 4, 4), 2),
        lambda: F.max_pool2d(torch.rand(1, 2, 4, 4), 2, return_indices=True),
        lambda: cross_entropy(npu(4)).backward(),
        lambda: F.dropout(npu(8).requires_grad_()).sum().backward(),
        lambda: batch_norm(training=True),
        lambda: F.batch_norm(npu(2, 3), npu(3), npu(3)),
        lambda: F.layer_norm(npu(0, 3), [3]),
        lambda: torch.native_layer_norm(npu(2, 3), [3], None, None, 1e-5),
        lambda: F.gelu(npu(4), approximate="tanh"),
        lambda: npu(4).div_(2),
        lambda: npu(4).int() / 2,
        lambda: npu(4).int().div_(2, rounding_mode="trunc"),
        lambda: torch.bmm(npu(4, 2, 3), npu(4, 3, 2)),
        lambda: npu(1, 2, 3) @ npu(4, 3, 2),
        lambda: torch.native_dropout(npu(8).requires_grad_(), 0, True)[0].sum().backward(),
    ],
)
def test_a_call_that_agrees_is_no_finding(findings, call):
    call()
    assert findings() == []


def test_a_strided_output_that_the_fall_back_mishandles_is_found(findings):
    torch.narrow_copy(npu(3, 4), 1, 1, 2, out=npu(3, 2))
    assert {found.rule for found in findings()} == {"cpu-fallback"}
    torch.narrow_copy(npu(3, 4), 1, 1, 2, out=npu(2, 3).t())
    assert {found.rule for found in findings()} == {"cpu-fallback", "other-result"}


@pytest.mark.parametrize("method", ["div_", "divide_", "true_divide_", "__itruediv__"])
def test_an_integer_division_in_place_truncates_and_is_found(findings, method):
    counts = torch.tensor([7, -7])
    with pytest.raises(RuntimeError, match="can't be cast"):
        getattr(counts, method)(2)
    assert getattr(counts.npu(), method)(2).tolist() == [3, -3]
    assert [(found.rule, found.file) for found in findings()] == [("other-result", __file__)]


def test_a_call_that_raises_as_in_torch_is_no_other_result(findings):
    counts = torch.tensor([7, -7]).npu()
    with pytest.raises(RuntimeError):
        counts.div_(counts.clone())
    with pytest.raises(RuntimeError):
        torch.bmm(npu(2, 2, 3), npu(4, 3, 2))
    assert "other-result" not in {found.rule for found in findings()}


def test_an_exact_gelu_gives_the_tanh_form_and_is_found(findings):
    host = torch.linspace(-4, 4, 801, requires_grad=True)
    x = host.detach().npu().requires_grad_()
    wanted, got = F.gelu(host, approximate="tanh"), F.gelu(x)
    (wanted.sum() + got.sum().cpu()).backward()
    torch.testing.assert_close([got, x.grad], [wanted, host.grad], check_device=False)
    assert [found.rule for found in findings()] == ["gelu-form"]


@pytest.mark.chip("950")
def test_a_form_of_gelu_that_is_honoured_is_no_finding(findings):
    x = npu(64)
    assert not torch.equal(F.gelu(x, approximate="tanh"), F.gelu(x))
    assert findings() == []


@pytest.mark.parametrize(
    ("chip", "rounds"),
    [
        pytest.param(chip, chip != "a2", marks=pytest.mark.chip(chip))
        for chip in ("a2", "310p", "910a")
    ],
)
def test_the_older_chips_multiply_in_float16(findings, default_compile_mode, chip, rounds):
    x = torch.full((1, 1, 1, 1), 1 + 2**-13).npu()
    assert [(x @ x).item() == 1, F.conv2d(x, x).item() == 1] == [rounds, rounds]
    assert {found.rule for found in findings()} == ({"float16-product"} if rounds else set())
