"""Create, modify and adapt: which parts of an operator each may touch. They only plan the edits."""

import os
from dataclasses import dataclass
from pathlib import Path

from npuport._native import opgen as native
from npuport.chips import Finding
from npuport.errors import UsageError
from npuport.opgen import checking, checklist
from npuport.opgen.adapter import Adapter
from npuport.opgen.checklist import Checklist
from npuport.opgen.checkout import FUNCTIONS, Checkout, Entry, notes_folder
from npuport.opgen.generated import Generated
from npuport.opgen.pieces import PIECES, aclnn_chips
from npuport.opgen.recovering import recover

_TESTS = ("unit tests", "fake tests")


@dataclass(frozen=True)
class Scenario:
    summary: str
    adds: tuple[str, ...] = ()
    """The parts that it writes where they are missing."""
    rewrites: tuple[str, ...] = ()


SCENARIOS = {
    "complete": Scenario("add the parts that it lacks", adds=tuple(PIECES)),
    "variant": Scenario("add a new operator beside it", adds=tuple(PIECES)),
    "interface": Scenario("change its parameters or results", rewrites=tuple(PIECES)),
    "backward": Scenario(
        "add or change its derivative", ("schema", "baselines"), ("derivative", "unit tests")
    ),
    "fix": Scenario("fix its kernel", ("schema",), ("kernel", "meta", *_TESTS)),
    "950": Scenario(
        "give it an aclnn path for the 950", adds=("schema", "kernel", "meta", *_TESTS, "docs")
    ),
}

STATES = {
    "A": "it has an aclnn kernel and a legacy one",
    "B": "upstream's generator writes its aclnn kernel",
    "C": "it has a legacy kernel alone",
    "D": "it has no kernel",
    "E": "it has an aclnn kernel alone",
}


def entry_of(checkout: Checkout, name: str) -> Entry:
    if entry := checkout.registered().get(name):
        return entry
    raise UsageError(f"{checkout.root / FUNCTIONS} has no custom operator '{name}'")


def state(checkout: Checkout, name: str) -> str:
    """A key of STATES."""
    entry = checkout.registered().get(name)
    if entry is None:
        return "D"
    if entry.has("gen_opapi"):
        return "B"
    aclnn, legacy = (
        entry.has(space) and bool(checkout.kernels(entry.schema, space))
        for space in ("op_api", "acl_op")
    )
    return ("A" if legacy else "E") if aclnn else ("C" if legacy else "D")


def discover(checkout: Checkout, name: str) -> dict[str, list[str]]:
    """The files that hold each part of a registered operator."""
    schema = entry_of(checkout, name).schema
    return {part: piece.find(checkout, schema) for part, piece in PIECES.items()}


def create(checkout: Checkout, adapter: Adapter, atk: Path | None, mode: str = "create") -> None:
    for schema in adapter.schemas:
        if entry := checkout.registered().get(schema.full_name):
            raise UsageError(
                f"{checkout.root / FUNCTIONS}:{entry.node.line}: {schema.full_name} exists; "
                "see `op modify` and `op resume`"
            )
    _write(checkout, adapter, SCENARIOS["complete"], mode, atk)


def modify(
    checkout: Checkout, name: str, scenario: str, adapter: Adapter, atk: Path | None
) -> None:
    entry = entry_of(checkout, name)
    if scenario == "variant":
        return create(checkout, adapter, atk, f"modify, variant of {name}")
    if name != adapter.name:
        raise UsageError(
            f"{adapter.spec.schema.place}: the spec is of {adapter.name}, not of {name}"
        )
    if entry.has("gen_opapi"):
        raise UsageError(
            f"{checkout.root / FUNCTIONS}:{entry.node.line}: {STATES['B']}, from this entry"
        )
    if scenario == "backward" and not adapter.spec.backward:
        raise UsageError(f"{adapter.spec.file}:1: the spec has no 'backward'")
    return _write(checkout, adapter, SCENARIOS[scenario], f"modify, {scenario}", atk)


def restrict_to_950(checkout: Checkout, name: str) -> None:
    """For state E: a kernel that does not ask which chip it is on comes to reject the older."""
    for kernel in reversed(checkout.kernels(entry_of(checkout, name).schema)):
        file = kernel.place.file
        lines = checkout.text(file).split("\n")[kernel.body_line - 1 : kernel.last_line]
        if any("Ascend950" in line or "IsAclnnOnly" in line for line in lines):
            continue
        if not lines[0].rstrip().endswith("{"):
            raise UsageError(
                f"{checkout.root / file}:{kernel.body_line}: the body must start a new line"
            )
        checkout.insert_after(file, kernel.body_line, native.only_950_guard(name))


def mismatches(checkout: Checkout, adapter: Adapter) -> list[Finding]:
    prototype = adapter.plan.prototype
    names = [schema.full_name for schema in adapter.schemas]
    return checking.check(checkout, names, {prototype.name: prototype})


def _write(
    checkout: Checkout, adapter: Adapter, scenario: Scenario, mode: str, atk: Path | None
) -> None:
    generated = Generated(checkout, adapter.name)
    earlier = recover(checkout, adapter.name) if generated.unrecorded else ""
    touched = {}
    for part, piece in PIECES.items():
        before = checkout.edits()
        if part in scenario.adds + scenario.rewrites:
            piece.write(checkout, adapter, part in scenario.rewrites)
        touched[part] = [
            name for name, text in checkout.edits().items() if before.get(name) != text
        ]
    if adapter.spec.backward and touched["derivative"]:
        for finding in mismatches(checkout, adapter):
            if finding.rule.startswith("derivative-"):
                raise UsageError(f"{adapter.spec.backward[0].place}: {finding.message}")

    old = Checklist.find(checkout, adapter.name)
    cases = old.setting("ATK cases") if old else ""
    if atk:
        cases = os.path.relpath(atk.resolve(), checkout.root.resolve())
    text = checklist.draft(adapter, aclnn_chips(checkout, adapter), mode, cases, touched)
    notes = old.notes(earlier + text) if old else ""
    file = checklist.checklist_file(adapter.name)
    checkout.write(file, generated.record(file, text) + notes)
    _store_spec(checkout, adapter)


def _store_spec(checkout: Checkout, adapter: Adapter) -> None:
    """A person wrote the spec that was there, so it is copied before another takes its place."""
    file = checklist.spec_file(adapter.name)
    text = adapter.moved_to(checkout.root / notes_folder(adapter.name))
    if checkout.exists(file) and checkout.text(file) != text:
        Generated(checkout, adapter.name).keep(file, checkout.text(file))
    checkout.write(file, text)
