"""Names the outcome of a call, from what it raised and what the emulator recorded."""

import ctypes
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from npuport.conformance.outcomes import CaseOutcome
from npuport.diagnostics import Diagnostic
from npuport.emulator.records import is_not_emulated, is_rejection, read_findings

# The first is how torch_npu marks a bad parameter, type or value, or a feature that it lacks. A
# failed call of CANN has another code. The second is torch's text for a missing kernel.
_OWN_REJECTION = re.compile(
    r"ERR0\d00[1237] |Could not run '\S+' with arguments from the '\w*(?i:npu)"
)
_OPERATOR_ERROR = re.compile(r"\baclnn\w+(, argument \w+)?: .+")
_TELL_OF_A_DIFFERENCE = ("silent-float32", "gelu-form", "other-result")
_FOLDERS = re.compile(r"(?<![\w)\]])\.{0,2}/(?:[\w.+-]+/)+")
_LONGEST_DETAIL = 200


class Records:
    """The findings of the run that this process is in. A card makes none."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._earlier: Counter[Diagnostic] = Counter()
        if os.environ.get("NPUPORT_DEVICE") == "emulator":
            self._folder = Path(os.environ["NPUPORT_RECORDS"])
            toolkit = Path(os.environ["NPUPORT_TOOLKIT"])
            self._observer = ctypes.CDLL(str(toolkit / "lib64" / "libnpuport_observer.so"))

    def take(self) -> list[Diagnostic]:
        """The findings since the last call, even those that repeat earlier ones."""
        if self._folder is None:
            return []
        self._observer.npuport_forget_findings()
        findings = read_findings(self._folder)
        seen = Counter(findings)
        new, self._earlier = seen - self._earlier, seen
        return [found for found in findings if found in new]

    def clear(self) -> None:
        """Drop what finished workers recorded, so that the next need not read past it."""
        if self._folder is not None:
            for path in self._folder.glob("*.findings"):
                path.unlink()
        self._earlier.clear()


def one_line(text: str) -> str:
    """The start of a text, without this machine's folders."""
    return " ".join(_FOLDERS.sub("", text.split("[ERROR]")[0]).split())[:_LONGEST_DETAIL].strip()


def judge_success(case: str, findings: Sequence[Diagnostic]) -> CaseOutcome:
    moved = {found.field("operator") for found in findings if found.rule == "cpu-fallback"}
    return CaseOutcome(case, "fallback" if moved else "pass", " ".join(sorted(moved)))


def judge_difference(
    case: str, error: AssertionError, findings: Sequence[Diagnostic], is_near: bool = False
) -> CaseOutcome:
    """For a result that is not the CPU's. `findings` are those of that very call.

    A product in float16 explains only a result that `is_near` what such products give.
    """
    telling = (*_TELL_OF_A_DIFFERENCE, "float16-product") if is_near else _TELL_OF_A_DIFFERENCE
    rules = sorted(
        {found.rule for found in findings if found.rule in telling or is_rejection(found)}
    )
    if rules:
        return CaseOutcome(case, "reported", one_line(f"{error} ({', '.join(rules)})"))
    return CaseOutcome(case, "wrong", one_line(str(error)))


def _judge_by_findings(case: str, findings: Sequence[Diagnostic]) -> CaseOutcome | None:
    for found in reversed(findings):
        if is_not_emulated(found):
            return CaseOutcome(case, "not-emulated", found.field("what"))
        if is_rejection(found):
            return CaseOutcome(case, "refused", one_line(found.message))
    return None


def judge_hang(hang: CaseOutcome, findings: Sequence[Diagnostic]) -> CaseOutcome:
    """A test waits for ever for the result of a rank that raised. Only its findings say why."""
    return _judge_by_findings(hang.case, findings) or hang


def judge_error(case: str, error: BaseException, findings: Sequence[Diagnostic]) -> CaseOutcome:
    text = str(error)
    # An extension may ignore the error of a kernel that we lack, and leave its result unwritten.
    if isinstance(error, AssertionError) and not any(map(is_not_emulated, findings)):
        return CaseOutcome(case, "wrong", one_line(text))
    if recorded := _judge_by_findings(case, findings):
        return recorded
    if _OWN_REJECTION.search(text):
        return CaseOutcome(case, "refused", "torch_npu: " + one_line(text.split(". ")[0]))
    if ours := _OPERATOR_ERROR.search(text):
        return CaseOutcome(case, "fail", one_line(ours[0]))
    return CaseOutcome(case, "fail", one_line(f"{type(error).__name__}: {text}"))
