import torch


def phases(first, count):
    """Late in a long recording, so single precision is too coarse."""
    ticks = torch.arange(first, first + count, dtype=torch.float64, device="cuda")
    return (ticks[:, None] * 0.37).repeat_interleave(8, dim=1).cos().float()
