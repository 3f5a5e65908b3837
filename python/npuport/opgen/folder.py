"""A checkout's or an extension's files, with edits that are made all together or not at all."""

import ast
import re
from pathlib import Path

from npuport.errors import UsageError
from npuport.fs.changes import Changes, exclusive
from npuport.fs.diff import file_diff
from npuport.language import tr
from npuport.opgen.reading import plain, read_text

_NOTES = "notes/"
RECORD = "generated.json"


def notes_folder(name: str) -> str:
    return f"{_NOTES}{name}"


class EditedFolder:
    """Reads see the edits that have been made. Nothing reaches the disk before `commit`."""

    def __init__(self, root: Path, *, overwrite: bool = False) -> None:
        self.root = root
        self.overwrite = overwrite
        """Whether a person's edit that cannot be merged is copied and replaced, or rejected."""
        self.copies: dict[str, str] = {}
        """Where each part that was replaced has its copy."""
        self._edited: dict[str, str] = {}
        self._before: dict[str, str | None] = {}

    def exists(self, name: str) -> bool:
        return name in self._edited or (self.root / name).is_file()

    def text(self, name: str) -> str:
        """With line feeds alone, whatever the file has."""
        return plain(self._raw(name))

    def lines(self, name: str, first: int, last: int) -> str:
        """These lines of its text, counted from 1."""
        return "".join(f"{line}\n" for line in self.text(name).split("\n")[first - 1 : last])

    def names(self, folder: str, pattern: str) -> list[str]:
        """The matching files in and below a folder."""
        found = {
            path.relative_to(self.root).as_posix() for path in (self.root / folder).rglob(pattern)
        }
        new = (name for name in self._edited if name.startswith(f"{folder}/"))
        return sorted(found.union(name for name in new if Path(name).match(pattern)))

    def statements(self, name: str) -> list[ast.stmt]:
        """Those of a Python file."""
        try:
            return ast.parse(self.text(name)).body
        except SyntaxError as error:
            raise UsageError(f"{self.root / name}:{error.lineno}: {error.msg}") from None

    def write(self, name: str, text: str) -> None:
        """Give a file this text. One that exists keeps its kind of line end."""
        if not self.exists(name):
            self._edit(name, text)
        elif text != self.text(name):
            self._edit(name, text.replace("\n", self._line_end(name)))

    def replace_lines(self, name: str, first: int, last: int, text: str) -> None:
        """Put `text` in the place of these lines, counted from 1. Other lines keep every byte."""
        end = self._line_end(name)
        lines = re.findall(r".*\n|.+", self._raw(name))
        if first > len(lines) > 0 and not lines[-1].endswith("\n"):
            lines[-1] += end
        lines[first - 1 : last] = [text.replace("\n", end)]
        self._edit(name, "".join(lines))

    def insert_after(self, name: str, line: int, text: str) -> None:
        self.replace_lines(name, line + 1, line, text)

    def append_definition(self, name: str, text: str) -> None:
        """Add to a Python file, after two blank lines."""
        old = self.text(name)
        blank = max(len(old) - len(old.rstrip("\n")) - 1, 0)
        self.insert_after(name, len(re.findall(r".*\n|.+", old)), "\n" * (2 - blank) + text)

    def line_of(self, name: str, pattern: str, what: str) -> int:
        """Where the last match starts. Without one, the file is not as upstream has it."""
        text = self.text(name)
        found = list(re.finditer(pattern, text, re.MULTILINE))
        if not found:
            raise UsageError(tr("{path}:1: cannot find {what}", path=self.root / name, what=what))
        return text.count("\n", 0, found[-1].start()) + 1

    def edits(self) -> dict[str, str]:
        """The new text of each file that would change, but for the notes."""
        return {name: text for name, text in self.changes().items() if not name.startswith(_NOTES)}

    def changes(self) -> dict[str, str]:
        """The same with the notes: a copy before its original goes, and the record last."""

        def turn(name: str) -> tuple[bool, ...]:
            return name not in self.copies.values(), name.startswith(_NOTES), name.endswith(RECORD)

        names = sorted((n for n, text in self._edited.items() if self._before[n] != text), key=turn)
        return {name: self._edited[name] for name in names}

    def diff(self) -> bytes:
        """The edits as a patch that `git apply` takes."""
        files = (file_diff(self.root, name, text.encode()) for name, text in self.changes().items())
        return b"".join(line for lines in files for line in lines)

    def commit(self) -> None:
        """Make every edit or none. After a kill, `finish_interrupted` makes the rest."""
        with exclusive(self.root):
            changes = Changes(self.root)
            for name, text in self.changes().items():
                if self._on_disk(name) != self._before[name]:
                    raise UsageError(
                        tr(
                            "{path} has changed meanwhile. No file was changed.",
                            path=self.root / name,
                        )
                    )
                changes.write(self.root / name, text.encode())
            changes.commit()
        self._edited.clear()
        self._before.clear()

    def finish_interrupted(self) -> bool:
        """Make the edits that a killed command left. Returns whether there were any."""
        with exclusive(self.root) as finished:
            return finished

    def _on_disk(self, name: str) -> str | None:
        return read_text(self.root / name) if (self.root / name).is_file() else None

    def _edit(self, name: str, text: str) -> None:
        if name not in self._before:
            self._before[name] = self._on_disk(name)
        self._edited[name] = text

    def _raw(self, name: str) -> str:
        text = self._edited[name] if name in self._edited else read_text(self.root / name)
        if "\r" in text and "\n" not in text:
            raise UsageError(
                tr("{path}:1: its lines end in CR; save it with LF or CRLF", path=self.root / name)
            )
        return text

    def _line_end(self, name: str) -> str:
        return "\r\n" if self._raw(name).partition("\n")[0].endswith("\r") else "\n"
