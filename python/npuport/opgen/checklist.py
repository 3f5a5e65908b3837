"""CHECKLIST.md, which carries an operator's progress from one run to the next.

People write in it too, so a step changes its own line and no other. What they wrote in a line that
is written anew moves to the log.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen import matrix
from npuport.opgen.checkout import Checkout
from npuport.opgen.folder import EditedFolder, notes_folder
from npuport.opgen.generated import Generated
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.rendering import render

FORMAT = 1
#: The steps after the files are written.
STEPS = ("check", "build", "test", "atk", "summary")

_LOG = "\n## Log\n"
_BOX = re.compile(r"^[-*] \[[ xX]\] ")
# Lines that hold nothing of a person's, whichever run wrote them.
_ROUTINE = re.compile(
    r"- (Mode|ATK cases): `[^`]*`"
    rf"|[-*] \[[ xX]\] ({'|'.join(STEPS)})(: \d+ mismatch(es)?)?"
    r"|- \[x\] [a-z ]+: (no change|(?:(?:op_plugin|test|docs|codegen)/[^\s,]+(?:, )?)+)"
)


def spec_file(name: str) -> str:
    return f"{notes_folder(name)}/spec.yaml"


def store_spec(checkout: EditedFolder, plugin_kernel: PluginKernel) -> None:
    """A person wrote the spec that was there, so it is copied before another takes its place."""
    file = spec_file(plugin_kernel.name)
    text = plugin_kernel.moved_to(checkout.root / notes_folder(plugin_kernel.name))
    if checkout.exists(file) and checkout.text(file) != text:
        Generated(checkout, plugin_kernel.name).keep(file, checkout.text(file))
    checkout.write(file, text)


def checklist_file(name: str) -> str:
    return f"{notes_folder(name)}/CHECKLIST.md"


def draft(
    plugin_kernel: PluginKernel,
    chips: list[str],
    mode: str,
    atk: str,
    touched: dict[str, list[str]],
    legacy: Sequence[str] = (),
) -> str:
    """A new checklist, with an empty log. `legacy` are backward operators that the 950 lacks."""
    return render(
        "checklist.md",
        plugin_kernel=plugin_kernel,
        mode=mode,
        atk=atk,
        chips=chips,
        touched=touched,
        legacy=legacy,
        rows=matrix.draft(plugin_kernel),
        steps=STEPS,
        format=FORMAT,
    )


def _unread_limits(lines: Iterable[str]) -> set[tuple[str, str]]:
    items = filter(None, (re.fullmatch(r"- (\w+): (.+)", line) for line in lines))
    return {(item[1], limit) for item in items for limit in item[2].split("；")}


def _for_log(lines: list[str], generated: str) -> str:
    """Those of the lines that a person wrote. To tick a box is not to write."""
    known = {_BOX.sub("", line) for line in generated.split("\n")}
    limits = _unread_limits(known)

    def is_ours(line: str) -> bool:
        # An earlier release listed fewer of an argument's limits.
        fewer = set() < _unread_limits([line]) <= limits
        return fewer or _BOX.sub("", line) in known or bool(_ROUTINE.fullmatch(line))

    return "".join(f"{line}\n" for line in lines if line.strip() and not is_ours(line))


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else text + "\n"


@dataclass(frozen=True)
class Checklist:
    checkout: Checkout
    name: str

    def __post_init__(self) -> None:
        found = re.search(r"<!-- npuport checklist, format (\d+) -->", self._text)
        if not found or int(found[1]) != FORMAT:
            raise UsageError(
                tr(
                    "{path}:1: this is not a checklist of format {format}",
                    path=self._path,
                    format=FORMAT,
                )
            )

    @classmethod
    def find(cls, checkout: Checkout, name: str) -> "Checklist | None":
        return cls(checkout, name) if checkout.exists(checklist_file(name)) else None

    def setting(self, key: str) -> str:
        found = re.search(rf"^- {key}: `(.*)`", self._text, re.MULTILINE)
        return found[1] if found else ""

    def step(self, step: str) -> tuple[bool, str]:
        """Whether it is done, and what came of it."""
        found = self._line(step)
        return found[1] != " ", found[2]

    def mark(self, step: str, done: bool, result: str) -> None:
        file, old = checklist_file(self.name), self._line(step)
        generated, part = Generated(self.checkout, self.name), f"{file}: {step}"
        note = _for_log([old[0]], generated.parts().get(part, ""))
        text = f"- [{'x' if done else ' '}] {step}: {' '.join(result.split())}\n"
        line = self._text.count("\n", 0, old.start()) + 1
        self.checkout.replace_lines(file, line, line, generated.record(part, text))
        if note:
            self.checkout.write(file, _ended(self._text) + _BOX.sub("- Earlier, ", note))
        self.checkout.commit()

    def deletions(self) -> dict[str, str]:
        """The rows of the matrix that a person has struck out, each with the reason."""
        return dict(re.findall(r"^[-*] Delete `?(test_\w+)`?: *(\S.*)", self._text, re.MULTILINE))

    def notes(self, generated: str) -> str:
        """The log, and what people have written above it. No line of `generated` is theirs."""
        file = checklist_file(self.name)
        parts = Generated(self.checkout, self.name).parts()
        ours = [text for part, text in parts.items() if part.startswith(file)]
        body, _, log = self._text.partition(_LOG)
        lines = _for_log(body.split("\n"), "\n".join([generated, *ours]))
        steps = rf"(?m)^[-*] \[[ xX]\] (?=({'|'.join(STEPS)}):)"
        return _ended(log) + re.sub(steps, "- Earlier, ", lines) if lines else log

    def _line(self, step: str) -> re.Match[str]:
        """The first under its heading, since a person's own list may have the same words."""
        pattern = re.compile(rf"^[-*] \[([ xX])\] {step}\b:? ?(.*)", re.MULTILINE)
        found = pattern.search(self._text, max(self._text.find("\n## Steps\n"), 0))
        if not found:
            raise UsageError(
                tr("{path}:1: the step '{step}' is missing", path=self._path, step=step)
            )
        return found

    @property
    def _path(self) -> Path:
        return self.checkout.root / checklist_file(self.name)

    @property
    def _text(self) -> str:
        return self.checkout.text(checklist_file(self.name))
