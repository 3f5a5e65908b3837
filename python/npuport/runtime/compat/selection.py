"""Chooses the device."""

from __future__ import annotations

import importlib.util
import os

import torch


def _find_device() -> str:
    chosen = os.environ.get("NPU_COMPAT_DEVICE")
    if chosen and chosen not in ("npu", "cuda", "cpu"):
        raise ValueError(f"NPU_COMPAT_DEVICE must be npu, cuda or cpu, not {chosen!r}")
    # Counting devices starts no driver, so the program can still choose its devices, or fork.
    may_be_npu = chosen in (None, "", "npu") and importlib.util.find_spec("torch_npu")
    if may_be_npu and importlib.import_module("torch_npu").npu.device_count():
        return "npu"
    if chosen in (None, "", "cuda") and torch.cuda.device_count():
        return "cuda"
    if chosen in ("npu", "cuda"):
        raise RuntimeError(f"NPU_COMPAT_DEVICE is {chosen}, but torch finds no such device")
    return "cpu"


DEVICE = _find_device()
"""Where the program runs: "npu", "cuda" or "cpu"."""
ACCELERATOR = "npu" if DEVICE == "npu" else "cuda"
"""What to compare a device's type with. Unlike DEVICE, it never equals "cpu"."""
BACKEND = {"npu": "hccl", "cuda": "nccl", "cpu": "gloo"}[DEVICE]
VISIBLE_DEVICES = "ASCEND_RT_VISIBLE_DEVICES" if DEVICE == "npu" else "CUDA_VISIBLE_DEVICES"

_ON_NPU = DEVICE == "npu"


def is_available() -> bool:
    return DEVICE != "cpu" and bool(getattr(torch, DEVICE).is_available())


def get_error_text(text: str) -> str:
    """How this host words a part of CUDA's out-of-memory error."""
    if _ON_NPU:
        for cuda, npu in ("CUDA error:", "NPU"), ("cuda error:", "npu"), ("CUDA", "NPU"):
            text = text.replace(cuda, npu)
    return text.replace("cuda", ACCELERATOR)
