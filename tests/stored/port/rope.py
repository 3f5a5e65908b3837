import torch


def rotate(x, table, positions):
    turns = table[positions]
    return x * torch.view_as_real(turns).flatten(1)
