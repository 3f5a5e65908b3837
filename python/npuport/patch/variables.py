"""`NPUVariablePatcher`: a patch of dicts and lists."""

from collections.abc import Callable, Sequence
from typing import Any

from npuport.language import plural, tr
from npuport.patch import containers
from npuport.patch.body import Body
from npuport.patch.lifecycle import Patch, PatchClass
from npuport.patch.operations import Builder, PatchOperation
from npuport.patch.summary import Change, SummaryRow, say


class _VariablePatch(Patch):
    def __init__(self, name: str, body: Body, requires: str | Sequence[str]) -> None:
        super().__init__(name, body, requires)
        if body.pending_marks or any(body.marks.values()):
            raise TypeError(
                tr("{name} applies as a whole: decorate the class, not one of its lines", name=name)
            )
        written: list[PatchOperation] = []
        for event in body.events:
            if isinstance(event, Builder):
                written += event.get_operations()
            elif isinstance(event, PatchOperation):
                written.append(event)
        self.operations = list(dict.fromkeys(written))
        self.targets = [operation.target for operation in self.operations]

    def describe_target(self) -> str:
        return ", ".join(dict.fromkeys(operation.target_name for operation in self.operations))

    def select(self, why_not: Callable[[], str | None]) -> str | None:
        return why_not() if self.operations else tr("it has no operations")

    def change(self, targets: list[Any], entry: SummaryRow, *, dry_run: bool) -> None:
        for operation, target in zip(self.operations, targets, strict=True):
            step = operation.step(target)
            if dry_run:
                step(containers.contents(target))
            else:
                containers.edit(target, self, step)
            kind = "list" if isinstance(target, list) else "dict"
            entry["changes"].append(
                Change(action=operation.mode, kind=kind, name=operation.target_name)
            )
        if not dry_run:
            lines = [operation.description for operation in self.operations]
            lines.append(
                tr(
                    "{name} completed ({count} operation{s})",
                    name=self.name,
                    count=len(lines),
                    s=plural(len(lines)),
                )
            )
            say("\n✓ ".join([tr("Applying {name}...", name=self.name), *lines]))

    def revert(self) -> None:
        containers.withdraw(self)


class NPUVariablePatcher(PatchClass):
    """Edits dicts and lists in place, with the `D` and `L` lines in a subclass's body.

    class Models(NPUVariablePatcher, requires="library>=2"):
        D({"npu_enabled": True}) >> library.CONFIG
        L(["qwen-npu"]) >> "library.registry:MODELS"
    """

    def __init_subclass__(cls, *, requires: str | Sequence[str] = ()) -> None:
        cls._patch = _VariablePatch(cls.__name__, cls._body, requires)
