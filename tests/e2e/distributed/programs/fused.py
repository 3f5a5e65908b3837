"""The operators that compute and communicate. collectives.py runs these checks with its own."""

import pytest
import torch
import torch.distributed as dist
import torch_npu
from checks import check

rank, size = dist.get_rank(), dist.get_world_size()
name = dist.group.WORLD._get_backend(torch.device("npu")).get_hccl_comm_name(rank)

# Every rank draws every rank's operands. Small integers make each result exact.
torch.manual_seed(0)
xs = torch.randint(-1, 2, (size, 2 * size, 256)).half()
weights = torch.randint(-1, 2, (size, 256, 32)).half()
x, weight = xs[rank].npu(), weights[rank].npu()
products = xs.float() @ weights.float()


def same(got, wanted):
    torch.testing.assert_close(got.cpu().float(), wanted.float(), rtol=0, atol=0)


@check
def product_and_all_reduce():
    bias, addend = torch.ones(32).half().npu(), torch.full((2 * size, 32), 2).half().npu()
    same(torch_npu.npu_mm_all_reduce_base(x, weight, name), products.sum(0))
    got = torch_npu.npu_mm_all_reduce_base(x, weight, name, bias=bias, x3=addend)
    same(got, (products + 3).sum(0))
    half = torch.full((32,), 0.5).half().npu()
    got = torch_npu.npu_mm_all_reduce_base(x, weight.char(), name, antiquant_scale=half)
    same(got, products.sum(0) / 2)
    scales = {"dequant_scale": half.float(), "pertoken_scale": torch.full((2 * size,), 4.0).npu()}
    same(
        torch_npu.npu_mm_all_reduce_base(x.char(), weight.char(), name, **scales),
        2 * products.sum(0),
    )


@check
def product_and_reduce_scatter():
    for mode in ("ai_cpu", "aiv"):
        got = torch_npu.npu_mm_reduce_scatter_base(x, weight, name, size, comm_mode=mode)
        same(got, products.sum(0).chunk(size)[rank])


@check
def all_gather_and_product():
    for mode in ("ai_cpu", "aiv"):
        got, gathered = torch_npu.npu_all_gather_base_mm(x, weight, name, size, comm_mode=mode)
        same(gathered, xs.flatten(0, 1))
        same(got, xs.flatten(0, 1).float() @ weights[rank].float())


@check
def a_graph_replays_an_operator_in_order_with_collectives():
    graph, held = torch.npu.NPUGraph(), torch.zeros_like(x)
    with torch.npu.graph(graph):
        total = torch_npu.npu_mm_all_reduce_base(held, weight, name)
        dist.all_reduce(total)
    held.copy_(x)
    graph.replay()
    same(total, size * products.sum(0))


@check
def an_unknown_group_is_rejected():
    with pytest.raises(RuntimeError, match="no communicator is named 'other'"):
        torch_npu.npu_mm_all_reduce_base(x, weight, "other")


@check
def tokens_go_to_their_experts_and_back():
    tokens, experts = xs[:, :5], 2 * size
    chosen = torch.rand(size, 5, experts).argsort()[..., :3].int()
    shares = torch.randint(1, 4, chosen.shape).float()
    active = torch.arange(5) < 4
    where = {"group_ep": name, "ep_world_size": size, "ep_rank_id": rank, "moe_expert_num": experts}
    where["x_active_mask"] = active.npu()
    own = tokens[rank].npu(), chosen[rank].npu()
    wanted = [tokens[(chosen == e).any(-1) & active] for e in (2 * rank, 2 * rank + 1)]
    count = sum(map(len, wanted))

    rows, scales, *_ = torch_npu.npu_moe_distribute_dispatch_v2(*own, **where, quant_mode=2)
    torch.testing.assert_close(
        (rows[:count] * scales[:count, None]).cpu(), torch.cat(wanted).float()
    )

    rows, _, origins, counts, ends, *_ = torch_npu.npu_moe_distribute_dispatch_v2(*own, **where)
    assert counts.tolist() == [len(part) for part in wanted]
    same(rows[:count], torch.cat(wanted))
    # An expert multiplies by its own number.
    rows[: len(wanted[0])] *= 2 * rank
    rows[len(wanted[0]) : count] *= 2 * rank + 1
    got = torch_npu.npu_moe_distribute_combine_v2(
        rows, own[1], origins, ends, shares[rank].npu(), **where
    )
    same(got[:4], (tokens[rank] * (chosen[rank] * shares[rank]).sum(-1, keepdim=True))[:4])
