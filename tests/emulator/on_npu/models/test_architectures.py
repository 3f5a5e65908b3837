"""Shrunk architectures of transformers take a training step on `npu` as they do on the CPU."""

import copy

import pytest
import torch
import transformers
from torch.testing import assert_close

VOCABULARY, WIDTH, TOKENS = 96, 32, 12

# Each goes to the configs that have a field of that name.
SIZES = {
    "vocab_size": VOCABULARY,
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "dim", "embedding_size"], WIDTH),
    **dict.fromkeys(["word_embed_proj_dim", "pooler_hidden_size"], WIDTH),
    **dict.fromkeys(["intermediate_size", "ffn_dim", "d_ff", "hidden_dim"], 48),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "intermediate_size_mlp"], 48),
    **dict.fromkeys(["moe_intermediate_size", "shared_expert_intermediate_size"], 16),
    **dict.fromkeys(["num_hidden_layers", "num_layers", "n_layer", "n_layers"], 2),
    **dict.fromkeys(["encoder_layers", "decoder_layers", "num_decoder_layers"], 2),
    **dict.fromkeys(["num_attention_heads", "num_heads", "n_head", "n_heads"], 4),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 4),
    **dict.fromkeys(["num_experts", "num_local_experts", "n_routed_experts"], 4),
    **dict.fromkeys(["head_dim", "d_kv", "rotary_dim", "patch_size"], 8),
    **dict.fromkeys(["num_key_value_heads", "num_experts_per_tok", "eos_token_id"], 2),
    **dict.fromkeys(["pad_token_id", "decoder_start_token_id"], 0),
    "bos_token_id": 1,
    "image_size": 32,
    "max_position_embeddings": 64,
}
OWN_SIZES = {
    "convnext": {"hidden_sizes": [8, 16], "depths": [1, 1], "num_stages": 2},
    "deepseek_v3": {
        "num_key_value_heads": 4,
        "first_k_dense_replace": 1,
        "n_group": 2,
        "topk_group": 1,
        **dict.fromkeys(["q_lora_rank", "kv_lora_rank", "v_head_dim"], 16),
        **dict.fromkeys(["qk_rope_head_dim", "qk_nope_head_dim"], 8),
    },
    "resnet": {"hidden_sizes": [16, 32], "depths": [1, 1]},
    "swin": {"embed_dim": 8, "depths": [2, 1], "num_heads": [2, 2], "window_size": 2},
    "t5": {"decoder_start_token_id": 0},
}
ARCHITECTURES = {
    "CausalLM": """gpt2 gptj gpt_neox gpt_bigcode opt bloom falcon llama mistral mixtral qwen2 qwen3
        qwen2_moe qwen3_moe deepseek_v3 gemma gemma2 phi phi3 olmo2 cohere granite starcoder2
        stablelm glm4 mamba""",
    "MaskedLM": "bert roberta albert distilbert electra deberta-v2 modernbert mpnet",
    "Seq2SeqLM": "t5 bart pegasus",
    "ImageClassification": "vit dinov2 swin convnext resnet",
}


def shrunk(name):
    default = transformers.AutoConfig.for_model(name).to_dict()
    sizes = {key: size for key, size in SIZES.items() if key in default} | OWN_SIZES.get(name, {})
    # The devices draw differently, so nothing is dropped.
    rates = {key: 0.0 for key in default if "drop" in key and isinstance(default[key], float)}
    return transformers.AutoConfig.for_model(name, **sizes, **rates)


def batch(task):
    if task == "ImageClassification":
        return {"pixel_values": torch.randn(4, 3, 32, 32), "labels": torch.tensor([0, 1, 1, 0])}
    tokens = torch.randint(3, VOCABULARY, (2, TOKENS))
    mask = torch.arange(TOKENS) < torch.tensor([[TOKENS], [TOKENS - 3]])
    labels = tokens.masked_fill(~mask, -100)
    return {"input_ids": tokens, "attention_mask": mask.long(), "labels": labels}


def train(model, inputs, device):
    """The loss before and after a step, and the step's gradients."""
    model.to(device).train()
    inputs = {name: tensor.to(device) for name, tensor in inputs.items()}
    before = model(**inputs).loss
    before.backward()
    gradients = torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])
    torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9).step()
    return torch.stack([before, model(**inputs).loss]).detach().cpu(), gradients.cpu()


@pytest.mark.parametrize(
    ("task", "name"),
    [(task, name) for task, names in ARCHITECTURES.items() for name in names.split()],
)
def test_a_step_gives_the_loss_and_the_gradients_of_the_cpu(task, name):
    torch.manual_seed(0)
    model = getattr(transformers, f"AutoModelFor{task}").from_config(shrunk(name))
    inputs = batch(task)
    expected_losses, expected = train(copy.deepcopy(model), inputs, "cpu")
    losses, gradients = train(model, inputs, "npu")
    assert_close(losses, expected_losses, atol=1e-4, rtol=1e-4)
    assert losses[1] != losses[0]
    assert (gradients - expected).norm() < 2e-3 * expected.norm()
