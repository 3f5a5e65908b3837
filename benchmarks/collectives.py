"""A 64 MB all-reduce through HCCL on the emulator, beside plain Gloo's.

npuport run torchrun --standalone --nproc_per_node=2 benchmarks/collectives.py
"""

import statistics
import time

import torch
import torch.distributed as dist


def seconds(tensor: torch.Tensor) -> float:
    dist.all_reduce(torch.zeros(1))
    start = time.perf_counter()
    dist.all_reduce(tensor)
    torch.accelerator.synchronize()
    return time.perf_counter() - start


def main() -> None:
    dist.init_process_group("cpu:gloo,npu:hccl")
    torch.accelerator.set_device_index(dist.get_rank())
    tensors = [torch.zeros(16 << 20, device=device) for device in ("cpu", "npu")]
    rounds = [[seconds(tensor) for tensor in tensors] for _ in range(31)]
    gloo, hccl = (statistics.median(times[1:]) for times in zip(*rounds, strict=True))
    if dist.get_rank() == 0:
        print(f"Gloo {gloo * 1e3:.0f} ms, HCCL {hccl * 1e3:.0f} ms: {hccl / gloo:.2f}x")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
