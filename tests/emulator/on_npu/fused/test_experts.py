"""The operators of a mixture of experts, and the quantised products, against plain torch."""

import pytest
import torch
import torch_npu
from torch.testing import assert_close

TOKENS, WIDTH, EXPERTS, CHOSEN = 10, 32, 4, 2


def test_a_layer_of_experts_equals_its_dense_form():
    x, scores = torch.randn(TOKENS, WIDTH).half(), torch.randn(TOKENS, EXPERTS).half()
    matrices = torch.randn(EXPERTS, WIDTH, WIDTH).half()
    weights, experts, rows = torch_npu.npu_moe_gating_top_k_softmax(scores.npu(), k=CHOSEN)
    routed, places, in_order = torch_npu.npu_moe_init_routing(x.npu(), rows, experts, TOKENS)
    ends = torch_npu.npu_moe_compute_expert_tokens(in_order, EXPERTS).long()
    [products] = torch_npu.npu_grouped_matmul(
        [routed], [matrices.npu()], group_list=ends, split_item=3, group_type=0
    )
    got = torch_npu.npu_moe_finalize_routing(products, None, None, None, weights, places, experts)

    best = scores.float().softmax(-1).topk(CHOSEN)
    want = torch.einsum("tk,tw,tkwv->tv", best.values, x.float(), matrices.float()[best.indices])
    assert_close(got.cpu().float(), want, rtol=1e-2, atol=1e-2)


def test_permuting_and_restoring_tokens_has_the_dense_forms_gradients():
    plain = [torch.randn(TOKENS, size, requires_grad=True) for size in (WIDTH, CHOSEN)]
    x, weights = own = [tensor.detach().npu().requires_grad_() for tensor in plain]
    experts = torch.randint(EXPERTS, (TOKENS, CHOSEN), dtype=torch.int32)
    routed, places = torch_npu.npu_moe_token_permute(x, experts.npu())
    scale = experts.flatten().sort().values.npu()[:, None] + 1.0
    got = torch_npu.npu_moe_token_unpermute(routed * scale, places, weights)
    want = plain[0] * (plain[1] * (experts + 1)).sum(1, keepdim=True)
    assert_close(got.cpu(), want)
    gradients = torch.autograd.grad(got.square().sum(), own)
    assert_close(
        [g.cpu() for g in gradients],
        torch.autograd.grad(want.square().sum(), plain),
        rtol=1e-4,
        atol=1e-4,
    )


@pytest.mark.parametrize("group", [0, 32])
def test_a_quantised_weight_is_multiplied_as_its_values(group):
    x, weight = torch.randn(3, 64).half(), torch.randint(-8, 8, (64, 16), dtype=torch.int8)
    scale, offset = torch.rand(2, 2 if group else 1, 16).half()
    inputs = (tensor.npu() for tensor in (x, weight, scale, offset))
    got = torch_npu.npu_weight_quant_batchmatmul(*inputs, antiquant_group_size=group)
    values = (weight.view(len(scale), -1, 16) + offset[:, None].float()) * scale[:, None]
    assert_close(got.cpu().float(), x.float() @ values.view(64, 16), rtol=1e-2, atol=5e-2)


def test_rows_quantised_on_the_fly_multiply_to_nearly_the_same():
    x, weight = torch.randn(3, 64).half(), torch.randint(-8, 8, (64, 16), dtype=torch.int8)
    scale = torch.rand(16) / 8
    rows, row_scale = torch_npu.npu_dynamic_quant(x.npu())
    got = torch_npu.npu_quant_matmul(
        rows, weight.npu(), scale.npu(), pertoken_scale=row_scale, output_dtype=torch.float16
    )
    assert_close(got.cpu().float(), x.float() @ (weight * scale), rtol=0, atol=0.15)


def test_an_expert_drops_what_passes_its_capacity_and_pads_the_rest():
    x, experts = torch.randn(4, WIDTH), torch.tensor([[2], [2], [0], [2]], dtype=torch.int32)
    routed, places, counts, _ = torch_npu.npu_moe_init_routing_v2(
        x.npu(),
        experts.npu(),
        expert_capacity=2,
        expert_num=3,
        drop_pad_mode=1,
        expert_tokens_num_type=1,
        expert_tokens_num_flag=True,
        active_expert_range=[0, 3],
    )
    want = torch.zeros(3, 2, WIDTH)
    want[0, 0], want[2] = x[2], x[:2]
    assert torch.equal(routed.cpu(), want)
    assert (places.tolist(), counts.tolist()) == ([4, 5, 0, -1], [1, 0, 3])


@pytest.mark.parametrize(
    "tokens", [{"expert_tokens": [4, 0, 6]}, {"expert_tokens_index": [4, 4, 10]}]
)
def test_a_feed_forward_block_gives_each_expert_its_rows(tokens):
    x, bias = torch.randn(TOKENS, WIDTH).half(), torch.randn(3, WIDTH).half()
    up, down = (torch.randn(2, 3, WIDTH, WIDTH) / 6).half()
    got = torch_npu.npu_ffn(
        x.npu(), up.npu(), down.npu(), "relu", bias1=bias.npu(), inner_precise=1, **tokens
    )
    own = torch.tensor([0] * 4 + [2] * 6)
    hidden = (x.float()[:, None] @ up.float()[own] + bias[own, None]).relu()
    assert_close(got.cpu().float(), (hidden @ down.float()[own])[:, 0], rtol=1e-2, atol=1e-2)
