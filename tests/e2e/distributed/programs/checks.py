"""What the programs share. Each check's outcome is "ok", or the text of what it raised."""

import json
import traceback
from pathlib import Path

import torch
import torch.distributed as dist


def join(backend="hccl"):
    dist.init_process_group(backend)
    torch.npu.set_device(dist.get_rank() % torch.npu.device_count())
    return dist.get_rank(), dist.get_world_size()


def check(function):
    """Run the function now, and record its outcome."""
    rank = dist.get_rank()
    try:
        outcome = function() or "ok"
    except Exception:
        outcome = traceback.format_exc()
    with Path(f"rank{rank}.jsonl").open("a") as file:
        print(json.dumps([function.__name__, outcome]), file=file)
