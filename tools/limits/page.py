"""Reads the structure of an operator's API doc: prototypes, parameter tables and remarks."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

PROTOTYPE = re.compile(r"aclnnStatus\s+(aclnn\w+)GetWorkspaceSize\s*\(([^)]*)\)")
TABLE = re.compile(r"<table.*?</table>", re.DOTALL)

# The products that we have a chip for, as the API docs spell them, less the spaces.
PRODUCTS = {
    "AtlasA2": "a2",
    "AtlasA3": "a3",
    "Ascend950": "950",
    "Atlas推理系列": "310p",
    "Atlas训练系列": "910a",
}


@dataclass
class Parameter:
    name: str
    c_type: str
    #: Counts from 0, in the prototype.
    position: int
    #: Its row of the table, by the first word of each column's heading.
    cells: dict[str, str] = field(default_factory=dict)

    @property
    def is_tensor(self) -> bool:
        return "aclTensor" in self.c_type

    def is_named_in(self, text: str) -> bool:
        return self.name in re.findall(r"\w+", text, re.ASCII)


@dataclass
class Remark:
    """An item of a list outside the tables, with the items nested in it."""

    #: The chips that it is about. None if it names no product.
    chips: frozenset[str] | None
    lines: list[str]


@dataclass
class Entry:
    """What an API doc says of one operator."""

    name: str
    parameters: list[Parameter]
    #: Those under its own table.
    remarks: list[Remark]
    #: The descriptions in its table of error codes.
    errors: list[str]
    #: The chips that the API doc says it runs on.
    chips: frozenset[str]
    #: The chips that the API doc says it does not run on.
    excluded_chips: frozenset[str]
    #: The section on constraints, which the API doc's operators share.
    constraints: str

    @property
    def converts(self) -> bool:
        """Whether an argument names the dtype of the result."""
        return any("aclDataType" in parameter.c_type for parameter in self.parameters)


def plain(markup: str) -> str:
    """The words of HTML or Markdown, with a line for each item of a list."""
    markup = re.sub(r"<sup>.*?</sup>|<!--.*?-->", "", markup, flags=re.DOTALL)
    markup = re.sub(r"</?(?:li|br|p)\b[^>]*>", "\n", markup)
    markup = re.sub(r"\[([^\]]*)\]\([^)]*\.md[^)]*\)", r"\1", markup)
    text = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>|[`*\\]", "", markup))
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())


def chips_named(markup: str) -> frozenset[str] | None:
    terms = "".join(re.findall(r"<term>(.*?)</term>", markup)).replace(" ", "")
    if not terms:
        return None
    return frozenset(chip for product, chip in PRODUCTS.items() if product in terms)


def sections(page: str) -> dict[str, str]:
    _, *parts = re.split(r"^##\s+(.*?)\s*$", page, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def rows(table: str) -> list[list[str]]:
    cells = r"<t[dh]\b[^>]*>(.*?)(?=<t[dh]\b|\Z)"
    return [
        [plain(cell) for cell in re.findall(cells, row, re.DOTALL)]
        for row in re.split(r"<tr\b[^>]*>", table)[1:]
    ]


def remarks(section: str) -> list[Remark]:
    """The remarks of a section. An item that starts with products opens one for those chips."""
    found: list[Remark] = []
    depth = -1
    # A table among the remarks gives combinations that we do not read, so it leaves its dtypes.
    flat = TABLE.sub(lambda table: "| " + plain(table[0]).replace("\n", " "), section)
    for line in flat.splitlines():
        if not (words := plain(line).removeprefix("-").strip()):
            continue
        indent = len(line) - len(line.lstrip())
        is_item = line.lstrip().startswith("- ")
        if (chips := chips_named(line)) is not None:
            after = plain(line.rpartition("</term>")[2]).lstrip("：: ")
            found.append(Remark(chips, [after]))
            depth = indent
        elif found and found[-1].chips is not None and (indent > depth or not is_item):
            found[-1].lines.append(words)
        else:
            found.append(Remark(None, [words]))
    return found


def parameters(prototype: str, table: str) -> list[Parameter]:
    prototype = re.sub(r"/\*.*?\*/|//[^\n]*", "", prototype)
    # The last two are always the workspace size and the executor.
    declared = [re.fullmatch(r"(.*?)(\w*)\W*", text, re.DOTALL) for text in prototype.split(",")]
    found = [Parameter(d[2], d[1], position) for position, d in enumerate(declared[:-2]) if d]
    headings, *body = rows(table) or [[]]
    headings = [re.split(r"[（( ]", heading)[0] for heading in headings]
    by_name = {re.split(r"\W", row[0])[0]: row for row in body if len(row) == len(headings) > 0}
    for parameter in found:
        parameter.cells = dict(zip(headings, by_name.get(parameter.name, ()), strict=False))
    return found


def chips_marked(section: str, mark: str) -> frozenset[str]:
    lines = [line for line in section.splitlines() if re.search(mark, line)]
    return chips_named("".join(lines)) or frozenset()


def entries(page: str) -> Iterator[Entry]:
    parts = sections(page)
    chips = chips_marked(parts.get("产品支持情况", ""), "√|(?<!不)支持")
    excluded = chips_marked(parts.get("产品支持情况", ""), "×|不支持") - chips
    constraints = plain(parts.get("约束说明", ""))
    for name, prototype in PROTOTYPE.findall(parts.get("函数原型", "")):
        section = parts.get(f"{name}GetWorkspaceSize", "")
        described, *returned = re.split(r"\*\*返回值", section, maxsplit=1)
        if table := TABLE.search(described):
            errors = [row[-1] for t in TABLE.findall("".join(returned)) for row in rows(t) if row]
            own = remarks(described[: table.start()] + described[table.end() :])
            found = parameters(prototype, table[0])
            yield Entry(name, found, own, errors, chips, excluded, constraints)
