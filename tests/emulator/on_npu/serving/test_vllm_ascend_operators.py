"""The operators of vllm-ascend's own wheel, called through their C interface as it calls them."""

import ctypes
from ctypes import byref, c_bool, c_double, c_int64, c_uint64, c_void_p

import pytest
import torch
from torch.nn import functional

CODES = {torch.float32: 0, torch.int8: 2, torch.int32: 3, torch.int64: 9, torch.bfloat16: 27}
ND = 2


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def call(name, *arguments):
    """The tensors are on the host, and get what the operator wrote to their copies."""
    api = ctypes.CDLL("libopapi.so")
    api.aclCreateTensor.restype = c_void_p
    copies = {id(x): x.npu() for x in arguments if isinstance(x, torch.Tensor)}

    def converted(value):
        if isinstance(value, torch.Tensor):
            x, rank = copies[id(value)], c_uint64(value.dim())
            sizes, strides = ((c_int64 * x.dim())(*each) for each in (x.shape, x.stride()))
            view = sizes, rank, CODES[x.dtype], strides, c_int64(0), ND
            return c_void_p(api.aclCreateTensor(*view, sizes, rank, c_void_p(x.data_ptr())))
        kinds = {bool: c_bool, int: c_int64, float: c_double, str: str.encode}
        return kinds.get(type(value), c_void_p)(value)

    size, executor = c_uint64(), c_void_p()
    prepare = getattr(api, f"{name}GetWorkspaceSize")
    assert prepare(*map(converted, arguments), byref(size), byref(executor)) == 0
    stream = c_void_p(torch.npu.current_stream().npu_stream)
    assert getattr(api, name)(None, size, executor, stream) == 0
    for x in arguments:
        if isinstance(x, torch.Tensor):
            x.copy_(copies[id(x)].cpu())


def test_situ_quantises_each_groups_rows_and_leaves_the_rest():
    x, scale = torch.randint(-99, 99, (6, 16)).int(), torch.rand(2, 16) / 9
    row_scale, bias, counts = torch.rand(6), torch.randn(2, 16), torch.tensor([3, 2])
    out, steps = torch.zeros(6, 8).char(), torch.zeros(6)
    inputs = x, scale, row_scale, bias, None, None, counts
    call("aclnnDequantSituQuant", *inputs, 4.0, 2.0, True, "dynamic", out, steps)
    group = [0, 0, 0, 1, 1]
    gate, linear = (x[:5] * scale[group] * row_scale[:5, None] + bias[group]).chunk(2, 1)
    expected = 4 * (gate / 4).tanh() * gate.sigmoid() * 2 * (linear / 2).tanh()
    torch.testing.assert_close(steps[:5], expected.abs().amax(1) / 127)
    assert (out[:5] - expected / steps[:5, None]).abs().max() < 0.501
    assert not out[5].any()


def test_a_tokens_experts_come_from_its_table_or_from_the_images_bias():
    x, bias, image_bias = torch.randn(3, 8), torch.randn(8), torch.randn(8)
    tokens, table = torch.tensor([1, 100, -1]), torch.tensor([[7, 2], [0, 5]]).int()
    replicas = torch.arange(10, 26).view(2, 8).int()
    weights, experts = torch.zeros(3, 2), torch.zeros(3, 2).int()
    inputs = x, bias, tokens, table, image_bias, replicas
    options = 2, 1, 1, 1, 0, 2, False, 1.5, 1e-20, 100, 5
    call("aclnnMoeGatingTopKHash", *inputs, *options, weights, experts, torch.zeros(3, 8))
    scores = functional.softplus(x).sqrt()
    chosen = torch.stack([table[1], (scores[1] + image_bias).topk(2).indices, table[0]])
    assert torch.equal(experts, chosen.int() + torch.tensor([[10], [18], [10]]))
    torch.testing.assert_close(weights, 1.5 * functional.normalize(scores.gather(1, chosen), p=1))


def test_attention_over_depth_mixes_the_saved_streams_and_saves_the_new_one():
    x, addend, saved = torch.randn(2, 8), torch.randn(2, 8), torch.randn(2, 4, 8)
    projection, gamma, out_gamma = torch.randn(1, 8), torch.randn(8), torch.randn(8)
    out, total, mix = (torch.zeros(2, 8) for _ in range(3))
    expected_saved = saved.clone()
    expected_saved[:, 2] = x + addend
    options = 1e-5, 2, 32, 2, 1e-4, True, True, True, False
    call(
        "aclnnAttnResFwd", x, saved, projection, gamma, addend, out_gamma, *options, out, total, mix
    )
    streams = expected_saved[:, :3]
    shares = (torch.rms_norm(streams, [8], gamma, 1e-5) @ projection.T).softmax(1)
    torch.testing.assert_close((saved, total), (expected_saved, x + addend))
    torch.testing.assert_close(mix, (shares * streams).sum(1))
    torch.testing.assert_close(out, torch.rms_norm(mix, [8], out_gamma, 1e-4))


def test_hyper_connections_get_their_shares_and_a_doubly_stochastic_mix():
    streams, weight = torch.randn(3, 4, 8), (torch.randn(24, 32) / 9).bfloat16().float()
    scales, bias = torch.rand(3), torch.randn(24)
    out, writes, mix, reads = (torch.zeros(3, *shape) for shape in ([8], [4], [4, 4], [4]))
    call(
        "aclnnHcPre", streams, weight, scales, bias, None, 4, 50, 0.0, 1e-6, out, writes, mix, reads
    )
    logits = torch.rms_norm(streams.flatten(1), [32], eps=1e-6) @ weight.T
    logits = logits * scales.repeat_interleave(torch.tensor([4, 4, 16])) + bias
    torch.testing.assert_close(torch.cat([reads, writes / 2], 1), logits[:, :8].sigmoid())
    torch.testing.assert_close(out, (reads[:, None] @ streams)[:, 0])
    torch.testing.assert_close((mix.sum(1), mix.sum(2)), (torch.ones(3, 4),) * 2)
    # Sinkhorn's rounds only scale rows and columns.
    shifts = mix.log() - logits[:, 8:].view(3, 4, 4)
    torch.testing.assert_close(shifts.diff(dim=1).diff(dim=2), torch.zeros(3, 3, 3))


def test_its_sparse_attention_gives_the_softmaxs_sums_for_a_paged_cache():
    query, cache = torch.randn(1, 12, 512).bfloat16(), torch.randn(2, 16, 1, 512).bfloat16()
    indices, table = torch.tensor([[[5, 2, -1]]]).int(), torch.tensor([[1]]).int()
    lengths = torch.tensor([1]).int(), torch.tensor([9]).int()
    out, top, total = torch.zeros_like(query), torch.zeros(1, 1, 12), torch.zeros(1, 1, 12)
    inputs = query, cache, cache, indices, table, *lengths, None, None
    options = 0.05, 1, "TND", "PA_BSND", 3, 2**63 - 1, 2**63 - 1, 2, True
    call("aclnnSparseFlashAttentionVllm", *inputs, *options, out, top, total)
    keys = cache[1, [5, 2], 0].float()
    scores = query.float() @ keys.T * 0.05
    torch.testing.assert_close(out, (scores.softmax(-1) @ keys).bfloat16())
    torch.testing.assert_close((top + total.log())[0], scores.logsumexp(-1))
