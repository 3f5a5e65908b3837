"""Compares the emulator's answers with what CANN's tests expect."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..conformance.outcomes import KINDS, CaseOutcome, OutcomeList

_REJECTING = ("limit", "body")


class Result(NamedTuple):
    case: str
    expects_success: bool
    answer: str
    """A kind of replay.Answer."""
    detail: str = ""
    computable: bool = False
    """Whether ATen computes the call, once our limits are out of the way."""

    def outcome(self) -> CaseOutcome:
        if self.answer in ("not-emulated", "crash"):
            return CaseOutcome(self.case, self.answer)
        if self.expects_success == (self.answer == "runs"):
            return CaseOutcome(self.case, "pass")
        return CaseOutcome(self.case, "refused" if self.expects_success else "wrong")


def _share(results: list[Result]) -> str:
    rejected = sum(result.answer in _REJECTING for result in results)
    return f"{rejected} of {len(results)} ({rejected / max(len(results), 1):.1%})"


def outcome_list(results: Iterable[Result], facts: dict[str, str]) -> OutcomeList:
    """A test has the worst outcome of its calls. The figures count calls."""
    listed, kept = OutcomeList(dict(facts)), []
    left_out: Counter[str] = Counter()
    for result in results:
        if result.answer == "left-out":
            left_out[result.detail] += 1
            continue
        kept.append(result)
        outcomes = [result.outcome(), listed.outcomes.get(result.case, result.outcome())]
        listed.outcomes[result.case] = max(outcomes, key=lambda one: KINDS.index(one.kind))
    illegal = [result for result in kept if not result.expects_success]
    listed.facts |= {
        "rejected, of the calls that CANN rejects": _share(illegal),
        "rejected, of those that ATen computes": _share([r for r in illegal if r.computable]),
        "rejected, of the calls that CANN takes": _share([r for r in kept if r.expects_success]),
        "left out": "; ".join(f"{count} for {why}" for why, count in left_out.most_common()),
    }
    return listed


def regressions(before: OutcomeList, after: OutcomeList) -> list[str]:
    """The tests that passed, and no longer do."""
    return [
        case
        for case, outcome in after.outcomes.items()
        if outcome.kind != "pass" and before.is_settled(case)
    ]
