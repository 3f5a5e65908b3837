import numpy as np
import torch


def rotations():
    angles = torch.outer(torch.arange(16.0), torch.linspace(0.1, 0.9, 4))
    return torch.polar(torch.ones_like(angles), angles)


def noise_levels():
    return torch.from_numpy(np.linspace(2.0, 0.1, 5))
