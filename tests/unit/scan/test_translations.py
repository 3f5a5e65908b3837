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


def test_a_character_constant_of_several_digits_is_not_taken_for_a_number(scanned):
    assert not translation(scanned, "x[0] = '12';")
