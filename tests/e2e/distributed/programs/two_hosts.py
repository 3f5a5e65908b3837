"""Trains until it is stopped. It prints its process and, after a few steps, its weights."""

import itertools
import os

import torch
import torch.distributed as dist

dist.init_process_group("hccl")
torch.npu.set_device(int(os.environ["LOCAL_RANK"]))
torch.manual_seed(dist.get_rank())
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1, bias=False).npu())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
# Each rank has the data to learn one of the two weights.
x = torch.eye(2)[dist.get_rank()].npu()
for step in itertools.count():
    optimizer.zero_grad()
    (model(x) - 3 - dist.get_rank()).square().sum().backward()
    optimizer.step()
    if step == 100:
        print(os.getpid(), *model.module.weight.round(decimals=2)[0].tolist(), flush=True)
