"""An aclnn API doc. What is read from it gives a schema that reads back."""

from npuport._native import aclnn_doc
from npuport._native import opgen as native
from npuport.opgen import reading
from tools.fuzz.operators import DEFINITION, PAGE, rejecting
from tools.fuzz.sample import Sample

WORDS = [
    *("<tr>", "<td>", "</table>", "<sup>", "<!--", "<", "|@@|", "\n- @@（输出）：", "\n## ", "](."),
    *(
        "/*",
        "//",
        "(",
        ")",
        ",",
        "`",
        "const",
        "aclTensorList*",
        "int8_t",
        "Optional",
        "Ref",
        "Out",
    ),
    *(
        "最后一维",
        "不超过",
        "被8整除",
        "仅支持“@@”",
        "0-8",
        "9" * 30,
        "输入/输出",
        "GetWorkspaceSize(",
    ),
]

_DEFINITION = reading.read_definition(DEFINITION)


def samples() -> list[Sample]:
    return [Sample(PAGE.name, PAGE.read_bytes())]


def check(sample: Sample) -> None:
    with rejecting():
        api_doc = native.interpret(
            aclnn_doc.read_doc(
                sample.name, reading.plain(sample.data.decode(errors="replace")), reading.HTML
            )
        )
        assert "\n" not in api_doc.summary, "a summary has several lines"
        for prototype in api_doc.prototypes:
            texts = [[a.description, *a.limits.unread] for a in prototype.arguments]
            assert "\n" not in "".join(map("".join, texts)), "a description has several lines"
            native.conflicts(api_doc, prototype, _DEFINITION)
            draft = native.draft_schema(prototype, _DEFINITION, "").text
            assert native.read_schema(draft, prototype.place).text == draft, "a draft changes"
