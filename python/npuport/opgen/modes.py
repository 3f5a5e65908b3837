"""Create, modify and adapt: which parts of an operator each may touch. They only plan the edits."""

import os
from dataclasses import dataclass
from pathlib import Path

from npuport._native import opgen as native
from npuport.diagnostics import Diagnostic
from npuport.errors import UsageError
from npuport.language import language, tr, translatable
from npuport.opgen import checking, checklist, manual
from npuport.opgen.artifacts import ARTIFACTS, aclnn_chips, artifacts_of
from npuport.opgen.backward import backward_of
from npuport.opgen.checklist import Checklist
from npuport.opgen.checkout import FUNCTIONS, Checkout
from npuport.opgen.generated import Generated
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.recovering import recover

_TESTS = ("unit tests", "fake tests")


@dataclass(frozen=True)
class Scenario:
    summary: str
    adds: tuple[str, ...] = ()
    """The parts that it writes where they are missing."""
    rewrites: tuple[str, ...] = ()


SCENARIOS = {
    "complete": Scenario(translatable("add the parts that it lacks"), adds=tuple(ARTIFACTS)),
    "variant": Scenario(translatable("add a new operator beside it"), adds=tuple(ARTIFACTS)),
    "interface": Scenario(
        translatable("change its parameters or results"), rewrites=tuple(ARTIFACTS)
    ),
    "backward": Scenario(
        translatable("add or change its derivative"),
        ("schema", "baselines"),
        ("derivative", "unit tests"),
    ),
    "fix": Scenario(translatable("fix its kernel"), ("schema",), ("kernel", "meta", *_TESTS)),
    "950": Scenario(
        translatable("give it an aclnn path for the 950"),
        adds=("schema", "kernel", "meta", *_TESTS, "docs"),
    ),
}

STATES = {
    "A": translatable("it has an aclnn kernel and an aclop one"),
    "B": translatable("upstream's generator writes its aclnn kernel"),
    "C": translatable("it has an aclop kernel alone"),
    "D": translatable("it has no kernel"),
    "E": translatable("it has an aclnn kernel alone"),
}


def state(checkout: Checkout, name: str) -> str:
    """A key of STATES."""
    if name not in checkout.operators() and not checkout.overloads(name):
        return "D"
    entry = checkout.entry(name)
    if entry.has("gen_opapi"):
        return "B"
    # An ATen operator's kernel may come from a macro, or be that of a structured overload.
    is_aten = checkout.is_aten(name)
    aclnn, aclop = (
        entry.has(space) and (is_aten or bool(checkout.kernels(entry.schema, space)))
        for space in ("op_api", "acl_op")
    )
    if not aclnn and not aclop and entry.has("sparse"):
        raise UsageError(
            tr("{name} has a sparse kernel alone, which npuport does not adapt", name=name)
        )
    return ("A" if aclop else "E") if aclnn else ("C" if aclop else "D")


def legacy_backward(checkout: Checkout, name: str) -> list[str]:
    """Those of its backward operators that the 950 cannot run."""
    return [
        each
        for each in backward_of(checkout, name)
        if checkout.entry(each).has("acl_op") and state(checkout, each) == "C"
    ]


def discover(checkout: Checkout, name: str) -> dict[str, list[str]]:
    """The files that hold each part of a registered operator."""
    schema = checkout.entry(name).schema
    artifacts = artifacts_of(checkout, name)
    return {part: artifact.find(checkout, schema) for part, artifact in artifacts.items()}


def create(
    checkout: Checkout, plugin_kernel: PluginKernel, atk: Path | None, mode: str = "create"
) -> None:
    for schema in plugin_kernel.schemas:
        if entry := checkout.operators().get(schema.full_name):
            raise UsageError(
                tr(
                    "{path}:{line}: {full_name} exists; see `op modify` and `op resume`",
                    path=checkout.root / FUNCTIONS,
                    line=entry.node.line,
                    full_name=schema.full_name,
                )
            )
    _write(checkout, plugin_kernel, SCENARIOS["complete"], mode, atk)


def modify(
    checkout: Checkout, name: str, scenario: str, plugin_kernel: PluginKernel, atk: Path | None
) -> None:
    entry = checkout.entry(name)
    if scenario == "variant":
        return create(checkout, plugin_kernel, atk, f"modify, variant of {name}")
    if name != plugin_kernel.name:
        raise UsageError(
            tr(
                "{place}: the spec is of {name}, not of {other_name}",
                place=plugin_kernel.spec.schema.place,
                name=plugin_kernel.name,
                other_name=name,
            )
        )
    changes_schema = plugin_kernel.schemas[1:] or plugin_kernel.schemas[0].text != entry.schema.text
    if checkout.is_aten(name) and (changes_schema or plugin_kernel.spec.backward):
        raise UsageError(
            tr(
                "{file}:1: {name} is an ATen operator, so its schema and its derivative are "
                "torch's; give the spec its 'name' alone",
                file=plugin_kernel.spec.file,
                name=name,
            )
        )
    if scenario == "backward" and not plugin_kernel.spec.backward:
        raise UsageError(tr("{file}:1: the spec has no 'backward'", file=plugin_kernel.spec.file))
    return _write(checkout, plugin_kernel, SCENARIOS[scenario], f"modify, {scenario}", atk)


def restrict_to_950(checkout: Checkout, name: str) -> None:
    """For state E: a kernel that does not ask which chip it is on comes to reject the older."""
    for kernel in reversed(checkout.kernels(checkout.entry(name).schema)):
        file = kernel.place.file
        lines = checkout.text(file).split("\n")[kernel.body_line - 1 : kernel.last_line]
        if any("Ascend950" in line or "IsAclnnOnly" in line for line in lines):
            continue
        if not lines[0].rstrip().endswith("{"):
            raise UsageError(
                tr(
                    "{path}:{body_line}: the body must start a new line",
                    path=checkout.root / file,
                    body_line=kernel.body_line,
                )
            )
        checkout.insert_after(file, kernel.body_line, native.only_950_guard(name))


def mismatches(checkout: Checkout, plugin_kernel: PluginKernel) -> list[Diagnostic]:
    names = [schema.full_name for schema in plugin_kernel.schemas]
    return checking.check(checkout, names, plugin_kernel.prototypes)


def _write(
    checkout: Checkout, plugin_kernel: PluginKernel, scenario: Scenario, mode: str, atk: Path | None
) -> None:
    generated = Generated(checkout, plugin_kernel.name)
    earlier = recover(checkout, plugin_kernel.name) if generated.unrecorded else ""
    touched = {}
    for part, artifact in artifacts_of(checkout, plugin_kernel.name).items():
        before = checkout.edits()
        if part in scenario.adds + scenario.rewrites:
            artifact.write(checkout, plugin_kernel, part in scenario.rewrites)
        touched[part] = [
            name for name, text in checkout.edits().items() if before.get(name) != text
        ]
    chips = aclnn_chips(checkout, plugin_kernel)
    if "docs" in touched and any(touched.values()):
        before = checkout.edits()
        manual.refresh(checkout, plugin_kernel, chips)
        touched["docs"] += [
            name for name, text in checkout.edits().items() if before.get(name) != text
        ]
    if plugin_kernel.spec.backward and touched["derivative"]:
        for finding in mismatches(checkout, plugin_kernel):
            if finding.rule.startswith("derivative-"):
                raise UsageError(
                    f"{plugin_kernel.spec.backward[0].place}: {finding.message_in(language())}"
                )

    old = Checklist.find(checkout, plugin_kernel.name)
    cases = old.setting("ATK cases") if old else ""
    if atk:
        cases = os.path.relpath(atk.resolve(), checkout.root.resolve())
    legacy = legacy_backward(checkout, plugin_kernel.name) if "950" in chips else []
    text = checklist.draft(plugin_kernel, chips, mode, cases, touched, legacy)
    notes = old.notes(earlier + text) if old else ""
    file = checklist.checklist_file(plugin_kernel.name)
    checkout.write(file, generated.record(file, text) + notes)
    checklist.store_spec(checkout, plugin_kernel)
