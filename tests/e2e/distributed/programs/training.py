"""Each check trains one model twice, on the CPU with Gloo and on the NPU with HCCL."""

import torch
import torch.distributed as dist
from checks import check, join
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, ScheduleGPipe
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.functional import mse_loss

rank, size = join("cpu:gloo,npu:hccl")


def new_model(device):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 8)).to(device)


def whole(parameter):
    return (parameter.full_tensor() if isinstance(parameter, DTensor) else parameter).detach().cpu()


def train(model, device, *, seed, backward=None):
    start = [whole(parameter).clone() for parameter in model.parameters()]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    generator = torch.Generator().manual_seed(seed)
    for _ in range(4):
        x, y = torch.randn(2, 4, 8, generator=generator).to(device)
        optimizer.zero_grad()
        backward(x, y) if backward else mse_loss(model(x), y).backward()
        optimizer.step()
    weights = [whole(parameter) for parameter in model.parameters()]
    assert not any(map(torch.allclose, start, weights))
    return weights


def check_both(function):
    def compare():
        torch.testing.assert_close(function("npu"), function("cpu"))

    compare.__name__ = function.__name__
    check(compare)


@check_both
def ddp(device):
    return train(nn.parallel.DistributedDataParallel(new_model(device)), device, seed=rank)


@check_both
def fsdp2(device):
    model, mesh = new_model(device), init_device_mesh(device, (size,))
    for part in (model[0], model[2], model):
        fully_shard(part, mesh=mesh)
    return train(model, device, seed=rank)


@check_both
def tensor_parallel(device):
    plan = {"0": ColwiseParallel(), "2": RowwiseParallel()}
    model = parallelize_module(new_model(device), init_device_mesh(device, (size,)), plan)
    return train(model, device, seed=0)


@check_both
def pipeline(device):
    group, _ = dist.new_subgroups(2, backend="hccl" if device == "npu" else "gloo")
    is_last = rank % 2 == 1
    part = new_model(device)[2:] if is_last else new_model(device)[:2]
    stage = PipelineStage(part, rank % 2, 2, next(part.parameters()).device, group=group)
    schedule = ScheduleGPipe(stage, n_microbatches=2, loss_fn=mse_loss)

    def backward(x, y):
        schedule.step(target=y) if is_last else schedule.step(x)

    return train(part, device, seed=rank // 2, backward=backward)


dist.destroy_process_group()
