import pytest
import torch

OPTIONS = [
    {},
    {"causal": True, "softmax_scale": 0.1},
    {"window_size": (2, 1)},
    {"window_size": (3, -1)},
    {"window_size": (-1, 2)},
    {"causal": True, "window_size": (2, 5)},
    {"causal": True, "softcap": 0.5},
]


def qkv(*, rows, keys, batch=(2,), size=16):
    """Four query heads over two key heads."""
    return torch.randn(*batch, rows, 4, size), *torch.randn(2, *batch, keys, 2, size)


def bounds(*lengths):
    return torch.tensor([0, *lengths]).cumsum(0).int()


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("rows", "keys"), [(7, 7), (3, 9), (8, 5)])
def test_dense(agree, options, rows, keys):
    agree("flash_attn", lambda m, *x: m.flash_attn_func(*x, **options), *qkv(rows=rows, keys=keys))


def test_the_causal_mask_ends_at_the_last_key(npu_ops):
    q, k = torch.zeros(1, 4, 1, 16).npu(), torch.zeros(1, 2, 1, 16).npu()
    v = torch.tensor([2.0, 4.0]).view(1, 2, 1, 1).expand(1, 2, 1, 16).npu()
    out = npu_ops.flash_attn_func(q, k, v, causal=True)
    assert out[0, :, 0, 0].tolist() == [0, 0, 2, 3]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("lengths", [((3, 1, 5), (3, 4, 6)), ((4, 0, 5), (2, 3, 8))])
def test_variable_lengths(agree, options, lengths):
    def use(m, *x):
        return m.flash_attn_varlen_func(*x, 5, 8, **options)

    agree("flash_attn", use, *qkv(rows=10, keys=13, batch=()), *(bounds(*n) for n in lengths))


@pytest.mark.parametrize("shape", [(4,), (2, 4)])
def test_alibi(agree, shape):
    def use(m, q, k, v, slopes, ends):
        packed = (x.flatten(0, 1) for x in (q, k, v))
        return (
            m.flash_attn_func(q, k, v, causal=True, alibi_slopes=slopes),
            m.flash_attn_varlen_func(*packed, ends, ends, 5, 5, alibi_slopes=slopes),
        )

    agree("flash_attn", use, *qkv(rows=5, keys=5), torch.rand(shape), bounds(5, 5), backward=False)


def test_packed(agree):
    def use(m, x, ends):
        flat = x.flatten(0, 1)
        return (
            m.flash_attn_qkvpacked_func(x, 0.0, 0.3, True),
            m.flash_attn_kvpacked_func(x[:, :, 0], x[:, :, 1:], causal=True),
            m.flash_attn_varlen_qkvpacked_func(flat, ends, 6, causal=True),
            m.flash_attn_varlen_kvpacked_func(flat[:, 0], flat[:, 1:], ends, ends, 6, 6),
        )

    agree("flash_attn.flash_attn_interface", use, torch.randn(2, 5, 3, 2, 16), bounds(4, 6))


def uninitialised_past(cache, pages, lengths):
    """The cache, with NaN wherever no sequence has a token."""
    clean = torch.full_like(cache, torch.nan)
    for row, length in zip(pages.tolist(), lengths, strict=True):
        for position in range(length):
            place = row[position // cache.shape[1]], position % cache.shape[1]
            clean[place] = cache[place]
    return clean


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("interleaved", [False, True])
def test_a_cache_is_appended_to(agree, options, interleaved):
    def use(m, q, k, v, k_cache, v_cache, angles, lengths, index, padding):
        return m.flash_attn_with_kvcache(
            *(q, k_cache, v_cache, k, v, angles.cos(), angles.sin(), lengths, index, padding),
            rotary_interleaved=interleaved,
            **options,
        )

    index = torch.tensor([2, 0], dtype=torch.int32)
    caches = [uninitialised_past(c, index[:, None], [5, 2]) for c in torch.randn(2, 3, 9, 2, 16)]
    numbers = torch.tensor([5, 2]).int(), index, torch.tensor([1, 0]).int()
    agree(
        "flash_attn", use, *qkv(rows=3, keys=3), *caches, torch.rand(9, 4), *numbers, backward=False
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.float16, 4e-3)])
@pytest.mark.parametrize("lengths", [(300, 7), (257, 0)])
def test_a_paged_cache(agree, dtype, tolerance, lengths):
    def use(m, q, k_cache, v_cache, pages, counts, q_ends, k_ends):
        caches, table = (k_cache, v_cache), {"block_table": pages, "causal": True}
        return (
            m.flash_attn_with_kvcache(q[:, :1], *caches, cache_seqlens=counts, **table),
            m.flash_attn_varlen_func(q.flatten(0, 1), *caches, q_ends, k_ends, 3, 300, **table),
        )

    pages = torch.tensor([[2, 0], [3, -1]], dtype=torch.int32)
    caches = [
        uninitialised_past(c, pages, lengths) for c in torch.randn(2, 4, 256, 2, 16).to(dtype)
    ]
    numbers = pages, torch.tensor(lengths).int(), bounds(3, 3), bounds(*lengths)
    q = torch.randn(2, 3, 4, 16).to(dtype)
    agree("flash_attn", use, q, *caches, *numbers, backward=False, tolerance=tolerance)


def test_decoding_from_a_plain_cache(agree):
    def use(m, q, k, v, k_cache, v_cache):
        return m.flash_attn_with_kvcache(q, k_cache, v_cache, k, v, cache_seqlens=4)

    tensors = *qkv(rows=1, keys=1), *torch.randn(2, 2, 9, 2, 16)
    agree("flash_attn", use, *(x.half() for x in tensors), backward=False, tolerance=4e-3)


def test_a_captured_graph_serves_other_lengths(npu_ops):
    q, k, v = (x.npu() for x in qkv(rows=1, keys=8))
    lengths = torch.tensor([0, 0], dtype=torch.int32).npu()
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        out = npu_ops.flash_attn_with_kvcache(q, k, v, cache_seqlens=lengths)
    lengths.copy_(torch.tensor([8, 3]))
    graph.replay()
    eager = npu_ops.flash_attn_with_kvcache(q, k, v, cache_seqlens=lengths)
    torch.testing.assert_close(out.cpu(), eager.cpu())
    assert out.cpu().abs().min() > 0


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("pairs", [4, 32])
def test_rotary(agree, interleaved, pairs):
    angles = torch.rand(12, pairs)

    def use(m, x, offsets, ends):
        tables = angles.cos().to(x.device), angles.sin().to(x.device)
        embedding = m.RotaryEmbedding(2 * pairs, 100.0, interleaved).to(x.device)
        return (
            m.apply_rotary_emb(x[:, :, 0], *tables, interleaved, seqlen_offsets=offsets)
            + embedding(x.clone(), seqlen_offset=2)[:, :, 1],
            m.apply_rotary_emb(x[:, :, 0].flatten(0, 1), *tables, interleaved, False, 1, ends),
            m.apply_rotary_emb_qkv_(x.flatten(2, 3).clone(), *tables, num_heads_q=4),
            *embedding(x[:, :, 0].clone(), x[:, :, 1:].clone()),
        )

    tensors = torch.randn(2, 5, 3, 2, 64), torch.tensor([3, 0]), bounds(3, 7)
    agree("flash_attn.layers.rotary", use, *tensors)


def test_padding(agree):
    def use(m, x, mask):
        packed, indices, *rest = m.unpad_input(x, mask)
        return m.pad_input(packed * 2, indices, 2, 4), packed, indices, *rest

    mask = torch.tensor([[1, 1, 0, 0], [0, 1, 1, 1]])
    agree("flash_attn.bert_padding", use, torch.randn(2, 4, 3, 2), mask)


def test_version_3(agree):
    def use(m, q, k, v, ends):
        packed = (x.flatten(0, 1) for x in (q, k, v))
        return (
            m.flash_attn_func(q, k, v, 0.2, True, window_size=(1, 0), num_splits=2),
            m.flash_attn_varlen_func(*packed, ends, ends, 6, 6, None, None, 0.3, causal=True),
            m.flash_attn_with_kvcache(q[:, :2], k, v, cache_seqlens=4, causal=True),
        )

    agree("flash_attn_interface", use, *qkv(rows=5, keys=5), bounds(4, 6))


def test_an_argument_that_cannot_be_honoured_raises(npu_ops):
    x = torch.ones(1, 2, 1, 16)
    with pytest.raises(NotImplementedError, match="return_attn_probs"):
        npu_ops.flash_attn.flash_attn_func(x, x, x, return_attn_probs=True)
    with pytest.raises(NotImplementedError, match="q_descale"):
        npu_ops.flash_attn_interface.flash_attn_func(x, x, x, q_descale=torch.zeros(1))


def test_the_npu_gets_its_fused_operators(npu_ops):
    q, k, v = (x.half().npu() for x in qkv(rows=4, keys=4))
    ends = bounds(4, 4).npu()
    called = []

    class Spy(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            called.append(func.__name__)
            return func(*args, **(kwargs or {}))

    with Spy():
        npu_ops.flash_attn_func(q, k, v, window_size=(1, 0))
        npu_ops.flash_attn_varlen_func(*(x.flatten(0, 1) for x in (q, k, v)), ends, ends, 4, 4)
        npu_ops.flash_attn_with_kvcache(q[:, :1], k, v)
        npu_ops.FusedRMSNorm(16).npu()(q)
    assert [name for name in called if name.startswith("npu_")] == [
        *["npu_fusion_attention"] * 2,
        "npu_fused_infer_attention_score",
        "npu_rms_norm",
    ]
