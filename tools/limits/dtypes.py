"""Which dtypes an argument may have on a chip. Whatever is in doubt counts as allowed."""

import functools
import re
from collections.abc import Iterable

from .page import Entry, Parameter

# In the order in which the table lists them.
SPELLINGS = {
    "float32": "FLOAT FLOAT32 FP32",
    "float16": "FLOAT16 FP16",
    "bfloat16": "BFLOAT16 BF16",
    "float64": "DOUBLE FLOAT64",
    "bool": "BOOL",
    **{f"{sign}int{n}": f"{sign}int{n}".upper() for sign in ("", "u") for n in (8, 16, 32, 64)},
    **{f"complex{n}": f"COMPLEX{n}" for n in (32, 64, 128)},
    "float8_e4m3fn": "FLOAT8_E4M3FN FLOAT8_E4M3",
    "hifloat8": "HIFLOAT8 HIF8",
    **{name: name.upper() for name in ("float8_e5m2", "float8_e8m0", "float6_e3m2", "float6_e2m3")},
    **{name: name.upper() for name in ("float4_e2m1", "float4_e1m2", "int4", "uint1")},
}
NAMES = {word: name for name, words in SPELLINGS.items() for word in words.split()}
INTEGERS = {name for name in SPELLINGS if "int" in name or name == "bool"}

DTYPE = rf"(?<![A-Za-z0-9])(?:{'|'.join(NAMES)})(?![A-Za-z0-9_])"
DTYPES = rf"{DTYPE}(?:\s*[、，,/和或]\s*{DTYPE})*"
# "[The arguments x and y's] [dtype] does not support | only supports | supports A, B[ dtypes]."
STATEMENT = re.compile(
    r"(?P<subject>(?:[入出]参|参数|可选|输[入出]|[A-Za-z0-9_、，和与\s])*?)的?(?P<noun>数据类型)?"
    rf"(?P<verb>不支持|[仅只]支持|支持)(?P<dtypes>{DTYPES})(?:数据类型|类型)?"
)
SOURCE_LIST = re.compile(r"\b(\w++)[\s=]*+\{(\s*+[\w:]*DT_[\w:,\s]*+)\}")
LATEST_CHIP = re.compile("950|910_95|REGBASE|3510", re.IGNORECASE)


def named(text: str) -> set[str]:
    return {NAMES[word] for word in re.findall(DTYPE, text)}


def in_order(dtypes: Iterable[str]) -> list[str]:
    return sorted(dtypes, key=list(SPELLINGS).index)


def defined(parameter: Parameter, definition: str) -> set[str]:
    """What the kernel's definition takes for the input of this name, on any chip."""
    words = re.findall("[A-Z]?[a-z0-9]+", parameter.name.removesuffix("Optional"))
    entry = rf'Input\("{"_".join(words).lower()}"\)[^;]*?\.DataType\(\s*\{{([^}}]*)'
    return named(" ".join(re.findall(entry, definition)))


def listed(parameter: Parameter) -> set[str]:
    """The dtypes of its cell, which are those of all chips together. Empty unless it is a list."""
    cell = re.sub("（[^（）A-Z]*Tensor）", "", parameter.cells.get("数据类型", ""))
    return named(cell) if re.fullmatch(rf"{DTYPES}。?", cell) else set()


@functools.cache
def source_lists(code: str, chip: str) -> list[set[str]]:
    """The lists of dtypes in an operator's C++ that may be this chip's."""
    code = re.sub(r"//[^\n]*", "", code)
    return [
        named(dtypes)
        for name, dtypes in SOURCE_LIST.findall(code)
        if chip == "950" or not LATEST_CHIP.search(name)
    ]


def overlooked(entry: Entry, parameter: Parameter, lists: list[set[str]]) -> set[str]:
    """The dtypes that the operator's code seems to take here, and its API doc omits."""
    cell = listed(parameter)
    on_page = named(" ".join(p.cells.get("数据类型", "") for p in entry.parameters if p.is_tensor))
    wider = [dtypes for dtypes in lists if dtypes >= cell - {"bfloat16"}]
    extra = (set().union(*wider) | (set().union(*lists) - on_page)) - cell
    # The list for an operator's values also holds all the dtypes of its indices.
    return extra & INTEGERS if cell <= INTEGERS else extra


def is_about(subject: str, entry: Entry, parameter: Parameter) -> bool:
    """A statement that names no argument is about those with the first tensor's dtypes."""
    if names := re.findall(r"[A-Za-z]\w*", subject, re.ASCII):
        return parameter.name in names
    return listed(parameter) == listed(next(p for p in entry.parameters if p.is_tensor))


def is_cast_first(entry: Entry, parameter: Parameter) -> bool:
    """Whether an input is converted to a dtype argument, so that only the result's is checked."""
    is_input = parameter.cells.get("输入/输出") != "输出"
    return entry.converts and is_input and "转换" in parameter.cells.get("使用说明", "")


def allowed(entry: Entry, parameter: Parameter, chip: str, code: str) -> set[str]:
    """Empty where nothing is known. `code` is the C++ that defines the operator, if it is open."""
    dtypes = listed(parameter)
    if not dtypes or is_cast_first(entry, parameter):
        return set()
    denied: set[str] = set()
    doubtful = named(parameter.cells.get("使用说明", ""))
    doubtful |= overlooked(entry, parameter, source_lists(code, chip))
    for remark in entry.remarks:
        if remark.chips is None or chip not in remark.chips:
            continue
        conditional = False
        for clause in re.split("[。；;\n]", "\n".join(remark.lines)):
            statement = None if conditional else STATEMENT.fullmatch(clause.strip())
            conditional |= clause.endswith(("：", ":"))
            if statement is None:
                doubtful |= named(clause) - listed(parameter)
            elif is_about(statement["subject"], entry, parameter):
                stated = named(statement["dtypes"])
                if statement["verb"] == "不支持":
                    denied |= stated
                elif statement["verb"] != "支持" or (statement["noun"] and len(stated) > 1):
                    dtypes = stated
                else:
                    doubtful |= stated
    return (dtypes | doubtful) - denied


def follows(entry: Entry, parameter: Parameter) -> tuple[Parameter, set[str]] | None:
    """The argument whose dtype this one must have, and the dtypes that it may have instead."""
    pattern = rf"数据类型与(?:输入)?([A-Za-z]+)(?:一致|相同)或为({DTYPES})"
    if stated := re.search(pattern, parameter.cells.get("使用说明", "")):
        for leader in entry.parameters:
            if leader.name == stated[1] and leader.is_tensor:
                return leader, named(stated[2])
    return None


def is_promoted(entry: Entry, parameter: Parameter) -> bool:
    """Whether the operator may look only at the dtype that its arguments promote to."""
    own = parameter.cells.get("使用说明", "") + parameter.cells.get("描述", "")
    others = [*entry.errors, *(p.cells.get("使用说明", "") for p in entry.parameters)]
    return "推导" in own or any("推导" in text and parameter.is_named_in(text) for text in others)
