import torch


def denoise(x, levels):
    for high, low in zip(levels[:-1], levels[1:]):
        gain = torch.expm1(low - high)
        x = x + gain * torch.tanh(x)
    return x
