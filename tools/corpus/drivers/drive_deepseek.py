"""Generates with a shrunk DeepSeek-V3 in bfloat16: latent attention, experts, complex rotary."""

import sys

import torch

sys.path.insert(0, "inference")
from generate import generate
from model import ModelArgs, Transformer

torch.set_default_dtype(torch.bfloat16)
sizes = ModelArgs(
    max_batch_size=2,
    max_seq_len=32,
    vocab_size=128,
    dim=64,
    inter_dim=96,
    moe_inter_dim=32,
    n_layers=3,
    n_heads=2,
    n_routed_experts=8,
    n_activated_experts=2,
    n_expert_groups=2,
    q_lora_rank=32,
    kv_lora_rank=32,
    qk_nope_head_dim=16,
    qk_rope_head_dim=16,
    v_head_dim=16,
)
with torch.device("cuda"):
    model = Transformer(sizes)
for weight in model.parameters():
    if weight.dim() > 1:
        torch.nn.init.normal_(weight, std=0.1)
print(generate(model, [[5, 9, 33, 2], [7, 100, 4, 61, 18, 3]], 6, eos_id=-1))
