import json

import pytest
import torch
import torch.nn.functional as F

from npuport.engine import load_library

X, ROW, HEADS = (2, 3, 32), (32,), (2, 3, 4, 16)
CASES = {
    "AddOperation": ({"scale": 2}, [X, ROW], lambda a, b: 2 * a + b),
    "LinearOperation": ({}, [X, (5, 32), (5,)], F.linear),
    "NormOperation": (
        {"layerNormEps": 0.1},
        [X, ROW, ROW],
        lambda x, w, b: F.layer_norm(x, ROW, w, b, 0.1),
    ),
    "RmsNormOperation": ({"rmsNormEps": 0.1}, [X, ROW], lambda x, w: F.rms_norm(x, ROW, w, 0.1)),
    "RopeOperation": (
        {},
        [HEADS, (2, 3, 1, 16), (2, 3, 1, 16)],
        lambda x, cos, sin: x * cos + torch.cat([-x[..., 8:], x[..., :8]], -1) * sin,
    ),
    "SwigluOperation": ({}, [X, X], lambda gate, up: F.silu(gate) * up),
}


def operation(name):
    load_library()
    return torch.classes.OperationTorch.OperationTorch(name)


@pytest.mark.parametrize("device", ["cpu", "npu"])
@pytest.mark.parametrize("name", CASES)
def test_an_operation_gives_what_torch_does_by_each_method(name, device):
    parameters, shapes, reference = CASES[name]
    inputs = [torch.randn(shape) for shape in shapes]
    wanted, text = reference(*inputs), json.dumps(parameters)
    inputs = [tensor.to(device) for tensor in inputs]
    outputs = [torch.zeros_like(wanted, device=device) for _ in range(2)]

    subject = operation(name)
    subject.execute_out_with_param(inputs, outputs[:1], text)
    outputs += subject.execute_with_param(inputs, text)
    subject.set_param(text)
    subject.execute_out(inputs, outputs[1:2])
    outputs += subject.execute(inputs)
    torch.testing.assert_close([output.cpu() for output in outputs], [wanted] * 4)


@pytest.mark.parametrize("device", ["cpu", "npu"])
def test_attention_hides_what_the_mask_marks(device):
    q, k, v = torch.randn(2, 4, 3, 16), torch.randn(2, 2, 5, 16), torch.randn(2, 2, 5, 16)
    hidden = (torch.rand(2, 1, 3, 5) < 0.5) & (torch.arange(5) > 0)
    [got] = operation("SelfAttentionOperation").execute([t.to(device) for t in (q, k, v, hidden)])
    wanted = F.scaled_dot_product_attention(q, k, v, ~hidden, enable_gqa=True)
    torch.testing.assert_close(got.cpu(), wanted)


def test_errors_carry_the_name_that_was_set():
    subject = operation("SwigluOperation")
    subject.set_name("mlp")
    with pytest.raises(RuntimeError, match=r"mlp: output 0 must have the shape \[1, 1, 4\]"):
        subject.execute_out([torch.ones(1, 1, 4)] * 2, [torch.ones(4)])
