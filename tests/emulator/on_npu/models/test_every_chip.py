"""A residual CNN and a small Llama take a training step on each chip, with its own defaults."""

import copy

import pytest
import torch
import transformers

from npuport.chips import all_chips

pytestmark = pytest.mark.usefixtures("default_compile_mode")
every_chip = pytest.mark.parametrize(
    "chip", [pytest.param(chip.name, marks=pytest.mark.chip(chip.name)) for chip in all_chips()]
)


def step(model, inputs, device):
    model.to(device).train()
    inputs = {name: tensor.to(device) for name, tensor in inputs.items()}
    before = model(**inputs).loss
    before.backward()
    gradients = torch.cat([p.grad.cpu().flatten() for p in model.parameters()])
    torch.optim.AdamW(model.parameters(), lr=1e-3).step()
    return before.item(), model(**inputs).loss.item(), gradients


def assert_step_agrees(model, inputs):
    """To the precision of float16, in which the older chips multiply."""
    *wanted_losses, wanted = step(copy.deepcopy(model), inputs, "cpu")
    *losses, gradients = step(model, inputs, "npu")
    assert losses == pytest.approx(wanted_losses, rel=0.01)
    assert losses[1] < losses[0]
    assert (gradients - wanted).norm() < 0.05 * wanted.norm()


@every_chip
def test_a_resnet_takes_a_step(chip):
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16], depths=[2, 2], layer_type="basic"
    )
    inputs = {"pixel_values": torch.randn(4, 3, 32, 32), "labels": torch.tensor([0, 1, 1, 0])}
    model = transformers.ResNetForImageClassification(config).half().float()
    # Both sides get rounded operands, or a ReLU near zero would open on one side alone.
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_pre_hook(lambda _, given: given[0].half().float())
    assert_step_agrees(model, inputs)


@every_chip
def test_a_llama_takes_a_step(chip):
    config = transformers.LlamaConfig(
        vocab_size=64,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=1,
        num_attention_heads=2,
        attn_implementation="eager",
    )
    tokens = torch.randint(64, (2, 12))
    assert_step_agrees(
        transformers.LlamaForCausalLM(config), {"input_ids": tokens, "labels": tokens}
    )
