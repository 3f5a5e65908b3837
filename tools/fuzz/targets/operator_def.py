"""An operator's def, and the reader of kernels, which takes any C++."""

from npuport._native import aclnn_doc
from npuport._native import opgen as native
from npuport.opgen import reading
from tools.fuzz.operators import DEFINITION, PAGE, rejecting
from tools.fuzz.sample import Sample

WORDS = [
    *('this->Input("@@")', ".Attr(@@)", ".ListInt({@@})", "{@@}", "(@@)", '"', "DYNAMIC", "1e999"),
    *("\n#define kUnit @@\n", "for (auto n : kFloats) { Input(n); }", "using a = @@;", "&", "*"),
    *("EXEC_NPU_CMD(aclnnScaledGate, @@);", "EXEC_NPU_CMD();", "auto x = 1, *y;", "typedef @@;"),
]

_PAGE = reading.read_api_doc(PAGE)


def samples() -> list[Sample]:
    return [Sample(DEFINITION.name, DEFINITION.read_bytes())]


def check(sample: Sample) -> None:
    text, prototype = reading.plain(sample.data.decode(errors="replace")), _PAGE.prototypes[0]
    with rejecting():
        for function in native.cpp_functions(sample.name, text, reading.CPP):
            native.check_signature(native.draft_schema(prototype, None, ""), False, [function])
            for call in function.calls:
                native.check_call(call, prototype)
        definition = aclnn_doc.read_definition(sample.name, text, reading.CPP)
        native.conflicts(_PAGE, prototype, definition)
        native.read_schema(native.draft_schema(prototype, definition, "").text, prototype.place)
