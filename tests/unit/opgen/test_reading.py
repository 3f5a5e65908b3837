"""API docs, defs and specs: what is read from them, and what is said of a bad one."""

import pytest

from npuport.opgen import plugin_kernel, reading


def test_an_api_doc(shop):
    api_doc = reading.read_api_doc(shop.api_doc)
    (prototype,) = api_doc.prototypes
    assert (api_doc.chips, api_doc.summary) == (["a2", "950"], "用后一半做门，缩放前一半。")
    assert [(a.name, a.c_type, a.read, a.written, a.line) for a in prototype.arguments] == [
        ("x", "aclTensor*", True, False, 21),
        ("bias", "aclTensor*", True, False, 22),
        ("scale", "float", True, False, 23),
        ("gate", "char*", True, False, 24),
        ("y", "aclTensor*", False, True, 25),
    ]
    x, bias, _, gate, _ = (argument.limits for argument in prototype.arguments)
    assert (x.dtypes, x.ranks) == (["float32", "float16", "bfloat16"], [2, 3, 4])
    assert (x.last_axis_step, x.last_axis_max, x.unread) == (2, 256, ["元素个数必须少于一百万"])
    assert (bias.dtypes, bias.ranks, gate.choices) == ([], [1], ["sigmoid", "tanh"])


@pytest.mark.parametrize(
    "description",
    [
        "| 参数名 | 输入/输出 | 描述 |\n|---|---|---|\n"
        "| a | 输入 | 甲 |\n| b | 输出 | 乙 |\n| c | 输入/输出 | 丙 |",
        "- a（aclTensor*，计算输入）：甲\n- b(aclTensor\\*, 计算输出): 乙\n"
        "- c（计算输入|输出）：丙",
    ],
    ids=["markdown", "list"],
)
def test_other_layouts_of_the_arguments(shop, description):
    path = shop.write_api_doc("aclnnOther", "aclTensor* a", "aclTensor* b", "aclTensor* c")
    path.write_text(f"{path.read_text()}\n{description}\n")
    found = reading.read_api_doc(path).prototypes[0].arguments
    assert [(a.read, a.written, a.description) for a in found] == [
        (True, False, "甲"),
        (False, True, "乙"),
        (True, True, "丙"),
    ]


def test_a_def_gives_the_draft_its_defaults(shop):
    shop.edit(shop.spec, "schema:", "# schema:")
    found = plugin_kernel.load(shop.spec)
    assert found.conflicts == []
    assert found.function.schema.text == (
        'npu_scaled_gate(Tensor x, *, Tensor? bias=None, float scale=1.5, str gate="sigmoid")'
        " -> Tensor"
    )


def test_ports_that_a_loop_names(shop):
    loop = 'const char* kMore[] = {"p", "q"}; for (auto n : kMore) { this->Input(n); }'
    shop.edit(shop.definition, "this->AICore()", f"{loop} this->AICore()")
    assert [port.name for port in reading.read_definition(shop.definition).ports][-2:] == ["p", "q"]


@pytest.mark.parametrize(
    ("old", "new", "conflict"),
    [
        ("ParamType(OPTIONAL)", "ParamType(REQUIRED)", ":10: 'bias' is optional only on the page"),
        ("ge::DT_BF16", "ge::DT_INT8", ":9: 'x' may be int8 here, but not on the page"),
        ('String("sigmoid")', "Int(0)", ":13: 'gate' is int here, and char* on the page"),
        ('"scale"', '"alpha"', ":12: only the def has 'alpha'"),
        ("ascend950", "ascend910_93", ":6: the def has a kernel for a3"),
    ],
)
def test_a_conflict_is_shown(shop, capsys, old, new, conflict):
    shop.edit(shop.definition, old, new)
    assert shop.op("create", "--spec", shop.spec, "--no-build") == 0
    assert f"{shop.definition}{conflict}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip().replace("\n", "  \n").encode(),
    ],
    ids=["mark", "crlf", "cr", "blanks"],
)
def test_files_as_editors_save_them(shop, capsysbinary, saved):
    def patch():
        assert shop.op("create", "--spec", shop.spec, "--dry-run") == 0
        lines = capsysbinary.readouterr().out.partition(b"spec.yaml\n@@")[0].split(b"\n")
        return [line.rstrip() for line in lines]

    clean = patch()
    for path in (shop.spec, shop.api_doc, shop.definition):
        path.write_bytes(saved(path.read_text()))
    assert patch() == clean


@pytest.mark.parametrize(("encoding", "line"), [("gbk", 5), ("utf-16", 1)])
def test_another_encoding_is_named(shop, capsys, encoding, line):
    shop.api_doc.write_bytes(shop.api_doc.read_text().encode(encoding))
    assert shop.op("create", "--spec", shop.spec) == 2
    assert f"{shop.api_doc}:{line}: this is not UTF-8" in capsys.readouterr().err


OUTPUT = "empty(replace(x.shape, -1, half), x.dtype)"
FAULTS = [
    ("api_doc", "float            scale", "flaot scale", 23, "'flaot' is not an aclnn type"),
    ("api_doc", "*biasOptional,", "*x,", 22, "'x' twice"),
    ("api_doc", "**executor)", "**executor", 20, "no closing bracket"),
    (
        "api_doc",
        ",\n  aclOpExecutor  **executor",
        "",
        20,
        "does not end with a size and an executor",
    ),
    ("api_doc", "aclnnStatus aclnn", "aclnnStatus ", 1, "no prototype"),
    ("definition", 'Input("bias")', 'Input("bias"', 10, "not well-formed C++"),
    ("definition", "public OpDef", "public Other", 1, "derives from OpDef"),
    ("spec", "format: 1", "format: 2", 1, "reads format 1, not 2"),
    ("spec", "format: 1\n", "", 1, "starts with 'format: 1'"),
    ("spec", "outputs:", "output:", 11, "'output' is not one of"),
    ("spec", "let:", "def: again\nlet:", 5, "'def' is given twice"),
    ("spec", "  half", "\thalf", 6, "indented with spaces"),
    ("spec", "half: x", "half: *x", 6, "alphabetic or numeric"),
    ("spec", "let:", "summary: &a [*a]\nlet:", 5, "aliases"),
    ("spec", "let:", "summary: " + "[" * 30 + "\nlet:", 5, "deep nesting"),
    ("spec", "let:", "graph: maybe\nlet:", 5, "must be one of true, false"),
    ("spec", "aclnnScaledGate.md", "missing.md", 2, "no such file"),
    ("spec", "Tensor x,", "Tenser x,", 4, "'Tenser x' is not a torch type"),
    ("spec", "scale=1.5", "scale='big'", 4, "is str, where float is needed"),
    ("spec", "scale=1.5", "scale=\ufeff1.5", 4, "the default of 'scale' is not a plain literal"),
    ("spec", "bias=None", "bias=None\\", 4, "the default of 'bias' is not a plain literal"),
    ("spec", "*,", "*, float[] s=[1 2],", 4, "the default of 's' is not a plain literal"),
    ("spec", " -> Tensor", "", 4, "a schema has the form"),
    ("spec", "-> Tensor", "-> (Tensor, Tensor)", 4, "what is returned?"),
    ("spec", "float scale", "float alpha", 4, "scale (倍率。): no parameter has this name"),
    ("spec", f"outputs:\n  y: {OUTPUT}\n", "", 4, "y (结果。): what are its shape and dtype?"),
    ("spec", "  y:", "  z:", 12, "'z' is not among the arguments of aclnnScaledGate"),
    ("spec", OUTPUT, "x.shape", 12, "is int[], where Tensor is needed"),
    ("spec", OUTPUT, "empty(w.shape, x.dtype)", 12, "'w' is not one of bias, gate, half"),
    ("spec", OUTPUT, "empty(x.shape)", 12, "'empty' takes (int[], ScalarType), not (int[])"),
    ("spec", OUTPUT, "empty(x.shape,", 12, "not one Python expression"),
    ("spec", OUTPUT, "x) + (x", 12, "not one Python expression"),
    ("spec", OUTPUT, "open(1)", 12, "a spec has no 'open'"),
    ("spec", "let:", "unchecked: x.colour\nlet:", 5, "no check 'x.colour'"),
    ("spec", "tensor(3, 2), scale", "tensor(3, 3), scale", 15, "must be a multiple of 2"),
    ("spec", "tensor(3, 2), scale", "tensor(3, 2), size", 15, "'size' is given twice, or is no"),
    ("spec", "tensor(2, 8), tensor(3)", "tensor(2, 8)", 10, "does not fail its check"),
    ("spec", "  y = scale", "  z = scale", 16, "must assign y"),
    ("spec", "x.chunk(2, -1)", "x.chunk(2, -1", 16, "the reference is not Python"),
    ("spec", "let:", "backward: {x: npu_gone(grad)}\nlet:", 5, "npu_gone, which is not registered"),
]


@pytest.mark.parametrize(
    ("file", "old", "new", "line", "cause"), FAULTS, ids=[f[4] for f in FAULTS]
)
def test_a_fault_gets_its_file_line_and_cause(shop, capsys, file, old, new, line, cause):
    path, before = getattr(shop, file), shop.snapshot()
    shop.edit(path, old, new)
    assert shop.op("create", "--spec", shop.spec) == 2
    message = capsys.readouterr().err
    assert message.startswith(f"npuport: {path}:{line}: ")
    assert cause in message
    assert shop.snapshot() == before


@pytest.mark.parametrize(("line", "number"), [("name: npu_gate", 3), ("", 1)])
def test_a_question_has_a_place_without_a_schema(shop, capsys, line, number):
    shop.spec.write_text(f"format: 1\npage: aclnnScaledGate.md\n{line}")
    assert shop.op("create", "--spec", shop.spec) == 2
    assert f"{shop.spec}:{number}: the spec leaves these open" in capsys.readouterr().err


def test_a_file_past_the_limit(shop, capsys):
    shop.api_doc.write_bytes(b" " * (reading.MOST_BYTES + 1))
    assert shop.op("create", "--spec", shop.spec) == 2
    assert "over 4 MB" in capsys.readouterr().err
