"""Trains a tiny U-Net of diffusers on one batch, and samples from it."""

import json
from pathlib import Path

import diffusers
import numpy as np
import torch

torch.manual_seed(0)
blocks = {"down_block_types": ["DownBlock2D", "AttnDownBlock2D"]}
blocks |= {"up_block_types": ["AttnUpBlock2D", "UpBlock2D"]}
unet = diffusers.UNet2DModel(8, block_out_channels=[32, 32], layers_per_block=1, **blocks).npu()
scheduler = diffusers.DDPMScheduler()
optimizer = torch.optim.AdamW(unet.parameters(), lr=1e-3)
images, noise = torch.randn(2, 4, 3, 8, 8).npu()
times = torch.randint(1000, (4,)).npu()

log = []
for _ in range(4):
    loss = (unet(scheduler.add_noise(images, noise, times), times).sample - noise).square().mean()
    optimizer.zero_grad()
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(unet.parameters(), 1.0)
    optimizer.step()
    log.append({"loss": loss.item(), "grad_norm": norm.item()})

Path("out").mkdir()
Path("out/trainer_state.json").write_text(json.dumps({"log_history": log}))
sample = diffusers.DDPMPipeline(unet, scheduler)(num_inference_steps=2, output_type="np").images
assert np.isfinite(sample).all()
