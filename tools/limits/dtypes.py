"""Which dtypes an argument may have on a chip. Whatever is in doubt counts as allowed."""

import functools
import re
from collections.abc import Iterable

from npuport._native import aclnn_doc
from npuport._native.aclnn_doc import Verb
from npuport.chips import rows

from .doc import Operator, Parameter

#: CANN's, in the order in which the table lists them.
NAMES = [row["name"] for row in rows("dtypes") if row["acl"]]
INTEGERS = {row["name"] for row in rows("dtypes") if row["category"] in ("integer", "boolean")}

SOURCE_LIST = re.compile(r"\b(\w++)[\s=]*+\{(\s*+[\w:]*DT_[\w:,\s]*+)\}")
LATEST_CHIP = re.compile("950|910_95|REGBASE|3510", re.IGNORECASE)


def named(text: str) -> set[str]:
    return set(aclnn_doc.dtypes_in(text))


def in_order(dtypes: Iterable[str]) -> list[str]:
    return sorted(dtypes, key=NAMES.index)


def defined(parameter: Parameter, definitions: list[aclnn_doc.Definition]) -> set[str]:
    """What the kernel's definition takes for the input of this name, on any chip."""
    words = re.findall("[A-Z]?[a-z0-9]+", parameter.name.removesuffix("Optional"))
    name = "_".join(words).lower()
    ports = (port for definition in definitions for port in definition.ports if port.is_input)
    return {dtype for port in ports if port.name == name for dtype in port.dtypes}


def listed(parameter: Parameter) -> set[str]:
    """The dtypes of its cell, which are those of all chips together. Empty unless it is a list."""
    return named(parameter.row.dtypes) if parameter.limits.dtypes else set()


@functools.cache
def source_lists(code: str, chip: str) -> list[set[str]]:
    """The lists of dtypes in an operator's C++ that may be this chip's."""
    code = re.sub(r"//[^\n]*", "", code)
    return [
        named(dtypes)
        for name, dtypes in SOURCE_LIST.findall(code)
        if chip == "950" or not LATEST_CHIP.search(name)
    ]


def overlooked(operator: Operator, parameter: Parameter, lists: list[set[str]]) -> set[str]:
    """The dtypes that the operator's code seems to take here, and its API doc omits."""
    cell = listed(parameter)
    in_doc = named(" ".join(p.row.dtypes for p in operator.parameters if p.is_tensor))
    wider = [dtypes for dtypes in lists if dtypes >= cell - {"bfloat16"}]
    extra = (set().union(*wider) | (set().union(*lists) - in_doc)) - cell
    # The list for an operator's values also holds all the dtypes of its indices.
    return extra & INTEGERS if cell <= INTEGERS else extra


def is_about(statement: aclnn_doc.DtypeStatement, operator: Operator, parameter: Parameter) -> bool:
    """A statement that names no argument is about those with the first tensor's dtypes."""
    if statement.names:
        return parameter.name in statement.names
    return listed(parameter) == listed(next(p for p in operator.parameters if p.is_tensor))


def is_cast_first(operator: Operator, parameter: Parameter) -> bool:
    """Whether an input is converted to a dtype argument, so that only the result's is checked."""
    is_input = not parameter.is_output
    return operator.converts and is_input and "转换" in parameter.row.usage


def allowed(operator: Operator, parameter: Parameter, chip: str, code: str) -> set[str]:
    """Empty where nothing is known. `code` is the C++ that defines the operator, if it is open."""
    dtypes = listed(parameter)
    if not dtypes or is_cast_first(operator, parameter):
        return set()
    denied: set[str] = set()
    doubtful = named(parameter.row.usage)
    doubtful |= overlooked(operator, parameter, source_lists(code, chip))
    notes = (note for note in operator.notes if chip in (note.chips or ()))
    for statement in (statement for note in notes for statement in note.statements):
        stated = set(statement.dtypes)
        if statement.verb in (Verb.unread, Verb.adds):
            doubtful |= stated - listed(parameter)
        elif not is_about(statement, operator, parameter):
            continue
        elif statement.verb == Verb.excludes:
            denied |= stated
        elif statement.verb == Verb.only:
            dtypes = stated
        else:
            doubtful |= stated
    return (dtypes | doubtful) - denied


def follows(operator: Operator, parameter: Parameter) -> tuple[Parameter, set[str]] | None:
    """The argument whose dtype this one must have, and the dtypes that it may have instead."""
    pattern = r"数据类型与(?:输入)?([A-Za-z]+)(?:一致|相同)或为([A-Z][A-Z0-9_、，,/和或 ]*)"
    if stated := re.search(pattern, parameter.row.usage):
        for leader in operator.parameters:
            if leader.name == stated[1] and leader.is_tensor and named(stated[2]):
                return leader, named(stated[2])
    return None


def is_promoted(operator: Operator, parameter: Parameter) -> bool:
    """Whether the operator may look only at the dtype that its arguments promote to."""
    own = parameter.row.usage + parameter.row.description
    others = [*operator.errors, *(p.row.usage for p in operator.parameters)]
    return "推导" in own or any("推导" in text and parameter.is_named_in(text) for text in others)
