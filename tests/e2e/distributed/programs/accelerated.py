import copy

import torch
import torch.distributed as dist
from accelerate import Accelerator
from checks import check
from torch import nn

accelerator = Accelerator()


def train(model, optimizer, device, backward):
    generator = torch.Generator().manual_seed(dist.get_rank())
    for _ in range(4):
        optimizer.zero_grad()
        backward(model(torch.randn(4, 8, generator=generator).to(device)).square().mean())
        optimizer.step()
    return [parameter.detach().cpu() for parameter in model.parameters()]


@check
def accelerate():
    assert (accelerator.device.type, dist.get_backend()) == ("npu", "hccl")
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 8))
    gloo = dist.new_group(backend="gloo")
    on_cpu = nn.parallel.DistributedDataParallel(copy.deepcopy(model), process_group=gloo)
    wanted = train(on_cpu, torch.optim.Adam(on_cpu.parameters()), "cpu", torch.Tensor.backward)
    prepared = accelerator.prepare(model, torch.optim.Adam(model.parameters()))
    torch.testing.assert_close(train(*prepared, accelerator.device, accelerator.backward), wanted)


accelerator.end_training()
