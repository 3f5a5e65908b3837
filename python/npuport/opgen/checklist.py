"""CHECKLIST.md, which carries an operator's progress from one run to the next.

People write in it too, so a step changes its own line and no other.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from npuport.errors import UsageError
from npuport.opgen.checkout import Checkout

FORMAT = 1
#: The steps after the files are written.
STEPS = ("check", "build", "test", "atk", "summary")


def notes_folder(name: str) -> str:
    return f"notes/{name}"


def spec_file(name: str) -> str:
    return f"{notes_folder(name)}/spec.yaml"


def checklist_file(name: str) -> str:
    return f"{notes_folder(name)}/CHECKLIST.md"


@dataclass(frozen=True)
class Checklist:
    checkout: Checkout
    name: str

    def __post_init__(self) -> None:
        found = re.search(r"<!-- npuport checklist, format (\d+) -->", self._text)
        if not found or int(found[1]) != FORMAT:
            raise UsageError(f"{self._path}:1: this is not a checklist of format {FORMAT}")

    @classmethod
    def find(cls, checkout: Checkout, name: str) -> "Checklist | None":
        return cls(checkout, name) if checkout.exists(checklist_file(name)) else None

    def setting(self, key: str) -> str:
        found = re.search(rf"^- {key}: `(.*)`", self._text, re.MULTILINE)
        return found[1] if found else ""

    def step(self, step: str) -> tuple[bool, str]:
        """Whether it is done, and what came of it."""
        found = re.search(rf"^[-*] \[([ xX])\] {step}\b:? ?(.*)", self._text, re.MULTILINE)
        if not found:
            raise UsageError(f"{self._path}:1: the step '{step}' is missing")
        return found[1] != " ", found[2]

    def mark(self, step: str, done: bool, result: str) -> None:
        file = checklist_file(self.name)
        line = self.checkout.line_of(file, rf"^[-*] \[[ xX]\] {step}\b", f"the step '{step}'")
        text = f"- [{'x' if done else ' '}] {step}: {' '.join(result.split())}\n"
        self.checkout.replace_lines(file, line, line, text)
        self.checkout.commit()

    def deletions(self) -> dict[str, str]:
        """The rows of the matrix that a person has struck out, each with the reason."""
        return dict(re.findall(r"^[-*] Delete `?(test_\w+)`?: *(\S.*)", self._text, re.MULTILINE))

    def log(self) -> str:
        """What people have written under the last heading."""
        return self._text.partition("\n## Log\n")[2]

    @property
    def _path(self) -> Path:
        return self.checkout.root / checklist_file(self.name)

    @property
    def _text(self) -> str:
        return self.checkout.text(checklist_file(self.name))
