"""Two spellings of one kernel have one translation to Triton."""

import re

import pytest


def translation(scanned, body):
    kernel = f"at::Tensor run();\n__global__ void k(int* x, int n) {{ {body} }}\n"
    ported = scanned({"k.cu": kernel}, "a2").ported_files["k.cu"].content.decode()
    return re.findall(r'NPU_TRITON\(R"python\((.*?)\)python"', ported, re.S)


@pytest.mark.parametrize(
    ("body", "plain"),
    [
        ("x[0] -= '0';", "x[0] -= 48;"),
        ("x[0] = 1'000;", "x[0] = 1000;"),
        ("while (--n) if (++x[0] == n) return;", "while (--n) { if (++x[0] == n) return; }"),
    ],
)
def test_a_spelling_changes_nothing(scanned, body, plain):
    [expected] = translation(scanned, plain)
    assert translation(scanned, body) == [expected]


def test_a_variable_may_be_named_like_a_cast(scanned):
    [expected] = translation(scanned, "int x_copy = x[0]; x[1] = x_copy * 2;")
    assert translation(scanned, "int x_cast = x[0]; x[1] = x_cast * 2;") == [
        expected.replace("x_copy", "x_cast")
    ]


@pytest.mark.parametrize("value", ["'12'", "bit_cast<int>(0.5f)"])
def test_what_only_looks_like_a_number_or_a_conversion_is_not_translated(scanned, value):
    assert not translation(scanned, f"x[0] = {value};")
