"""Generates tokens with a shrunk gpt-fast model: flex attention over a static KV cache."""

import torch
from generate import default_device, device_sync, generate
from model import ModelArgs, Transformer

sizes = ModelArgs(block_size=128, vocab_size=96, n_layer=2, n_head=4, n_local_heads=2, dim=64)
model = Transformer(sizes).to(default_device, torch.bfloat16).eval()
prompt = torch.tensor([1, 17, 80, 5], dtype=torch.int, device=default_device)
tokens, _ = generate(model, prompt, 4, 2, interactive=False, draft_model=None, top_k=20)
device_sync(default_device)
print(tokens.tolist())
