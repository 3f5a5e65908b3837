import gc
import pickle
import weakref

import networkx as nx
import pytest
import torch
from torch import nn

from npuport.graph import NativeModuleExtractor, TransformerAutoExtractor, TransformerExtractor


def operators(graph):
    return [node.operator for node in graph.iter_nodes() if not node.operator.is_boundary]


def names(graph):
    return [operator.op_name for operator in operators(graph)]


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_the_operators_are_the_same_in_every_mode(trace, mlp, mode, device):
    mlp.to(device)
    with mode():
        graph = trace(mlp, torch.randn(1, 10, device=device))
    assert names(graph) == ["addmm.default", "relu.default", "addmm.default"]


def test_parallel_edges_are_kept(trace, wires):
    graph = trace(lambda x: torch.mul(*x.sin().chunk(2)), torch.ones(4))
    assert wires(graph)[1:3] == [("sin", "args[0]", "mul"), ("sin", "args[1]", "mul")]
    assert (graph.edge_count, graph.number_of_edges()) == (4, 3)


def test_a_write_through_a_view_reaches_its_readers_and_no_others(trace, wires):
    def step(cache, value):
        cache[0] = value.exp()
        return cache.sum(), cache[1].cos(), cache[0].sin()

    sources = {}
    for source, _, target in wires(trace(step, torch.zeros(2, 3), torch.ones(3))):
        sources.setdefault(target, []).append(source)
    assert sources["copy_"] == ["exp"]
    assert sources["sum"] == ["args[0]", "copy_"]
    assert sources["cos"] == ["args[0]"]
    assert sources["sin"] == ["copy_"]


def test_a_tensor_passed_twice_has_two_edges_and_one_id(trace):
    graph = trace(lambda x: (y := x.sin()) * y, torch.ones(2))
    sin, mul = operators(graph)
    assert [tensor.id for tensor in mul.inputs] == [sin.outputs[0].id] * 2
    assert len(graph.get_node(2).get_incoming_edges()) == 2


def test_casts_and_copies_are_kept(trace):
    graph = trace(lambda x: x.sin().half().cos().clone().to("meta"), torch.ones(2))
    assert [op.base_name for op in operators(graph)] == [
        "sin",
        "_to_copy",
        "cos",
        "clone",
        "_to_copy",
    ]
    assert [edge.tensor.dtype for edge in graph.iter_edges()][1:3] == [torch.float32, torch.float16]
    assert operators(graph)[1].scalars["dtype"] == "torch.float16"
    assert operators(graph)[-1].outputs[0].device == "meta"


def test_the_casts_of_autocast_are_kept(trace):
    with torch.autocast("cpu", torch.bfloat16):
        graph = trace(torch.mm, torch.ones(2, 2), torch.ones(2, 2))
    assert names(graph) == ["_to_copy.default", "_to_copy.default", "mm.default"]
    assert operators(graph)[-1].inputs[0].dtype == torch.bfloat16


def test_inputs_parameters_outputs_and_modules_are_named(trace, wires, mlp):
    graph = trace(mlp, torch.randn(1, 10))
    assert wires(graph)[:3] == [
        ("0.bias", "args[0]", "addmm"),
        ("args[0]", "args[1]", "addmm"),
        ("0.weight", "args[2]", "addmm"),
    ]
    assert wires(graph)[-1] == ("addmm", "output", "output")
    assert [(op.namespace, op.module) for op in operators(graph)] == [("aten", i) for i in "012"]
    assert operators(graph)[0].inputs[2].stride == (1, 10)


def test_scalars_are_kept_unless_they_are_the_default(trace):
    graph = trace(lambda x: torch.add(x + 2, x, alpha=0.5).sum((0,), True), torch.ones(2))
    assert [op.scalars for op in operators(graph)] == [
        {"other": 2},
        {"alpha": 0.5},
        {"dim": [0], "keepdim": True},
    ]


def test_copies_and_subgraphs_keep_their_nodes(trace, mlp):
    graph = trace(mlp, torch.randn(1, 10))
    first, relu, last = (n.id for n in graph.iter_nodes() if not n.operator.is_boundary)
    part = graph.subgraph([first, relu])
    for each in (part, part.copy(), pickle.loads(pickle.dumps(part.copy()))):
        assert (each.node_count, each.edge_count) == (2, 1)
        assert each.get_node(relu).get_successors() == []
        (edge,) = each.iter_edges()
        assert each.get_edge(edge.id).get_source_node().id == first

    other = graph.copy()
    other.remove_node(relu)
    assert other.edge_count == graph.edge_count - 2
    assert [node.id for node in graph.get_node(relu).get_successors()] == [last]


def test_frames_in_torch_are_kept_and_ours_are_not(trace, mlp):
    first = operators(trace(mlp, torch.randn(1, 10)))[0]
    modules = [frame["module"] for frame in first.traceback]
    assert modules == ["torch.nn.modules.container", "torch.nn.modules.linear"]
    assert "F.linear" in first.traceback[-1]["code_context"]


def test_a_freed_tensor_is_not_kept_and_its_address_invents_no_edge(trace):
    outside = [torch.ones(1).numpy() for _ in range(50)]
    freed = []

    def program(x):
        for array in outside:
            freed.append(weakref.ref(x.sin().untyped_storage()))
            torch.from_numpy(array).cos()
        gc.collect()
        assert all(storage() is None for storage in freed)

    nodes = [n for n in trace(program, torch.ones(1)).iter_nodes() if n.operator.label == "cos"]
    assert [n.get_predecessors()[0].operator.op_name for n in nodes] == ["constant"] * 50


def test_removing_a_node_looks_at_its_own_edges_alone(trace, mlp, monkeypatch):
    graph = trace(mlp, torch.randn(1, 10))
    edge = graph.get_edge(1)
    monkeypatch.delattr(nx.DiGraph, "edges")
    monkeypatch.delattr(nx.Graph, "edges")
    graph.remove_node(edge.target_node_id)
    assert graph.get_edge(1) is None
    assert edge.get_source_node() is None
    with pytest.raises(ValueError, match="no node"):
        graph.remove_node(edge.target_node_id)


def test_batch_norm_writes_its_statistics(trace):
    (norm,) = (
        op for op in operators(trace(nn.BatchNorm1d(2), torch.randn(3, 2))) if "norm" in op.op_name
    )
    assert [tensor.varname for tensor in norm.outputs][-2:] == ["args[3]", "args[4]"]


def test_a_model_that_raises_leaves_nothing_behind(trace, mlp):
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        trace(mlp, torch.randn(1, 3))
    torch.ones(1).sin()
    assert len(names(trace(mlp, torch.randn(1, 10)))) == 3


def test_a_trace_inside_a_trace_is_rejected(trace):
    with pytest.raises(RuntimeError, match="another graph"):
        trace(lambda x: trace(torch.sin, x), torch.ones(1))


def test_a_tensor_for_args_is_rejected(mlp):
    with pytest.raises(TypeError, match="args must be a tuple"):
        NativeModuleExtractor.create(mlp, torch.ones(1, 10), {})


def test_backward_is_placed_at_its_forward(trace, wires, mlp):
    graph = trace(mlp, torch.randn(1, 10), backward=True)
    (relu,) = (op for op in operators(graph) if op.base_name == "threshold_backward")
    assert (relu.backward, relu.module) == (True, "1")
    assert relu.traceback == operators(graph)[1].traceback
    assert ("relu", "args[1]", "threshold_backward") in wires(graph)
    assert ("mm", "0.weight.grad", "0.weight.grad") in wires(graph)
    assert all(parameter.grad is None for parameter in mlp.parameters())


def test_a_decode_step_reads_and_extends_the_cache(wires, llama):
    graph = TransformerExtractor.create(llama(2), decode=True).extract_dag()
    assert ("kwargs['cache'].layers[1].keys", "args[0][0]", "cat") in wires(graph)
    outputs = {n.operator.label: n.operator for n in graph.iter_nodes()}
    assert outputs["output['cache'].layers[1].keys"].inputs[0].shape == (1, 2, 9, 16)


@pytest.mark.parametrize("options", [{}, {"decode": True}, {"backward": True}])
def test_a_config_alone_is_traced_on_meta(llama, tmp_path, options):
    llama(2).config.save_pretrained(tmp_path)
    graph = TransformerAutoExtractor.create(str(tmp_path), device="meta", **options).extract_dag()
    (head, *_) = (op for op in operators(graph) if op.module == "lm_head")
    assert (head.outputs[0].device, head.outputs[0].shape[-1]) == ("meta", 64)
