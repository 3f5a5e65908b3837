"""The extractors on an NPU, used as the examples of their specification use them."""

import pickle

import networkx as nx
import torch
import transformers
from torch import nn

from npuport.graph import (
    NativeModuleExtractor,
    TransformerAutoExtractor,
    TransformerExtractor,
    diff,
    mark_support,
)

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def operators(graph):
    """The graph's operators, once it has been through DOT and pickle."""
    assert graph.format("dot").count(" -> ") >= graph.edge_count > 0
    assert nx.is_directed_acyclic_graph(graph)
    loaded = pickle.loads(pickle.dumps(graph))
    return [node.operator for node in loaded.iter_nodes() if not node.operator.is_boundary]


def test_a_small_module_has_the_graph_that_it_has_on_the_cpu():
    model = nn.Sequential(nn.Linear(10, 20), nn.ReLU(), nn.Linear(20, 5))
    on_cpu = NativeModuleExtractor.create(
        model, args=(torch.randn(1, 10),), kwargs={}
    ).extract_dag()
    extractor = NativeModuleExtractor.create(
        model.npu(), args=(torch.randn(1, 10).npu(),), kwargs={}
    )
    graph = extractor.extract_dag()
    assert [(op.op_name, op.outputs[0].device) for op in operators(graph)] == [
        ("addmm.default", "npu:0"),
        ("relu.default", "npu:0"),
        ("addmm.default", "npu:0"),
    ]
    assert diff(on_cpu, graph) == []


def test_backward_on_the_devices_thread_is_placed_at_its_forward():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh()).npu()
    graph = NativeModuleExtractor.create(
        model, (torch.ones(1, 4).npu(),), backward=True
    ).extract_dag()
    (tanh,) = (op for op in operators(graph) if op.base_name == "tanh_backward")
    assert (tanh.backward, tanh.module) == (True, "1")


def test_a_loaded_language_model(pretrained):
    tokenizer = pretrained(transformers.AutoTokenizer, SMOL)
    model = pretrained(transformers.AutoModelForCausalLM, SMOL).npu()
    graph = TransformerExtractor.create(model=model, tokenizer=tokenizer).extract_dag()
    gates = [op for op in operators(graph) if op.base_name == "silu"]
    assert [op.module for op in gates] == [f"model.layers.{i}.mlp.act_fn" for i in range(30)]
    assert {op.outputs[0].device for op in gates} == {"npu:0"}
    mark_support(graph)
    assert "refused" not in dict(graph.nodes(data="support")).values()


def test_a_language_model_by_name(pretrained):
    config = pretrained(transformers.AutoConfig, SMOL)
    graph = TransformerAutoExtractor.create(model_path=SMOL).extract_dag()
    assert operators(graph)[-1].outputs[0].shape[-1] == config.vocab_size


def test_a_mixture_of_experts_on_the_default_device():
    config = transformers.DeepseekV3Config(
        num_hidden_layers=3,
        first_k_dense_replace=1,
        vocab_size=64,
        hidden_size=32,
        intermediate_size=48,
        moe_intermediate_size=16,
        n_routed_experts=8,
        num_experts_per_tok=2,
        n_group=2,
        topk_group=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        q_lora_rank=16,
    )
    torch.set_default_device("npu")
    try:
        model = transformers.DeepseekV3ForCausalLM(config).eval()
        x = torch.randint(0, config.vocab_size, (1, 1)).npu()
        graph = NativeModuleExtractor.create(model, args=(x,), kwargs={}).extract_dag()
    finally:
        torch.set_default_device(None)
    routing = [op for op in operators(graph) if op.base_name == "topk"]
    assert {op.module.split(".")[2] for op in routing} == {"1", "2"}
    assert {op.outputs[0].device for op in routing} == {"npu:0"}
