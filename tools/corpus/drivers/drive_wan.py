"""Denoises with a shrunk Wan2.1 transformer: flash-attn, and rotary tables in float64."""

import importlib
import importlib.util
import sys

import torch

# These packages import the whole pipeline, and torchvision with it. The model needs neither.
for package in ("wan", "wan.modules"):
    spec = importlib.util.find_spec(package)
    assert spec
    sys.modules[package] = importlib.util.module_from_spec(spec)

sizes = {"dim": 96, "ffn_dim": 128, "freq_dim": 32, "text_dim": 24, "text_len": 8}
model = importlib.import_module("wan.modules.model").WanModel(num_heads=2, num_layers=2, **sizes)
torch.nn.init.normal_(model.head.head.weight, std=0.1)  # it starts as zeros
model.cuda().eval()

videos = [torch.randn(16, 2, 8, 8, device="cuda"), torch.randn(16, 3, 4, 8, device="cuda")]
prompts = [torch.randn(5, 24, device="cuda"), torch.randn(8, 24, device="cuda")]
with torch.no_grad(), torch.autocast("cuda", dtype=torch.bfloat16):
    for time in (900, 500, 100):
        noise = model(videos, torch.tensor([time, time], device="cuda"), prompts, seq_len=32)
        videos = [video - 0.3 * guess for video, guess in zip(videos, noise, strict=True)]
print([video.std().item() for video in videos])
