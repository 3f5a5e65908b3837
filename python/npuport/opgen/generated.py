"""What npuport last wrote for each part of an operator. Whatever differs, a person wrote."""

import itertools
import json
from dataclasses import dataclass
from pathlib import PurePosixPath

from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.folder import RECORD, EditedFolder, notes_folder
from npuport.opgen.merging import ConflictError, merge

FORMAT = 1


@dataclass(frozen=True)
class Generated:
    """A part is named by its file, or by `FILE: NAME` where the file holds other things too."""

    checkout: EditedFolder
    name: str

    @property
    def file(self) -> str:
        return f"{notes_folder(self.name)}/{RECORD}"

    def parts(self) -> dict[str, str]:
        if not self.checkout.exists(self.file):
            return {}
        try:
            stored = json.loads(self.checkout.text(self.file))
            if stored["format"] == FORMAT:
                return {part: "".join(lines) for part, lines in stored["parts"].items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise UsageError(
            tr(
                "{path}:1: this is not a record of format {format}; restore it, or delete it",
                path=self.checkout.root / self.file,
                format=FORMAT,
            )
        )

    def record(self, part: str, text: str) -> str:
        """Note that npuport wrote this text, and return it."""
        parts = {k: v.splitlines(keepends=True) for k, v in (self.parts() | {part: text}).items()}
        stored = {"format": FORMAT, "parts": parts}
        self.checkout.write(
            self.file, json.dumps(stored, ensure_ascii=False, indent=1, sort_keys=True) + "\n"
        )
        return text

    @property
    def unrecorded(self) -> bool:
        """Whether npuport wrote parts of this operator, and no record says which."""
        checklist = f"{notes_folder(self.name)}/CHECKLIST.md"
        return self.checkout.exists(checklist) and checklist not in self.parts()

    def merged(self, part: str, current: str, new: str, *, replace_own: bool = False) -> str:
        """`new`, with the edits that a person made to the part.

        With `replace_own`, a part that npuport never wrote gives way to `new`, and is copied.
        """
        base, file = self.parts().get(part), part.partition(": ")[0]
        overwrite = tr(
            "pass --overwrite, which first copies your version to {folder}/replaced/",
            folder=notes_folder(self.name),
        )
        self.record(part, new)
        if current == new:
            return new
        if base is not None:
            try:
                return merge(file, base, current, new)
            except ConflictError as conflict:
                cause = tr(
                    "your edit and the spec's change cannot be merged:\n{conflict}\nMake the two "
                    "agree, or {overwrite}",
                    conflict=conflict,
                    overwrite=overwrite,
                )
        else:
            cause = tr(
                "it differs from what the spec gives, and there is no record of what npuport "
                "wrote here, so your edits cannot be told from it. If {folder}/spec.yaml was "
                "edited, put it back and give the new spec with --spec; or {overwrite}",
                folder=notes_folder(self.name),
                overwrite=overwrite,
            )
        if not self.checkout.overwrite and not (base is None and replace_own):
            raise UsageError(
                tr(
                    "{path}: {cause}. No file was changed.",
                    path=self.checkout.root / part,
                    cause=cause,
                )
            )
        self.keep(part, current)
        return new

    def write(self, file: str, new: str) -> None:
        """Write a whole file, or merge with the one that is there."""
        if self.checkout.exists(file):
            self.checkout.write(file, self.merged(file, self.checkout.text(file), new))
        else:
            self.checkout.write(file, self.record(file, new))

    def replace_lines(
        self, part: str, first: int, last: int, new: str, *, replace_own: bool = False
    ) -> None:
        """The same for some lines of a file."""
        file = part.partition(": ")[0]
        current = self.checkout.lines(file, first, last)
        merged = self.merged(part, current, new, replace_own=replace_own)
        if merged != current:
            self.checkout.replace_lines(file, first, last, merged)

    def keep(self, part: str, text: str) -> None:
        """Copy a person's text before it is replaced. No build or test finds the copy's suffix."""
        stem = f"{notes_folder(self.name)}/replaced/{PurePosixPath(part.partition(': ')[0]).name}"
        for number in itertools.count(1):
            copy = f"{stem}.{number}.orig"
            if not self.checkout.exists(copy) or self.checkout.text(copy) == text:
                self.checkout.write(copy, text)
                self.checkout.copies[part] = copy
                return
