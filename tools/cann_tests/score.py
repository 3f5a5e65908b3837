"""Compares the emulator's answers with what CANN's tests expect."""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from npuport.conformance.outcomes import KINDS, CaseOutcome

from ..conformance.outcomes import OutcomeList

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


def exclusions() -> dict[str, str]:
    """The tests that say nothing of what a user meets, each with its reason."""
    lines = Path(__file__).with_name("exclusions.tsv").read_text(encoding="utf-8").splitlines()
    rows = csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t")
    return {
        f"{row['operator']}::{test}": f"{row['kind']}: {row['reason']}"
        for row in rows
        for test in row["tests"].split()
    }


def _figures(results: list[Result], suffix: str = "") -> dict[str, str]:
    illegal = [result for result in results if not result.expects_success]
    groups = {
        "the calls that CANN rejects": illegal,
        "those that ATen computes": [result for result in illegal if result.computable],
        "the calls that CANN takes": [result for result in results if result.expects_success],
    }
    return {f"rejected, of {name}{suffix}": _share(group) for name, group in groups.items()}


def outcome_list(
    results: Iterable[Result], facts: dict[str, str], excluded: Mapping[str, str] = {}
) -> OutcomeList:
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
    for case in excluded.keys() & listed.outcomes.keys():
        listed.outcomes[case] = listed.outcomes[case]._replace(detail=excluded[case])
    listed.facts |= _figures(kept)
    listed.facts |= _figures([r for r in kept if r.case not in excluded], ", less exclusions")
    listed.facts["left out"] = "; ".join(f"{n} for {why}" for why, n in left_out.most_common())
    return listed


def regressions(before: OutcomeList, after: OutcomeList) -> list[str]:
    """The tests that passed, and no longer do."""
    return [
        case
        for case, outcome in after.outcomes.items()
        if outcome.kind != "pass" and before.is_settled(case)
    ]
