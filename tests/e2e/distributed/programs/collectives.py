import importlib
import os
import subprocess

import torch
import torch.distributed as dist
from checks import check, join
from torch.distributed import ReduceOp

rank, size = join("cpu:gloo,npu:hccl")
ranks = range(size)
after, before = (rank + 1) % size, (rank - 1) % size


def value_of(owner, length=5, dtype=torch.float32):
    return (torch.arange(length) % 3 + owner + 1).to(dtype)


def same(got, wanted):
    torch.testing.assert_close(got.cpu(), wanted, rtol=0, atol=0)


def empty(length, dtype=torch.float32):
    return torch.zeros(length, dtype=dtype, device="npu")


@check
def all_reduce():
    dtypes = [torch.float32, torch.float16, torch.bfloat16, torch.int16, torch.int32, torch.int64]
    ways = {ReduceOp.SUM: torch.sum, ReduceOp.PRODUCT: torch.prod, ReduceOp.MAX: torch.amax}
    for dtype in dtypes:
        everyone = torch.stack([value_of(owner, dtype=dtype) for owner in ranks])
        for operation, way in {**ways, ReduceOp.MIN: torch.amin}.items():
            if operation == ReduceOp.PRODUCT and dtype in (torch.bfloat16, torch.int16):
                continue  # HCCL has none.
            own = everyone[rank].npu()
            dist.all_reduce(own, operation)
            same(own, way(everyone, 0).to(dtype))
    own = value_of(rank).npu()
    dist.all_reduce(own, ReduceOp.AVG)
    same(own, sum(map(value_of, ranks)) / size)


@check
def reduce():
    own = value_of(rank).npu()
    dist.reduce(own, dst=1)
    same(own, sum(map(value_of, ranks)) if rank == 1 else value_of(rank))


@check
def broadcast():
    for dtype in (torch.float64, torch.uint8, torch.bool):
        own = (value_of(rank) % 2).to(dtype).npu()
        dist.broadcast(own, src=1)
        same(own, (value_of(1) % 2).to(dtype))


@check
def all_gather():
    for lengths in ([5] * size, [owner + 1 for owner in ranks]):
        parts = [empty(length) for length in lengths]
        dist.all_gather(parts, value_of(rank, lengths[rank]).npu())
        same(torch.cat(parts), torch.cat([value_of(owner, lengths[owner]) for owner in ranks]))
    objects = [None] * size
    dist.all_gather_object(objects, {"rank": rank})
    assert objects == [{"rank": owner} for owner in ranks]


@check
def reduce_scatter():
    for lengths in ([2] * size, [owner + 1 for owner in ranks]):
        total = sum(value_of(owner, sum(lengths)) for owner in ranks)
        own = empty(lengths[rank])
        dist.reduce_scatter(own, list(value_of(rank, sum(lengths)).npu().split(lengths)))
        same(own, total.split(lengths)[rank])


@check
def scatter_and_gather():
    own = empty(5)
    dist.scatter(own, [value_of(owner).npu() for owner in ranks] if rank == 1 else None, src=1)
    same(own, value_of(rank))
    parts = [empty(5) for _ in ranks]
    dist.gather(own, parts if rank == 0 else None, dst=0)
    if rank == 0:
        same(torch.cat(parts), torch.cat(list(map(value_of, ranks))))


@check
def all_to_all():
    for length in (lambda source, target: 2, lambda source, target: (source + 2 * target) % 3):
        sent = [length(rank, target) for target in ranks]
        received = [length(source, rank) for source in ranks]
        given = torch.cat([value_of(10 * rank + target, sent[target]) for target in ranks])
        got = empty(sum(received))
        dist.all_to_all_single(got, given.npu(), received, sent)
        same(got, torch.cat([value_of(10 * source + rank, received[source]) for source in ranks]))


@check
def send_first_on_every_rank():
    for peer in ranks:  # Making the communicator of a pair does block.
        if peer != rank:
            (dist.send if rank < peer else dist.recv)(empty(1), peer)
    got = empty(1 << 20)
    works = [dist.isend(value_of(rank, 1 << 20).npu(), after), dist.irecv(got, before)]
    for work in works:
        work.wait()
    same(got, value_of(before, 1 << 20))


@check
def batched_transfers():
    got = empty(5)
    batch = [
        dist.P2POp(dist.isend, value_of(rank).npu(), after),
        dist.P2POp(dist.irecv, got, before),
    ]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    same(got, value_of(before))


@check
def a_batch_may_send_to_its_own_rank():
    got = empty(5)
    batch = [dist.P2POp(dist.irecv, got, rank), dist.P2POp(dist.isend, value_of(rank).npu(), rank)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    same(got, value_of(rank))


@check
def the_average_of_integers_is_truncated():
    own = torch.tensor([rank, -rank], dtype=torch.int32).npu()
    dist.all_reduce(own, ReduceOp.AVG)
    half = (dist.get_world_size() - 1) // 2
    same(own, torch.tensor([half, -half], dtype=torch.int32))


@check
def grouped_calls():
    tensors = [value_of(rank).npu(), value_of(rank, 3).npu()]
    with dist._coalescing_manager(device=torch.device("npu", rank)):
        for tensor in tensors:
            dist.all_reduce(tensor)
    same(torch.cat(tensors), sum(torch.cat([value_of(n), value_of(n, 3)]) for n in ranks))


@check
def sub_groups():
    groups = [dist.new_group(list(ranks[start::2])) for start in (0, 1)]
    own = value_of(rank).npu()
    dist.all_reduce(own, group=groups[rank % 2])
    same(own, sum(map(value_of, ranks[rank % 2 :: 2])))


@check
def asynchronous_calls_do_not_block():
    """The others make their calls only once rank 0 is past its own, which Gloo tells them."""
    own, parts = value_of(rank).npu(), [empty(5) for _ in ranks]
    if rank != 0:
        dist.broadcast(torch.zeros(1), src=0)
    works = [
        dist.all_gather(parts, own.clone(), async_op=True),
        dist.all_reduce(own, async_op=True),
    ]
    if rank == 0:
        assert not works[0].is_completed()
        dist.broadcast(torch.zeros(1), src=0)
    for work in works:
        work.wait()
    same(torch.cat(parts), torch.cat(list(map(value_of, ranks))))
    same(own, sum(map(value_of, ranks)))


@check
def listens_on_loopback_only():
    sockets = subprocess.run(["ss", "-Hltnp"], capture_output=True, text=True, check=True).stdout
    own = [line.split()[3] for line in sockets.splitlines() if f"pid={os.getpid()}," in line]
    assert own
    assert all(address.startswith("127.") for address in own), own


importlib.import_module("fused")
dist.barrier()
dist.destroy_process_group()
