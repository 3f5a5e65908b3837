import networkx as nx
import pytest
import torch
from torch import nn

from npuport.graph import TransformerExtractor, diff, fold


def block(width=4, activation=nn.ReLU):
    return nn.Sequential(nn.Linear(width, width), activation())


@pytest.mark.parametrize("options", [{}, {"decode": True}, {"backward": True}])
def test_a_folded_model_is_as_large_whatever_its_depth(llama, options):
    shallow, deep = (
        fold(TransformerExtractor.create(llama(layers), **options).extract_dag())
        for layers in (3, 6)
    )
    if not options.get("backward"):  # There the sums of gradients lie between the blocks.
        assert (deep.node_count, deep.edge_count) == (shallow.node_count, shallow.edge_count)
    assert deep.graph["repeats"] == {"model.layers.0": [f"model.layers.{i}" for i in range(6)]}
    assert nx.is_directed_acyclic_graph(deep)


def test_only_runs_of_equal_blocks_fold(trace, wires):
    model = nn.Sequential(block(), block(), block(activation=nn.Tanh), block())
    graph = trace(model, torch.ones(1, 4))
    folded = fold(graph)
    assert folded.graph["repeats"] == {"0": ["0", "1"]}
    assert folded.node_count == graph.node_count - 4
    assert nx.is_weakly_connected(folded)
    assert wires(fold(folded)) == wires(folded)


def test_blocks_that_differ_in_a_scalar_do_not_fold(trace):
    model = nn.Sequential(nn.LeakyReLU(0.1), nn.LeakyReLU(0.2))
    assert fold(trace(model, torch.ones(2))).graph["repeats"] == {}


def test_a_device_is_no_difference(trace, mlp):
    before = trace(mlp, torch.ones(1, 10))
    assert diff(before, trace(mlp.to("meta"), torch.ones(1, 10, device="meta"))) == []


def test_a_dropped_bias_is_named_in_its_module(trace, mlp):
    before = trace(mlp, torch.ones(1, 10))
    mlp[2].bias = None
    assert list(map(str, diff(before, trace(mlp, torch.ones(1, 10))))) == [
        "removed 2.bias in 2",
        "removed addmm in 2",
        "added mm in 2",
    ]


@pytest.mark.parametrize(
    ("port", "expected"),
    [
        (lambda x: (x.sin() - x.cos()) * 0.25, "changed mul: other 0.5 -> 0.25"),
        (lambda x: torch.rsub(x.sin(), x.cos()) * 0.5, "removed sub"),
        (
            lambda x: torch.sub(other=x.sin(), input=x.cos()) * 0.5,
            "changed sub: args[0] comes from another operator; args[1] comes from another operator",
        ),
        (lambda x: (x.sin() - x.cos()).half() * 0.5, "added _to_copy"),
    ],
)
def test_a_change_is_found(trace, port, expected):
    original = trace(lambda x: (x.sin() - x.cos()) * 0.5, torch.ones(2))
    assert str(diff(original, trace(port, torch.ones(2)))[0]) == expected


class Stack(nn.Module):
    def __init__(self, between):
        super().__init__()
        self.stem, self.head, self.between = nn.Linear(4, 4), nn.Linear(4, 4), between
        self.blocks = nn.ModuleList(nn.Sequential(block(), block()) for _ in range(3))

    def forward(self, x):
        x = self.stem(x)
        for each in self.blocks:
            x = self.between(each(x))
        return self.head(x)


@pytest.mark.parametrize("between", [lambda x: x, torch.tanh])
def test_the_gradient_flows_through_folded_blocks(trace, between):
    folded = fold(trace(Stack(between), torch.ones(2, 4), backward=True))

    def backward(module):
        nodes = (node for node in folded.iter_nodes() if node.operator.backward)
        return {node.id for node in nodes if node.operator.module == module}

    assert list(folded.graph["repeats"]) == ["blocks.0", "blocks.0.0"]
    reached = set().union(*(nx.descendants(folded, node) for node in backward("head")))
    assert reached > backward("stem") | backward("blocks.0.0.0") > set()
    assert nx.is_directed_acyclic_graph(folded)
