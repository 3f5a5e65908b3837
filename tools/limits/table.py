"""Turns what the API docs say into rows of the tables in data/operators."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from npuport.chips import all_chips, rows
from npuport.opgen.dtypes import exists_on

from . import dtypes, shapes
from .cases import seen_in_cases
from .doc import Operator, Parameter, definitions_in, operators_in

CHIPS = [chip.name for chip in all_chips()]


class Limit(NamedTuple):
    operator: str
    chips: str
    position: str
    argument: str
    dtypes: str
    promoted: str
    follows: str
    instead: str
    ranks: str
    last_axis_max: str
    last_axis_step: str
    source: str


class Absence(NamedTuple):
    operator: str
    chips: str
    source: str


class Attention(NamedTuple):
    operator: str
    chips: str
    B: str
    N: str
    S: str
    D: str
    query: str
    key: str
    mask: str
    heads: str
    layout: str
    sparse_mode: str
    source: str


def as_text(ranks: set[int]) -> str:
    if len(ranks) > 1 and len(ranks) == max(ranks) - min(ranks) + 1:
        return f"{min(ranks)}-{max(ranks)}"
    return " ".join(map(str, sorted(ranks)))


def lacking(chip: str) -> set[str]:
    """The dtypes that a chip has for no operator, which most API docs do not repeat."""
    return {dtype for dtype in dtypes.NAMES if not exists_on(dtype, chip)}


def checked_tensors(operator: Operator) -> list[Parameter]:
    """An output follows from the inputs, unless there are none or an argument gives its dtype."""
    tensors = [parameter for parameter in operator.parameters if parameter.is_tensor]
    inputs = [tensor for tensor in tensors if not tensor.is_output]
    return tensors if operator.converts or not inputs else inputs


def limits_of(operator: Operator, folder: Path, source: str) -> Iterator[Limit]:
    code = code_of(operator.name, folder)
    cases = seen_in_cases(operator.name, folder)
    definitions = list(definitions_in(folder))
    for parameter in checked_tensors(operator):
        seen = cases[parameter.position]
        by_chip = {
            chip: dtypes.allowed(operator, parameter, chip, code) for chip in operator.doc.chips
        }
        # A case does not say which chip it is for.
        on_any_chip = set().union(*by_chip.values())
        is_belied = not seen.dtypes & set(dtypes.NAMES) <= on_any_chip
        # An interface may cast for its kernel, but hardly every dtype that it takes.
        if of_kernel := dtypes.defined(parameter, definitions):
            is_belied |= on_any_chip.isdisjoint(of_kernel)
        chips_by_dtypes = defaultdict(list)
        for chip in CHIPS:
            if chip in by_chip:
                allowed = set() if is_belied else by_chip[chip] - lacking(chip)
                if "uint64" in allowed and "scale" in parameter.name.lower():
                    allowed.add("int64")  # That is how npu_trans_quant_param gives a packed scale.
                chips_by_dtypes[" ".join(dtypes.in_order(allowed))].append(chip)
        leader, instead = dtypes.follows(operator, parameter) or (None, set())
        ranks = shapes.ranks(operator, parameter, code)
        if not seen.ranks <= ranks:
            ranks = set()
        last_axis = shapes.last_axis(parameter)
        for allowed_text, chips in chips_by_dtypes.items():
            if allowed_text or ranks or any(last_axis):
                yield Limit(
                    operator=operator.name,
                    chips=" ".join(chips),
                    position=str(parameter.position),
                    argument=parameter.name,
                    dtypes=allowed_text,
                    promoted="yes" if dtypes.is_promoted(operator, parameter) else "no",
                    follows=str(leader.position) if leader else "",
                    instead=" ".join(dtypes.in_order(instead)),
                    ranks=as_text(ranks),
                    last_axis_max=str(last_axis.at_most or ""),
                    last_axis_step=str(last_axis.multiple_of or ""),
                    source=source,
                )


def code_of(name: str, folder: Path) -> str:
    """The C++ files under an operator's folder that define its interface."""
    files = (file for file in sorted(folder.rglob("aclnn_*.cpp")) if "op_api" in file.parts)
    texts = (file.read_text(encoding="utf-8", errors="replace") for file in files)
    return "".join(text for text in texts if re.search(rf"\b{name}GetWorkspaceSize\s*\(", text))


def absences_of(operator: Operator, source: str) -> Iterator[Absence]:
    """Only for fused operators and the chips with few: elsewhere the docs deny what is in use."""
    few = (row["name"] for row in rows("chips") if row["fused_operators"] == "no")
    chips = [chip for chip in few if chip in operator.doc.excluded_chips]
    if chips and operator.doc.chips and source.startswith("ops-transformer "):
        yield Absence(operator.name, " ".join(chips), source)


def attentions_of(operator: Operator, source: str) -> Iterator[Attention]:
    by_name = {p.name.removesuffix("Optional"): str(p.position) for p in operator.parameters}
    names = ("query", "key", "attenMask", "headNum", "inputLayout", "sparseMode")
    bounds = shapes.axis_bounds(operator)
    if operator.name.startswith("aclnnFlashAttention") and bounds and by_name.keys() >= set(names):
        chips = " ".join(chip for chip in CHIPS if chip in operator.doc.chips)
        cells = [*(str(bounds.get(axis, "")) for axis in "BNSD"), *(by_name[n] for n in names)]
        yield Attention._make([operator.name, chips, *cells, source])


@dataclass
class Tables:
    limits: list[Limit] = field(default_factory=list)
    absent: list[Absence] = field(default_factory=list)
    attention: list[Attention] = field(default_factory=list)

    def read(self, checkout: Path, operators: set[str]) -> None:
        """Add what a checkout's API docs say of these operators. The first of each counts."""
        unread = operators - {limit.operator for limit in self.limits}
        for path in sorted(checkout.glob("*/*/**/docs/aclnn*.md")):
            folder = path.parent.parent.relative_to(checkout)
            if folder.parts[0] == "experimental":
                continue
            source = f"{checkout.name} {folder.as_posix()}"
            for operator in operators_in(path):
                if operator.name in unread:
                    unread.remove(operator.name)
                    self.limits += limits_of(operator, checkout / folder, source)
                    self.absent += absences_of(operator, source)
                    self.attention += attentions_of(operator, source)
