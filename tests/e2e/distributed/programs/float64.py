from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from checks import check


def main(rank, store):
    dist.init_process_group("hccl", init_method=store, rank=rank, world_size=2)
    torch.npu.set_device(rank)

    @check
    def float64():
        total = torch.tensor([2.0**40 + rank], dtype=torch.float64).npu()
        dist.all_reduce(total)
        assert total.item() == 2.0**41 + 1

    dist.destroy_process_group()


if __name__ == "__main__":
    mp.spawn(main, args=(f"file://{Path('store').resolve()}",), nprocs=2)
