"""The limits of attention over packed and paged sequences, and of the experts' products."""

import pytest
import torch
import torch_npu as npu

pytestmark = pytest.mark.usefixtures("default_compile_mode")

HALF, BFLOAT, FLOAT = torch.float16, torch.bfloat16, torch.float32
INT8, INT, LONG = torch.int8, torch.int32, torch.int64


def t(*shape, dtype=HALF):
    return torch.ones(shape, dtype=dtype).npu()


def zeros(*shape, dtype=INT):
    return torch.zeros(shape, dtype=dtype).npu()


def triangle(side=2048):
    return torch.ones(side, side, dtype=torch.bool).triu(1).npu()


def infer(layout="BNSD", width=64, value_width=None, heads=1, dtype=HALF, rope=0, **options):
    """Two queries on two keys, or on a cache of one `page`."""

    def of(width, dtype=HALF):
        sizes = {"B": 1, "N": heads, "S": 2, "T": 2, "D": width, "H": heads * width}
        return t(*(sizes[axis] for axis in layout), dtype=dtype)

    key, value = of(width, dtype), of(value_width or width, dtype)
    if page := options.pop("page", 0):
        key = value = t(1, heads, page, width)
        options |= {"block_table": zeros(1, 1), "block_size": page}
    if side := options.pop("mask", 0):
        options["atten_mask"] = triangle(side)
    if rope:
        options |= {"query_rope": of(rope), "key_rope": of(rope)}
    if options.pop("prefix", False):
        options |= {"key_shared_prefix": of(width), "value_shared_prefix": of(width)}
    options = {"actual_seq_lengths": [2], "actual_seq_lengths_kv": [2], **options}
    return npu.npu_fused_infer_attention_score(
        of(width), key, value, num_heads=heads, input_layout=layout, **options
    )


def packed(**options):
    return infer("TND", **options)


def biased(dtype):
    x = t(1, 1, 2, 16)
    return npu.npu_fusion_attention(x, x, x, 1, "BNSD", pse=t(1, 1, 2, 2, dtype=dtype))


def train_packed(key_ends=(2, 4), mode=3, **options):
    x = t(4, 1, 16)
    options |= {"actual_seq_qlen": [2, 4], "actual_seq_kvlen": key_ends, "sparse_mode": mode}
    return npu.npu_fusion_attention(x, x, x, 1, "TND", atten_mask=triangle(), **options)


def train_with_rope(keep=1.0, width=128):
    x, rope = t(2, 1, width, dtype=BFLOAT), t(2, 1, 64, dtype=BFLOAT)
    options = {"actual_seq_qlen": [2], "actual_seq_kvlen": [2], "sparse_mode": 3}
    options |= {"query_rope": rope, "key_rope": rope, "atten_mask": triangle()}
    return npu.npu_fusion_attention_v2(x, x, x, 1, "TND", keep_prob=keep, **options)


def grouped(dtype=HALF, weight=None, bias=None, scale=None, groups=LONG, **options):
    options |= {"bias": [t(1, 16, dtype=bias)]} if bias else {}
    options |= {"scale": [t(1, 16, dtype=scale)]} if scale else {}
    options |= {"split_item": 2, "group_type": 0, "group_list": t(1, dtype=groups)}
    x, weights = t(1, 16, dtype=dtype), t(1, 16, 16, dtype=weight or dtype)
    return npu.npu_grouped_matmul([x], [weights], **options)


def int8_groups(output):
    return lambda scale: grouped(INT8, scale=scale, output_dtype=output)


def groups_of_depth(view):
    options = {"split_item": 2, "group_type": 2, "group_list": torch.tensor([4]).npu()}
    return npu.npu_grouped_matmul([view(t(4, 4))], [t(4, 2)], **options)


def gated_experts(width):
    weight = npu.npu_format_cast(t(1, 32, width, dtype=INT8), 29)
    rest = [t(1, width, dtype=FLOAT)], t(1, dtype=FLOAT), t(1, dtype=LONG)
    return npu.npu_grouped_matmul_swiglu_quant_v2(t(1, 32, dtype=INT8), [weight], *rest)


def route(mode, scale, offset=None):
    options = {"scale": t(*scale, dtype=FLOAT), "offset": offset and t(1, dtype=FLOAT)}
    return npu.npu_moe_init_routing_quant(t(2, 8), zeros(2, 1), quant_mode=mode, **options)


def finalize(width=32, experts=0):
    bias, chosen = (t(experts, width), zeros(1, 2)) if experts else (None, None)
    places = torch.arange(2, dtype=INT).npu()
    return npu.npu_moe_finalize_routing(t(2, width), None, None, bias, t(1, 2), places, chosen, 2)


def gate_groups(count):
    ends = torch.arange(1, count + 1, dtype=INT).npu()
    options = {"smooth_scales": t(count, 16, dtype=FLOAT), "group_index": ends, "quant_mode": 1}
    return npu.npu_swiglu_quant(t(count, 32), **options)


def gate_gradient(approximate):
    return npu.npu_geglu_grad(t(2, 16), t(2, 32), t(2, 16), -1, approximate)


def write_cache(dtype=HALF, cache=None):
    row, caches = t(1, 1, 16, dtype=dtype), [t(1, 2, 1, 16, dtype=cache or dtype) for _ in "kv"]
    return npu.npu_scatter_pa_kv_cache(row, row, *caches, zeros(1), cache_mode="Norm")


def decode(page):
    cache = t(1, 1, page, 80)
    options = {"block_table": zeros(1, 1), "block_size": page, "actual_seq_lengths_kv": [2]}
    return npu.npu_fused_infer_attention_score(
        t(1, 1, 1, 80), cache, cache, input_layout="BNSD", **options
    )


def rotate(shape):
    return npu.npu_rotary_mul(t(*shape), t(*shape), t(*shape))


def rotate_pair(table_heads):
    table = t(1, 2, table_heads, 64)
    return npu.npu_apply_rotary_pos_emb(t(1, 2, 2, 64), t(1, 2, 2, 64), table, table)


def gate(experts, count=1, groups=1):
    return npu.npu_moe_gating_top_k(t(1, experts), count, k_group=1, group_count=groups)


def count_tokens(counts=True, **options):
    options |= {"expert_num": 2, "active_expert_range": [0, 2], "expert_tokens_num_type": 1}
    return npu.npu_moe_init_routing_v2(
        t(2, 8), zeros(2, 1), expert_tokens_num_flag=counts, quant_mode=-1, **options
    )


def limit(needs, call, inside, past, chip="a2"):
    """`inside` and `past` are the call's one argument, or its options."""
    return pytest.param(needs, call, inside, past, id=needs, marks=pytest.mark.chip(chip))


LIMITS = [
    limit("query.dtype == key.dtype", infer, {"dtype": HALF}, {"dtype": BFLOAT}),
    limit("query.shape[-1] <= 512", infer, {"width": 512}, {"width": 528}),
    limit("query.shape[-1] <= 512", infer, {"width": 512}, {"width": 528}, "950"),
    limit("// heads <= 512", lambda width: infer("BSH", width, heads=2), 512, 528),
    limit("query.shape[3] % 16 == 0", infer, {"width": 80}, {"width": 72}),
    limit("// heads % 16 == 0", lambda width: infer("BSH", width, heads=2), 80, 72),
    limit("== 192 and", lambda width: infer(width=width, value_width=128), 192, 176),
    limit("query.shape[2] <= 256", packed, {"width": 256}, {"width": 272}),
    limit("in (64, 128, 192)", lambda width: packed(width=width, page=16), 64, 80),
    limit("sparse_mode not in (0, 1)", packed, {}, {"mask": 2}),
    limit("mask.shape[-2] == 2048", lambda side: packed(mask=side, sparse_mode=3), 2048, 1024),
    limit("mask is not None", lambda side: infer(mask=side, sparse_mode=3), 2048, 0),
    limit("block_size <= 1024", infer, {"page": 1024}, {"page": 1040}),
    limit("key_prefix is None", lambda page: infer(prefix=True, page=page), 0, 16),
    limit("query_rope.shape[-1] == 64", lambda rope: infer(width=128, rope=rope), 64, 32),
    limit("key_heads == 1", lambda heads: infer(width=512, rope=64, heads=heads), 1, 2),
    limit("lengths[-1] ==", lambda n: packed(width=128, rope=64, actual_seq_lengths=[n]), 2, 1),
    limit("bias.dtype == query.dtype", biased, HALF, FLOAT),
    limit("keep == 1", train_with_rope, 1.0, 0.5),
    limit("excess(query_ends, key_ends) <= 0", train_packed, (2, 4), (3, 4)),
    limit("<= after", lambda n: train_packed((3, 4), 4, next_tockens=n), 1, 0),
    limit("x.dtype == weight.dtype", grouped, {"weight": HALF}, {"weight": BFLOAT}),
    limit("bias.dtype == 'float32'", lambda bias: grouped(BFLOAT, bias=bias), FLOAT, BFLOAT),
    limit("bias.dtype == x.dtype", grouped, {"bias": HALF}, {"bias": FLOAT}),
    limit("scale.dtype == 'bfloat16'", int8_groups(BFLOAT), BFLOAT, FLOAT),
    limit("scale.dtype == 'float32'", int8_groups(HALF), FLOAT, BFLOAT),
    limit("groups.dtype == 'int64'", grouped, {"groups": LONG}, {"groups": INT}),
    limit("x.stride[0] == 1", groups_of_depth, torch.t, torch.detach),
    limit("weight.dtype == 'float16'", grouped, HALF, FLOAT, "310p"),
    limit("scale.shape[-1] <= 10240", gated_experts, 10240, 10304),
    limit("offset is not None", lambda offset: route(0, [1], offset), True, None),
    limit("scale.ndim == 2", lambda shape: route(1, shape), [1, 8], [1]),
    limit("bias.shape[0] >= experts.shape[1]", finalize, {"experts": 2}, {"experts": 1}),
    limit("routed.shape[1] % 32 == 0", finalize, 32, 48, "310p"),
    limit("groups.shape[-1] <= 1024", gate_groups, 1024, 1025),
    limit("approximate == 1", gate_gradient, 1, 0, "310p"),
    limit("p.shape[0] == logits.shape[0]", lambda n: npu.npu_top_k_top_p(t(2, 4), t(n)), 2, 1),
    limit("key.dtype in ('float16', 'bfloat16', 'int8')", write_cache, HALF, FLOAT),
    limit("key_cache.dtype == key.dtype", write_cache, {"cache": HALF}, {"cache": BFLOAT}),
]
BAND = {"mask": 2048, "sparse_mode": 4, "pre_tokens": 2, "next_tokens": 0}
LATENT = {"width": 512, "rope": 64}
LIMITS += [
    limit(*row, chip="950")
    for row in [
        ("query.dtype == key.dtype", infer, {"dtype": HALF}, {"dtype": BFLOAT}),
        ("mask is not None", lambda side: infer(mask=side, sparse_mode=3), 2048, 0),
        ("sparse_mode not in (0, 1)", infer, {}, {"mask": 2}),
        ("mask.size == 2048 * 2048", lambda side: infer(mask=side, sparse_mode=3), 2048, 1024),
        ("query.shape[-1] <= 128", lambda width: infer(width=width, value_width=64), 128, 144),
        ("sparse_mode in (0, 2, 3)", lambda width: infer(value_width=width, **BAND), 64, 32),
        ("block_size <= 1024", infer, {"page": 1024}, {"page": 1040}),
        ("block_size % 128 == 0", lambda page: infer(width=80, page=page), 128, 112),
        ("block_size <= 512", decode, 512, 528),
        ("query_rope.shape[-1] == 64", lambda rope: infer(width=128, rope=rope), 64, 32),
        ("key_heads == 1", lambda heads: infer(heads=heads, **LATENT), 1, 2),
        ("not in (1, 2)", lambda mode: infer(mask=2048, sparse_mode=mode, **LATENT), 3, 2),
        ("key_prefix is None", lambda rope: infer(width=128, prefix=True, rope=rope), 0, 64),
        ("query.shape[-1] == 128", train_with_rope, {"width": 128}, {"width": 64}),
        ("x.shape[-1] <= 1024", rotate, (1, 1, 2, 1024), (1, 1, 2, 1026)),
        ("x.ndim in (3, 4)", rotate, (1, 2, 32), (2, 32)),
        ("cos.shape[2] == 1", rotate_pair, 1, 2),
        ("x.shape[-1] <= 2048", gate, 2048, 2049),
        ("// 32) <= 64", lambda groups: gate(2 * groups, groups=groups), 64, 65),
        ("count <= groups_kept", lambda count: gate(8, count, 2), 4, 5),
        ("<= 2048", lambda n: npu.npu_moe_gating_top_k_softmax(t(1, n)), 2048, 2049),
        ("counts_tokens == 1", count_tokens, True, False),
        ("capacity <=", lambda n: count_tokens(drop_pad_mode=1, expert_capacity=n), 2, 3),
    ]
]


@pytest.mark.parametrize(("needs", "call", "inside", "past"), LIMITS)
def test_a_limit_holds_at_its_bound(findings, internal_formats, needs, call, inside, past):
    def make(given):
        return call(**given) if isinstance(given, dict) else call(given)

    make(inside)
    with pytest.raises(RuntimeError):
        make(past)
    (rejection,) = findings()
    assert rejection.rule == "refused-argument"
    assert needs in rejection.message
