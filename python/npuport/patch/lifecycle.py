"""What every patch class goes through: gates, waiting for its targets, applying and undoing."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from npuport.language import tr, translatable
from npuport.patch import conditions, imports, summary
from npuport.patch.body import Body, PatchMeta
from npuport.patch.summary import Status, SummaryRow


class Drift(Exception):
    """The code to be patched is not the code that the patch was written against."""


class Patch:
    """The state behind one patch class. None of it is kept on the target."""

    def __init__(self, name: str, body: Body, requires: str | Sequence[str]) -> None:
        self.name = name
        self.location = body.location
        self.requires = [requires] if isinstance(requires, str) else list(requires)
        self.conditions: list[conditions.ConditionalPatch] = []
        self.targets: list[object] = []
        """Objects, or the strings that name them."""

    def describe_target(self) -> str:
        raise NotImplementedError

    def select(self, why_not: Callable[[], str | None]) -> str | None:
        """Choose what to apply, given the class's own verdict. If that is nothing, say why."""
        raise NotImplementedError

    def change(self, targets: list[Any], entry: SummaryRow, *, dry_run: bool) -> None:
        """Make the changes, and write them into `entry`."""
        raise NotImplementedError

    def revert(self) -> None:
        """Take back whatever `change` did, even if it got only part of the way."""
        raise NotImplementedError

    def apply(self) -> int:
        if self._status() in ("applied", "waiting"):
            return 0
        if reason := self._why_skipped():
            summary.entries[self] = self._entry("skipped", reason)
            if not summary.importing:  # A plugin's summary follows.
                summary.say(tr("Skipped {name} ({reason})", name=self.name, reason=reason))
            return 0
        self._attempt()
        return len(summary.entries[self]["changes"])

    def rehearse(self) -> int:
        # Importing the targets would set off a patch that is waiting for them.
        if (status := self._status()) in ("applied", "waiting"):
            summary.say(
                tr(
                    "{name} is already {status}.",
                    name=self.name,
                    status=tr(summary.STATUS_NAMES[status]),
                )
            )
            return 0
        if reason := self._why_skipped():
            entry = self._entry("skipped", reason)
        else:
            entry = self._changed(self.load_targets(), dry_run=True)
        summary.say(summary.render([entry], translatable("NPU Patch Dry Run")))
        return len(entry["changes"])

    def undo(self) -> None:
        imports.cancel(self._attempt)
        self.revert()
        summary.entries.pop(self, None)

    def load_targets(self) -> list[Any]:
        return [imports.resolve(target, load=True) for target in self.targets]

    def _status(self) -> Status | None:
        return summary.entries[self]["status"] if self in summary.entries else None

    def _why_skipped(self) -> str | None:
        verdict = functools.cache(
            lambda: conditions.why_not(self.conditions, conditions.default_gate)
        )
        return conditions.unmet_requirement(self.requires) or self.select(verdict)

    def _attempt(self) -> None:
        """Apply now if every target is there, and otherwise when it is."""
        imports.cancel(self._attempt)
        try:
            targets = [imports.resolve(target) for target in self.targets]
            entry = self._changed(targets, dry_run=False)
        except imports.NotImported as module:
            entry = self._entry("waiting", tr("until {module} is imported", module=module))
            names = [target for target in self.targets if isinstance(target, str)]
            modules = [module for name in names for module in imports.modules_of(name)]
            imports.after_import(modules, self._attempt)
        except BaseException as error:
            self.revert()
            summary.entries[self] = self._entry("failed", str(error))
            error.add_note(
                tr("{name} ({location}) was not applied.", name=self.name, location=self.location)
            )
            raise
        summary.entries[self] = entry
        if entry["status"] == "drifted":
            summary.warn(
                tr("{name} was not applied: {reason}", name=self.name, reason=entry["reason"])
            )

    def _changed(self, targets: list[Any], *, dry_run: bool) -> SummaryRow:
        entry = self._entry("applied", "")
        try:
            self.change(targets, entry, dry_run=dry_run)
        except Drift as drift:
            return self._entry("drifted", str(drift))
        return entry

    def _entry(self, status: Status, reason: str) -> SummaryRow:
        entry = summary.new_entry(self.describe_target(), self.name, self.location)
        entry["status"], entry["reason"] = status, reason
        entry["conditions"] = self.requires + [condition.__name__ for condition in self.conditions]
        return entry


class PatchClass(metaclass=PatchMeta):
    """The two methods of every patch class."""

    _body: ClassVar[Body]
    _patch: ClassVar[Patch]

    @classmethod
    def apply_patch(cls, *, dry_run: bool = False) -> int:
        """Apply the whole patch or none of it, and return the number of changes made by this call.

        A target named by string is patched once its module has been imported. A dry run imports
        it, prints what would change, raises what would be raised, and changes nothing.
        """
        return cls._patch.rehearse() if dry_run else cls._patch.apply()

    @classmethod
    def undo_patch(cls) -> None:
        """Take the patch back, or stop it waiting. Other patches stay, whichever came first."""
        cls._patch.undo()
