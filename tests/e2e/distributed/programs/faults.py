import os

import torch
import torch.distributed as dist
import torch_npu
from checks import check, join

rank, size = join()
is_odd = rank == 1  # The rank that does something else.


def ones(length=4, dtype=torch.float32, device="npu"):
    return torch.ones(length, dtype=dtype).to(device)


@check
def collective():
    if is_odd:
        dist.broadcast(ones(), src=0)  # odd
    else:
        dist.all_reduce(ones())  # even


@check
def barrier():
    dist.barrier() if is_odd else dist.all_reduce(ones(1))


@check
def fused():
    name = dist.group.WORLD._get_backend(torch.device("npu")).get_hccl_comm_name(rank)
    x = ones((4, 4), torch.float16)
    dist.all_reduce(x) if is_odd else torch_npu.npu_mm_all_reduce_base(x, x, name).cpu()


@check
def dtype():
    dist.all_reduce(ones(dtype=torch.int32 if is_odd else torch.float32))


@check
def count():
    dist.all_reduce(ones(5 if is_odd else 4), async_op=True).wait()


@check
def padded_count():
    length = 5 if is_odd else 4
    dist.all_gather([ones(length) for _ in range(size)], ones(length))


@check
def split():
    received = [2 if is_odd else 1] + [1] * (size - 1)
    dist.all_to_all_single(ones(sum(received)), ones(size), received, [1] * size)


@check
def root():
    dist.broadcast(ones(), src=1 if is_odd else 0)


@check
def reduction():
    dist.all_reduce(ones(), dist.ReduceOp.MAX if is_odd else dist.ReduceOp.SUM)


@check
def transfer():
    if rank < 2:
        dist.recv(ones(3), 0) if is_odd else dist.send(ones(4), 1)


@check
def device():
    dist.all_reduce(ones(device="npu:0" if is_odd else "npu"))


@check
def shared_device():
    dist.all_reduce(ones(device="npu:0"), group=dist.new_group())


@check
def float64():
    dist.all_reduce(ones(dtype=torch.float64))


@check
def product():
    dist.all_reduce(ones(dtype=torch.bfloat16), dist.ReduceOp.PRODUCT)


@check
def bitwise():
    dist.all_reduce(ones(dtype=torch.int32), dist.ReduceOp.BOR)


@check
def afterwards():
    total = ones()
    dist.all_reduce(total)  # last together
    assert total.tolist() == [size] * 4


unused = dist.new_group()
if is_odd:
    os._exit(0)


@check
def left():
    dist.all_reduce(ones())  # alone


@check
def left_before_the_first_call():
    dist.all_reduce(ones(), group=unused)
