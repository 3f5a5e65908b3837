"""One operator's adapter: its spec, its page and its def, read and resolved."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.opgen import reading
from npuport.opgen.checkout import Checkout


@dataclass(frozen=True)
class Adapter:
    text: str
    """The spec, as it was written."""
    spec: native.Spec
    page: native.Page
    conflicts: list[str]
    """Where the def disagrees with the page."""
    plan: native.Plan

    @property
    def function(self) -> native.Function:
        return self.plan.functions[0]

    @property
    def name(self) -> str:
        """The name that users call, which is also that of its notes, its tests and its page."""
        return (self.plan.front or self.function.schema).full_name

    @property
    def implementations(self) -> list[tuple[native.Schema, native.Function]]:
        """Every torch function that it defines, with the steps that give its results."""
        front = [(self.plan.front, self.function)] if self.plan.front else []
        return [(function.schema, function) for function in self.plan.functions] + front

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
        document = yaml.compose(text, yaml.CSafeLoader)
        assert document
        for key, value in reversed(document.value):
            if key.value not in ("page", "def") or not value.value:
                continue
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
            values = yaml.load(each.text, yaml.CBaseLoader)
            paths = (key for key in ("page", "def") if values.get(key))
            meanings.append(
                values | {k: _beside(each.spec.file, values[k]).resolve() for k in paths}
            )
        return bool(meanings[0] == meanings[1])


def _beside(spec: str, path: str) -> Path:
    return Path(spec).parent / os.path.expandvars(Path(path).expanduser())


def _named_file(spec: native.Spec, field: native.Field) -> Path:
    path = _beside(spec.file, field.text)
    if not path.is_file():
        raise UsageError(f"{field.place}: no such file: {path}")
    return path


def _schema(
    spec: native.Spec,
    prototype: native.Prototype,
    definition: native.Definition | None,
    checkout: Checkout | None,
) -> native.Schema:
    """The spec's own, or else the checkout's for its name, or else a draft."""
    if spec.schema.text:
        return native.read_schema(spec.schema.text, spec.schema.place)
    if checkout and (entry := checkout.registered().get(spec.name.text)):
        return entry.schema
    draft = native.draft_schema(prototype, definition, spec.name.text)
    return native.read_schema(draft.text, spec.schema.place)


def resolve(file: str, text: str, checkout: Checkout | None = None) -> Adapter:
    """The adapter for the text of a spec. Its plan may still have questions."""
    spec = native.read_spec(file, reading.read_document(file, text))
    if not spec.page.text:
        raise UsageError(f"{file}:1: the spec needs 'page', the path of the aclnn page")
    page = reading.read_page(_named_file(spec, spec.page))
    prototype = native.chosen_prototype(spec, page)
    definition, conflicts = None, []
    if spec.definition.text:
        definition = reading.read_definition(_named_file(spec, spec.definition))
        conflicts = native.conflicts(page, prototype, definition)
    schema = _schema(spec, prototype, definition, checkout)
    plan = native.make_plan(spec, schema, prototype, reading.PYTHON)
    return Adapter(text, spec, page, conflicts, plan)


def load(path: Path, checkout: Checkout | None = None) -> Adapter:
    """The adapter for a spec that must answer every question."""
    adapter = resolve(str(path), reading.plain(reading.read_text(path)), checkout)
    if questions := adapter.plan.questions:
        listed = "".join(f"\n  {question.key}: {question.text}" for question in questions)
        raise UsageError(f"{adapter.spec.schema.place}: the spec leaves these open:{listed}")
    return adapter
