"""Trains and samples with DiT's diffusion code, whose schedules are float64 arrays.

DiT's own model imports torchvision through timm, so a small one takes its place.
"""

import torch
from diffusion import create_diffusion
from torch import nn


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.time = nn.Embedding(1000, 16)
        self.inward = nn.Conv2d(4, 16, 3, padding=1)
        self.outward = nn.Conv2d(16, 8, 3, padding=1)

    def forward(self, x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        hidden = self.inward(x) + self.time(t)[:, :, None, None]
        out: torch.Tensor = self.outward(hidden.tanh())
        return out


model = Denoiser().cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
training = create_diffusion("")
for _ in range(3):
    images, times = torch.randn(4, 4, 8, 8).cuda(), torch.randint(1000, (4,), device="cuda")
    loss = training.training_losses(model, images, times)["loss"].mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())

sampling = create_diffusion("10")
for loop in (sampling.p_sample_loop, sampling.ddim_sample_loop):
    print(loop(model, (2, 4, 8, 8), device="cuda").cpu().numpy().std())
