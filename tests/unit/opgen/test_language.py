"""What a spec's expressions come to: in Python by running them, and in the kernel's text."""

import pytest

from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.opgen import plugin_kernel, reading, shapes
from npuport.opgen.rendering import render
from npuport.opgen.samples import Sample, Variation

X, OUT = "const aclTensor *x", "aclTensor *out"
LIKE = "outputs: {out: empty_like(x)}"


@pytest.fixture
def make(shop):
    def make(parameters, *lines, arguments=(X, OUT), results="Tensor"):
        page = shop.write_api_doc("aclnnThing", *arguments)
        schema = f"npu_thing({parameters}) -> {results}"
        text = "\n".join(["format: 1", f"page: {page}", f"schema: {schema}", *lines])
        return plugin_kernel.resolve(str(shop.spec), text)

    return make


def kernel(found):
    return " ".join(native.kernel_file(found.plan, "aclnn", []).split())


def run(found):
    """What aclnn is given for the first sample, and the results."""
    prepare = shapes.compiled(render("prepare.py", function=found.function), "prepare")
    sample = Sample(found.spec.samples[0], found.function)
    passed, results = prepare(pytest.fail)(**sample.arguments(Variation("float16", 1)))
    return passed, results()


@pytest.mark.parametrize(
    ("parameter", "given", "expression", "value"),
    [
        ("int n", "33", "round_up(n, 32)", 64),
        ("int n", "32", "round_up(n, 32)", 32),
        ("int n", "-33", "2 * round_up(n, 16 + 16)", -64),
        ("int n", "int8", "n", 1),
        ("Tensor n", "tensor(2, dtype=uint64)", "n.element_size()", 8),
        ("int n", "torch.float8_e5m2", "n", 23),
        ("int n", "torch_npu.hifloat8", "acl_code(n)", 34),
        ("int? n", "quint4x2", "int(n == code(quint4x2))", 1),
        ("int n", "float8_e8m0fnu", "int(n == torch_npu.float8_e8m0fnu)", 1),
        ("int n", "int4", "packed(x.shape, n)[-1]", 4),
        ("int n", "float4_e1m2fn_x2", "packed(x.shape, n)[-1]", 4),
        ("int n", "hifloat8", "packed(x.shape, n)[-1]", 8),
        ("ScalarType n", "bfloat16", "acl_code(n)", 27),
        ("ScalarType n", "bfloat16", "acl_code(promote(x.dtype, n))", 0),
        ("Scalar n", "2", "int(float(n) * 1.5)", 3),
        ("bool[2] n", "[False, True]", "n[0] + 2 * n[-1]", 2),
        ("int n", "0", "int(x.requires_grad)", 0),
    ],
)
def test_an_expression_has_its_value(make, parameter, given, expression, value):
    found = make(
        f"Tensor x, {parameter}",
        LIKE,
        f"call:\n  k: {expression}",
        f"samples: tensor(3, 8), {given}",
        arguments=(X, "int64_t k", OUT),
    )
    assert run(found)[0][1] == value


@pytest.mark.parametrize(
    ("expression", "cpp"),
    [
        ("int(n in [1 if last else 2])", "n == (last ? 1 : 2)"),
        ("int(flags[-1 if last else 0])", "flags.at((last ? -1 : 0) < 0 ?"),
    ],
)
def test_a_choice_stays_whole_where_cpp_makes_it_an_operand(make, expression, cpp):
    parameters = "Tensor x, int n, bool last, bool[2] flags"
    found = make(parameters, LIKE, f"call:\n  k: {expression}", arguments=(X, "int64_t k", OUT))
    assert cpp in kernel(found)


def test_an_expression_too_deep_for_python_is_refused(make):
    lines = LIKE, f"call:\n  k: {'(' * 990}1{')' * 990}", "samples: tensor(3)"
    with pytest.raises(UsageError, match="too many nested parentheses"):
        run(make("Tensor x", *lines, arguments=(X, "int64_t k", OUT)))


def test_a_dtype_that_torch_lacks_is_only_for_an_integer(make):
    with pytest.raises(UsageError, match="only a parameter of type int"):
        run(make("Tensor x", LIKE, "samples: tensor(4, dtype=hifloat8)"))
    with pytest.raises(UsageError, match=r"'fp3' is not one of torch_npu's dtypes .*int4"):
        make("Tensor x", LIKE, "call:\n  x: typed(x, torch_npu.fp3)")


@pytest.mark.parametrize(("wanted", "shape"), [(True, (3,)), (False, (0,))])
def test_an_absent_output_can_have_a_substitute(make, wanted, shape):
    found = make(
        "Tensor x, bool wanted",
        "outputs: {out: empty_like(x) if wanted else None}",
        "returns: value_or(out, empty([0], x.dtype))",
        f"samples: tensor(3), {wanted}",
    )
    passed, [result] = run(found)
    assert (passed[1] is not None, result.shape) == (wanted, shape)


@pytest.mark.parametrize(("passed", "variable"), [("x", "x_copy"), ("overwritten(x)", "x")])
def test_a_parameter_is_copied_unless_it_may_be_overwritten(make, passed, variable):
    found = make("Tensor x", f"call:\n  x: {passed}", "returns: x", arguments=["aclTensor *xRef"])
    assert f"EXEC_NPU_CMD(aclnnThing, {variable}); return {variable};" in kernel(found)


def test_an_absent_list_of_flags_is_a_null_pointer(make):
    arguments = X, "const aclBoolArray *mask", OUT
    assert (
        "if (mask.has_value()) { EXEC_NPU_CMD(aclnnThing, x, mask.value(), out); } else { "
        "std::nullptr_t mask_arg = nullptr; EXEC_NPU_CMD(aclnnThing, x, mask_arg, out); }"
    ) in kernel(make("Tensor x, bool[2]? mask=None", LIKE, arguments=arguments))


@pytest.mark.parametrize("symbolic", [False, True])
def test_a_kernel_with_symbolic_sizes_has_the_signature_for_either_section(make, symbolic):
    found = make("Tensor x, SymInt steps, SymInt[]? lengths=None", LIKE)
    schema, code = found.function.schema, native.kernel_file(found.plan, "aclnn", [])
    functions = native.cpp_functions("kernel.cpp", code, reading.CPP)
    [function] = [each for each in functions if each.name == schema.cpp_name(symbolic)]
    assert native.check_signature(schema, symbolic, [function]) == []
    assert "_symint" not in kernel(make("Tensor x, int steps", LIKE))


@pytest.mark.parametrize(
    ("call", "header"),
    [
        ("at_npu::native::custom_ops::get_npu_format(x)", "CustomFunctions.h"),
        ("at_npu::NPUGeneratorImpl().current_seed()", "NPUGeneratorImpl.h"),
    ],
)
def test_code_by_hand_gets_the_header_that_it_needs(make, call, header):
    let = f"let:\n  layout: {{type: int, cpp: '{call}', python: '2'}}"
    assert header in kernel(make("Tensor x", let, LIKE))
    assert header not in kernel(make("Tensor x", LIKE))


@pytest.mark.parametrize(("layout", "ranks"), [("ND", [5]), ("FRACTAL_NZ", []), ("ND、NZ", [])])
def test_the_rank_of_a_blocked_tensor_is_no_limit(shop, layout, ranks):
    page = shop.write_api_doc("aclnnThing", X, OUT)
    page.write_text(
        f"{page.read_text()}\n## aclnnThingGetWorkspaceSize\n\n"
        "| 参数名 | 输入/输出 | 描述 | 数据类型 | 数据格式 | 维度 |\n|---|---|---|---|---|---|\n"
        f"| x | 输入 | 权重 | INT8 | {layout} | 5 |\n"
    )
    limits = reading.read_api_doc(page).prototypes[0].arguments[0].limits
    assert (limits.dtypes, limits.ranks) == (["int8"], ranks)
