"""The indexers and the attention of DeepSeek's sparse layers, and their limits."""

import itertools

import pytest
import torch
import torch_npu

QUERIES, KEYS = [2, 3], [20, 7]
LAYOUTS = [("BSND", "BSND"), ("TND", "TND"), ("BSND", "PA_BSND"), ("TND", "PA_BSND")]
TABLE = torch.tensor([[3, 0], [1, 2]], dtype=torch.int32)
ROWS = [(sequence, at) for sequence, count in enumerate(QUERIES) for at in range(count)]


def laid_out(x, layout, lengths):
    """`x` is [sequences, positions, ...]."""
    if layout == "TND":
        x = torch.cat([each[:length] for each, length in zip(x, lengths, strict=True)])
    elif layout == "PA_BSND":
        x = x.reshape(4, 16, *x.shape[2:])[TABLE.flatten().argsort()]
    return x.npu()


def options_of(query_layout, key_layout, keys_name):
    def lengths(layout, counts):
        given = itertools.accumulate(counts) if layout == "TND" else counts
        return torch.tensor(list(given), dtype=torch.int32).npu()

    return {
        "actual_seq_lengths_query": lengths(query_layout, QUERIES),
        f"actual_seq_lengths_{keys_name}": lengths(key_layout, KEYS),
        "block_table": TABLE.npu() if key_layout == "PA_BSND" else None,
        "layout_query": query_layout,
        f"layout_{keys_name}": key_layout,
    }


def rows_of(result, layout):
    return result.cpu() if layout == "TND" else torch.stack([result.cpu()[row] for row in ROWS])


def visible(sequence, at, mode):
    return KEYS[sequence] - (QUERIES[sequence] - at - 1 if mode == 3 else 0)


@pytest.mark.parametrize("quantised", [False, True])
@pytest.mark.parametrize("mode", [0, 3])
@pytest.mark.parametrize(("query_layout", "key_layout"), LAYOUTS)
def test_the_indexer_lists_each_querys_best_keys(query_layout, key_layout, mode, quantised):
    torch.manual_seed(0)
    query, key = torch.randint(-9, 9, (2, 3, 16, 128)), torch.randint(-9, 9, (2, 32, 1, 128))
    weights, query_scale, key_scale = (torch.rand(x.shape[:3]).half() for x in (query, query, key))
    dtype = torch.int8 if quantised else torch.half
    by_query = [laid_out(x, query_layout, QUERIES) for x in (query.to(dtype), weights, query_scale)]
    by_key = [laid_out(x, key_layout, KEYS) for x in (key.to(dtype), key_scale)]
    inputs = by_query[0], by_key[0], by_query[1]
    options = options_of(query_layout, key_layout, "key") | {"sparse_count": 8, "sparse_mode": mode}
    if quantised:
        found = torch_npu.npu_quant_lightning_indexer(
            *inputs, by_query[2], by_key[1], 0, 0, **options
        )
        query, key = query * query_scale[..., None].float(), key * key_scale[..., None].float()
    else:
        found, _ = torch_npu.npu_lightning_indexer(*inputs, **options)
    for (sequence, at), listed in zip(ROWS, rows_of(found, query_layout), strict=True):
        seen = key[sequence, : visible(sequence, at, mode), 0].float()
        scores = weights[sequence, at].float() @ (query[sequence, at].float() @ seen.T).relu()
        assert listed[0].tolist() == (scores.argsort(descending=True).tolist() + [-1] * 8)[:8]


@pytest.mark.parametrize("quantised", [False, True])
@pytest.mark.parametrize(("mode", "block"), [(0, 1), (3, 1), (3, 4)])
@pytest.mark.parametrize(("query_layout", "key_layout"), LAYOUTS)
def test_attention_reads_the_listed_keys(query_layout, key_layout, mode, block, quantised):
    torch.manual_seed(0)
    query, rope = torch.randn(2, 3, 4, 576).half(), torch.randn(2, 32, 1, 64).half()
    codes, steps = torch.randint(-99, 99, (2, 32, 1, 512)).char(), torch.rand(2, 32, 1, 4) / 50
    latent = (codes * steps.repeat_interleave(128, -1)).half()
    blocks = [1, 0] if block > 1 else [6, 0, 4]
    listed = torch.tensor([*blocks, -1, 2], dtype=torch.int32).expand(2, 3, 1, -1)
    indices = laid_out(listed.contiguous(), query_layout, QUERIES)
    options = options_of(query_layout, key_layout, "kv")
    options |= {"sparse_mode": mode, "sparse_block_size": block, "attention_mode": 2}
    if quantised:
        slots = torch.cat([codes, rope.view(torch.int8), steps.view(torch.int8)], -1)
        cache, queries = laid_out(slots, key_layout, KEYS), laid_out(query, query_layout, QUERIES)
        out = torch_npu.npu_kv_quant_sparse_flash_attention(
            queries, cache, cache, indices, 0.04, 2, 2, **options
        )
    else:
        parts = [laid_out(x.contiguous(), query_layout, QUERIES) for x in query.split(512, -1)]
        cache, ropes = (laid_out(x, key_layout, KEYS) for x in (latent, rope))
        out, _, _ = torch_npu.npu_sparse_flash_attention(
            parts[0], cache, cache, indices, 0.04, query_rope=parts[1], key_rope=ropes, **options
        )
    for (sequence, at), result in zip(ROWS, rows_of(out, query_layout), strict=True):
        read = [p for p in range(visible(sequence, at, mode)) if p // block in blocks]
        keys = torch.cat([latent, rope], -1)[sequence, read, 0].float()
        expected = (query[sequence, at].float() @ keys.T * 0.04).softmax(-1) @ keys[:, :512]
        torch.testing.assert_close(result.float(), expected, atol=2e-3, rtol=2e-3)


def ones(*shape, dtype=torch.half):
    return torch.ones(shape, dtype=dtype).npu()


def paged(page, name):
    if not page:
        return {}
    table, lengths = ones(1, 1, dtype=torch.int32) - 1, ones(1, dtype=torch.int32)
    return {
        "block_table": table,
        f"actual_seq_lengths_{name}": lengths,
        f"layout_{name}": "PA_BSND",
    }


def index(heads=8, width=128, key_heads=1, page=0, **options):
    query, key = ones(1, 1, heads, width), ones(1, page or 16, key_heads, width)
    torch_npu.npu_lightning_indexer(query, key, ones(1, 1, heads), **paged(page, "key"), **options)


def index_bytes(weights=torch.half, **options):
    query, key = ones(1, 1, 8, 128, dtype=torch.int8), ones(1, 16, 1, 128, dtype=torch.int8)
    scales = ones(1, 1, 8), ones(1, 16, 1)
    torch_npu.npu_quant_lightning_indexer(
        query, key, ones(1, 1, 8, dtype=weights), *scales, 0, 0, **options
    )


def attend(heads=1, width=512, rope=64, page=0, **options):
    query, key = ones(1, 1, heads, width), ones(1, page or 16, 1, width)
    ropes = {"query_rope": ones(1, 1, heads, rope), "key_rope": ones(1, page or 16, 1, rope)}
    options = {"attention_mode": 2, **ropes, **paged(page, "kv"), **options}
    indices = ones(1, 1, 1, 1, dtype=torch.int32) - 1
    torch_npu.npu_sparse_flash_attention(query, key, key, indices, 1.0, **options)


def attend_bytes(rope=64, **options):
    query, key = ones(1, 1, 1, 512 + rope), ones(1, 32, 1, 528 + 2 * rope, dtype=torch.int8)
    options |= {"attention_mode": 2, "rope_head_dim": rope}
    indices = ones(1, 1, 1, 1, dtype=torch.int32)
    torch_npu.npu_kv_quant_sparse_flash_attention(query, key, key, indices, 1.0, 2, 2, **options)


def limit(needs, call, option, inside, past, chip="a2", **others):
    calls = [lambda value=value: call(**{option: value}, **others) for value in (inside, past)]
    return pytest.param(needs, *calls, id=needs, marks=pytest.mark.chip(chip))


@pytest.mark.parametrize(
    ("needs", "inside", "past"),
    [
        limit("key.shape[-2] == 1", index, "key_heads", 1, 2),
        limit("key.shape[1] <= 1024", index, "page", 1024, 1040),
        limit("mode in (0, 3)", index, "sparse_mode", 3, 2),
        limit("before ==", index, "pre_tokens", 2**63 - 1, 5),
        limit("query.shape[-1] == 128", index, "width", 128, 64),
        limit("query.shape[-2] <= 64", index, "heads", 64, 65),
        limit("(8, 16, 24, 32, 64)", index, "heads", 24, 12, "950"),
        limit("count % 1024 == 0", index, "sparse_count", 3072, 2049),
        limit("keeps_scores == 0", index, "return_value", False, True, page=16),
        limit("count <= 2048", index_bytes, "sparse_count", 2048, 3072),
        limit("weights.dtype == 'float16'", index_bytes, "weights", torch.half, torch.bfloat16),
        limit("form == 2", attend, "attention_mode", 2, 0),
        limit("block_size == 1", attend, "sparse_block_size", 1, 2, "950"),
        limit("% block_size == 0", attend, "sparse_block_size", 16, 32, page=16),
        limit("block_size in (1, 2, 4, 8, 16, 32", attend, "sparse_block_size", 128, 3),
        limit("query.shape[-1] == 512", attend, "width", 512, 256),
        limit("query_rope.shape[-1] == 64", attend, "rope", 64, 32),
        limit("keeps_sums == 0", attend, "return_softmax_lse", False, True, page=16),
        limit("query.shape[-2] in (1, 2", attend, "heads", 8, 12),
        limit("block_size in (1, 2, 4, 8, 16) and", attend_bytes, "sparse_block_size", 16, 32),
        limit("tile == 128", attend_bytes, "tile_size", 128, 64),
        limit("rope_width == 64", attend_bytes, "rope", 64, 32),
    ],
)
def test_a_limit_holds_at_its_bound(findings, needs, inside, past):
    inside()
    with pytest.raises(RuntimeError):
        past()
    (rejection,) = findings()
    assert rejection.rule == "refused-argument"
    assert needs in rejection.message
