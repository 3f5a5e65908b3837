"""Which route a kernel takes on the A2. tests/emulator/on_npu/triton/check_routes.py runs them."""

import ast
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npuport.chips import find_chip
from npuport.scan import scan

OWN_PATH = """
import loader
def ready():
    return loader.build(["scale.cu"])
def scale(x):
    if x.is_cuda and ready():
        return ready().scale(x)
    return x * 2
"""


def extension(body):
    return f"at::Tensor scale();\n__global__ void k(float* x, int* n, int i) {{ {body} }}\n"


def open_notes(found):
    return [str(b.finding.fields["note"]) for b in found.blockers if b.state == "open"]


@pytest.mark.parametrize(
    ("body", "obstacle"),
    [
        ("x[0] = __shfl_sync(0xffffffff, x[0], 0);", "__shfl_sync"),
        ("x[atomicAdd(n, 1)] = 1;", "= atomicAdd"),
        ("float2 pair; x[0] = pair.x;", "float2"),
        ("do { x[i] = 0; } while (--i);", "do"),
        ("switch (i) { default: x[0] = 1; case 1: x[1] = 1; }", "case"),
        ("x[0] = overlap<float>(x, x + 5, i);", "overlap"),
        ("x[0] = power<3>(x[1]);", "power"),
        ("((int*)(x + 1))[0] = 1;", "(int*)"),
    ],
)
def test_a_kernel_that_is_not_translated_stays_open_until_its_slot_is_filled(
    scanned, body, obstacle
):
    found = scanned({"scale.cu": extension(body)}, "a2")
    [note] = open_notes(found)
    assert f"`{obstacle}`" in note
    ported = found.ported_files["scale.cu"].content.decode()
    assert len(open_notes(scanned({"scale.cu": ported}, "a2"))) == 1
    assert not open_notes(scanned({"scale.cu": ported.replace("# def kernel", "def kernel")}, "a2"))


def test_a_translation_is_made_once(scanned):
    found = scanned({"scale.cu": extension("x[threadIdx.x] *= 2;")}, "a2")
    ported = found.ported_files["scale.cu"].content.decode()
    assert "NPU_TRITON" in ported
    again = scanned({"scale.cu": ported}, "a2")
    assert not again.ported_files
    assert not open_notes(again)


@pytest.mark.parametrize(("chip", "takes_the_kernel"), [("a2", False), ("950", True)])
def test_the_projects_own_path_comes_before_a_translation(scanned, chip, takes_the_kernel):
    found = scanned({"scale.cu": extension("x[i] *= 2;"), "scale.py": OWN_PATH}, chip)
    assert ("scale.py" in found.ported_files) == takes_the_kernel


PIECES = """x[i] i n * & = += ++ -- + - / < > ? : ( ) [ ] { } ; ; ; , . :: 1 0.5f 1u 0x if else for
    while switch case default break continue return float int auto const __shared__ sizeof k min
    threadIdx.x static_cast<int> atomicAdd typedef using && !""".split()  # noqa: SIM905


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_body_gives_python_or_a_slot(tmp_path_factory, pieces):
    root = tmp_path_factory.mktemp("body")
    (root / "scale.cu").write_text(extension(" ".join(pieces) + ";"))
    for ported in scan(root, find_chip("a2")).ported_files.values():
        for source in re.findall(r'R"python\((.*?)\)python"', ported.content.decode(), re.S):
            ast.parse(source)


@pytest.mark.parametrize(
    ("own", "other", "is_left_to_cpp"),
    [
        ("const float EPS = 0.5;", "#define EPS 0.25", True),
        ("#ifndef EPS\n#define EPS 0.25\n#endif", "", True),
        ("#define EPS 0.25", "#define EPS 0.5", False),
    ],
)
def test_a_macro_that_may_not_hold_is_left_to_the_build(scanned, own, other, is_left_to_cpp):
    files = {"scale.cu": f"{own}\n{extension('x[i] = EPS;')}", "other.cuh": other}
    ported = scanned(files, "a2").ported_files["scale.cu"].content.decode()
    python, arguments = re.search(r'R"python(.*)python"(.*?);', ported, re.S).groups()
    assert ("EPS" in arguments, "0.25" not in python) == (is_left_to_cpp, is_left_to_cpp)
