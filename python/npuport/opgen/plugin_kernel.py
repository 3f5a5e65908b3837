"""One operator's op-plugin kernel: its spec, its API doc and its def, read and resolved."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from npuport._native import aclnn_doc
from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen import reading
from npuport.opgen.checkout import Checkout


@dataclass(frozen=True, eq=False)
class PluginKernel:
    text: str
    """The spec, as it was written."""
    spec: native.Spec
    api_docs: list[native.ApiDoc]
    """One for each call."""
    conflicts: list[str]
    """Where the def disagrees with the API doc."""
    plan: native.Plan
    first_release: bool = False
    """Whether it is printed as the first release printed it. That kept no record of its text, so
    this is how a person's edits to it are told apart."""

    @property
    def function(self) -> native.Function:
        return self.plan.functions[0]

    @property
    def api_doc(self) -> native.ApiDoc:
        """The first call's, which gives the operator's summary and formula."""
        return self.api_docs[0]

    @property
    def calls(self) -> list[native.Call]:
        return calls_of(self.function)

    @property
    def prototypes(self) -> dict[str, native.Prototype]:
        return {call.prototype.name: call.prototype for call in self.calls}

    @property
    def has_reference(self) -> bool:
        return all(call.reference.text for call in self.calls)

    @property
    def chips(self) -> list[str]:
        """Those that have, by the API docs, some version of each aclnn operator that it calls."""
        docs = iter(self.api_docs)
        served = [[c for _ in choice for c in next(docs).chips] for choice in self.function.choices]
        return [chip for chip in dict.fromkeys(served[0]) if all(chip in each for each in served)]

    def required_chips(self) -> list[str]:
        """`chips`, where having none is an error."""
        if not (chips := self.chips):
            raise UsageError(
                tr("{file}:1: the API doc names no chip that npuport knows", file=self.api_doc.file)
            )
        return chips

    def below_950(self, *, has_aclop: bool) -> str:
        """What the older chips do. Unless the spec says, an operator keeps its aclop path."""
        return self.spec.below_950 or (
            "legacy" if has_aclop else "error" if self.chips == ["950"] else "aclnn"
        )

    @property
    def older_canns(self) -> list[list[str]]:
        """What a CANN must lack for the kernel to pass over its first version, its second..."""
        lacking: list[list[str]] = [[]]
        for call in self.calls:
            probes = native.probes_in(call.when.cpp) if call.when else []
            if new := [probe.subject for probe in probes if probe.subject not in lacking[-1]]:
                lacking.append(lacking[-1] + new)
        return lacking[1:]

    @property
    def name(self) -> str:
        """The name that users call, and that of its notes, its tests and its manual page."""
        return (self.plan.public_wrapper or self.function.schema).full_name

    @property
    def implementations(self) -> list[tuple[native.Schema, native.Function]]:
        """Every torch function that it defines, with the steps that give its results."""
        public_wrapper = (
            [(self.plan.public_wrapper, self.function)] if self.plan.public_wrapper else []
        )
        return [(function.schema, function) for function in self.plan.functions] + public_wrapper

    @property
    def schemas(self) -> list[native.Schema]:
        return [schema for schema, _ in self.implementations]

    @property
    def public(self) -> list[native.Schema]:
        """Those that torch_npu exposes and documents."""
        shown = (s for s in self.schemas if not s.name.startswith("_") and not s.overload)
        return list(shown) if self.spec.exposed else []

    def moved_to(self, folder: Path) -> str:
        """The spec's text, with paths that hold from another folder, and no other change."""
        text = self.text
        if Path(self.spec.file).parent.resolve() == folder.resolve():
            return text
        for value in reversed(_paths(yaml.compose(text, yaml.CSafeLoader))):
            target = _beside(self.spec.file, value.value).resolve()
            path = os.path.relpath(target, folder.resolve())
            start = value.start_mark.index
            end = start + len(text[start : value.end_mark.index].rstrip())
            text = text[:start] + json.dumps(path, ensure_ascii=False) + text[end:]
        return text

    def is_stored(self, file: Path, checkout: Checkout) -> bool:
        """Whether that spec says the same as this one, however it is spelled."""
        try:
            other = load(file, checkout)
        except UsageError:
            return False
        meanings = []
        for each in (self, other):
            document = yaml.compose(each.text, yaml.CBaseLoader)
            for path in _paths(document):
                path.value = str(_beside(each.spec.file, path.value).resolve())
            meanings.append(yaml.constructor.BaseConstructor().construct_document(document))
        return bool(meanings[0] == meanings[1])


def calls_of(function: native.Function) -> list[native.Call]:
    return [call for choice in function.choices for call in choice]


def passed_by(function: native.Function) -> list[native.Passed]:
    """The arguments of all its calls."""
    return [passed for call in calls_of(function) for passed in call.passed]


def _paths(document: Any) -> list[Any]:
    """The YAML nodes of a spec that name a file, in their order."""
    found = []
    for key, value in document.value:
        if key.value == "calls":
            found += [path for call in value.value for path in _paths(call)]
        elif key.value in ("page", "def") and value.value:
            found.append(value)
    return found


def _beside(spec: str, path: str) -> Path:
    return Path(spec).parent / os.path.expandvars(Path(path).expanduser())


def _named_file(spec: native.Spec, field: native.Field) -> Path:
    path = _beside(spec.file, field.text)
    if not os.path.isfile(path):  # noqa: PTH113  Path raises for a name that is too long.
        raise UsageError(tr("{place}: no such file: {path}", place=field.place, path=path))
    return path


def _schema(
    spec: native.Spec,
    prototype: native.Prototype,
    definition: aclnn_doc.Definition | None,
    checkout: Checkout | None,
) -> native.Schema:
    """The spec's own, or else the checkout's for its name, or else a draft."""
    if spec.schema.text:
        return native.read_schema(spec.schema.text, spec.schema.place)
    if checkout and (entry := checkout.operators().get(spec.name.text)):
        return entry.schema
    draft = native.draft_schema(prototype, definition, spec.name.text)
    return native.read_schema(draft.text, spec.schema.place)


def resolve(file: str, text: str, checkout: Checkout | None = None) -> PluginKernel:
    """The op-plugin kernel for the text of a spec. Its plan may still have questions."""
    spec = native.read_spec(file, reading.read_document(file, text))
    api_docs = [reading.read_api_doc(_named_file(spec, call.api_doc)) for call in spec.calls]
    prototypes = list(map(native.chosen_prototype, spec.calls, api_docs))
    definition, conflicts = None, []
    if spec.definition.text:
        definition = reading.read_definition(_named_file(spec, spec.definition))
        conflicts = native.conflicts(api_docs[0], prototypes[0], definition)
    schema = _schema(spec, prototypes[0], definition, checkout)
    plan = native.make_plan(spec, schema, prototypes, reading.PYTHON)
    return PluginKernel(text, spec, api_docs, conflicts, plan)


def load(path: Path, checkout: Checkout | None = None) -> PluginKernel:
    """The op-plugin kernel for a spec that must answer every question."""
    plugin_kernel = resolve(str(path), reading.plain(reading.read_text(path)), checkout)
    if questions := plugin_kernel.plan.questions:
        listed = "".join(f"\n  {question.key}: {question.text}" for question in questions)
        raise UsageError(
            tr(
                "{place}: the spec leaves these open:{listed}",
                place=plugin_kernel.spec.schema.place,
                listed=listed,
            )
        )
    return plugin_kernel
