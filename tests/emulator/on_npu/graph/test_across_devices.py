import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from transformers import LlamaConfig, LlamaForCausalLM

from npuport.graph import NativeModuleExtractor, TransformerExtractor, diff, from_json


class Net(nn.Module):
    def __init__(self, causal=True, swapped=False):
        super().__init__()
        self.causal, self.swapped = causal, swapped
        self.stem = nn.Sequential(nn.Conv2d(2, 2, 1), nn.BatchNorm2d(2), nn.Dropout())
        self.project, self.norm = nn.Linear(16, 16, bias=False), nn.LayerNorm(16)

    def forward(self, x):
        query, key = self.project(self.stem(x)), self.norm(x)
        if self.swapped:
            query, key = key, query
        x = F.scaled_dot_product_attention(query, key, key, is_causal=self.causal)
        return x.transpose(1, 2).reshape(4, 32) @ x.new_ones(32)


def graph_of(device, backward=False, **changes):
    model, x = Net(**changes).to(device), torch.ones(1, 2, 4, 16).to(device)
    graph = NativeModuleExtractor.create(model, (x,), backward=backward).extract_dag()
    return from_json(graph.format("json"))


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("device", ["npu", "meta"])
def test_a_model_does_not_differ_from_itself(device, backward):
    assert list(map(str, diff(graph_of("cpu", backward), graph_of(device, backward)))) == []


@pytest.mark.parametrize("options", [{}, {"decode": True}, {"backward": True}])
def test_nor_does_a_llama(options):
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=64, num_hidden_layers=2, **sizes)).eval()
    graphs = [
        TransformerExtractor.create(each, **options).extract_dag()
        for each in (model, copy.deepcopy(model).npu())
    ]
    assert list(map(str, diff(*graphs))) == []


@pytest.mark.parametrize(
    ("changes", "detail"),
    [
        ({"causal": False}, "is_causal True -> absent"),
        ({"swapped": True}, "args[0] comes from another operator"),
    ],
)
def test_a_change_is_found_across_devices(changes, detail):
    (found,) = diff(graph_of("cpu"), graph_of("npu", **changes))
    assert str(found).startswith(f"changed scaled_dot_product_attention: {detail}")
