import pytest
import torch
from torch import nn

from npuport.graph import NativeModuleExtractor


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


@pytest.fixture(scope="session")
def trace():
    """A function that gives the graph of one call of a module or a plain function."""

    def graph_of(model, *args, **options):
        module = model if isinstance(model, nn.Module) else Function(model)
        return NativeModuleExtractor.create(module, args, {}, **options).extract_dag()

    return graph_of


@pytest.fixture(scope="session")
def wires():
    """A function that gives a graph's edges as (source, slot, target), by their labels."""
    return lambda graph: [
        (
            edge.get_source_node().operator.label,
            edge.tensor.varname,
            edge.get_target_node().operator.label,
        )
        for edge in graph.iter_edges()
    ]


@pytest.fixture
def mlp():
    return nn.Sequential(nn.Linear(10, 20), nn.ReLU(), nn.Linear(20, 5))


@pytest.fixture(scope="session")
def llama():
    """A function that makes a shrunk Llama with so many layers."""
    from transformers import LlamaConfig, LlamaForCausalLM

    def build(layers):
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 48, "vocab_size": 64}
        config = LlamaConfig(num_hidden_layers=layers, num_attention_heads=2, **sizes)
        return LlamaForCausalLM(config).eval()

    return build
