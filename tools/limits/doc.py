"""An operator as its API doc describes it. src/aclnn_doc parses; this chooses what counts.

A wrong limit rejects a program that works, so only what is in the docs' standard layout counts.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from npuport._native import aclnn_doc
from npuport.errors import UsageError
from npuport.opgen import reading


@dataclass
class Parameter:
    name: str
    c_type: str
    #: Counts from 0, in the prototype.
    position: int
    row: aclnn_doc.Row
    limits: aclnn_doc.Limits

    @property
    def is_tensor(self) -> bool:
        return "aclTensor" in self.c_type

    @property
    def is_output(self) -> bool:
        return self.row.direction == "输出" and self.row.direction_heading.startswith("输入/输出")

    def is_named_in(self, text: str) -> bool:
        return self.name in re.findall(r"\w+", text, re.ASCII)


@dataclass
class Operator:
    name: str
    parameters: list[Parameter]
    #: Those under its own table.
    notes: list[aclnn_doc.Note]
    errors: list[str]
    doc: aclnn_doc.Doc

    @property
    def converts(self) -> bool:
        """Whether an argument names the dtype of the result."""
        return any("aclDataType" in parameter.c_type for parameter in self.parameters)


def _parameter(stated: aclnn_doc.Parameter, position: int) -> Parameter:
    """A row counts only if it is regular and spells the name as the prototype does."""
    if stated.row.regular and stated.row.name == stated.c_name:
        return Parameter(stated.c_name, stated.c_type, position, stated.row, stated.limits)
    return Parameter(stated.c_name, stated.c_type, position, aclnn_doc.Row(), aclnn_doc.Limits())


def operators_in(path: Path) -> Iterator[Operator]:
    """Those in the standard layout. Some docs are of functions with one phase, and have none."""
    try:
        doc = reading.parse_api_doc(path)
    except UsageError:
        return
    for prototype in doc.prototypes:
        if doc.tagged and prototype.regular:
            parameters = [_parameter(each, n) for n, each in enumerate(prototype.parameters)]
            notes = [note for note in prototype.notes if note.tagged]
            yield Operator(prototype.name, parameters, notes, prototype.errors, doc)


def definitions_in(folder: Path) -> Iterator[aclnn_doc.Definition]:
    for path in sorted(folder.glob("op_host/*_def.cpp")):
        try:
            yield reading.read_definition(path)
        except UsageError:
            continue
