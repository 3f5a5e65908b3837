"""The file that lists a suite's outcomes."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from npuport.conformance.outcomes import KINDS, PASSING, CaseOutcome

from ..checkouts import write_table

FORMAT = "1"


@dataclass
class OutcomeList:
    facts: dict[str, str] = field(default_factory=dict)
    """What the outcomes hold for: the suite, the chip, the releases."""
    outcomes: dict[str, CaseOutcome] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises ValueError if the file is not an outcome list."""
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        notes = [line.removeprefix("# ").partition(": ") for line in lines if line.startswith("#")]
        facts = {name: value for name, _, value in notes}
        if facts.pop("format", None) != FORMAT:
            raise ValueError(f"{path} is not an outcome list of format {FORMAT}")
        rows = [line.split("\t", 2) for line in lines if line and not line.startswith("#")][1:]
        for row in rows:
            if len(row) < 2 or row[1] not in KINDS:
                raise ValueError(f"{path}: {row[0]} has none of the outcomes {', '.join(KINDS)}")
        return cls(facts, {row[0]: CaseOutcome(*row) for row in rows})

    def write(self, path: Path) -> None:
        notes = [f"{name}: {value}" for name, value in {"format": FORMAT, **self.facts}.items()]
        rows = [row if row.detail else row[:2] for row in sorted(self.outcomes.values())]
        partial = path.with_name(f"{path.name}.partial")
        write_table(partial, notes, ("case", "outcome", "detail"), rows)
        partial.replace(path)

    def counts(self) -> Counter[str]:
        return Counter(outcome.kind for outcome in self.outcomes.values())

    def is_settled(self, case: str) -> bool:
        """Whether the case has been run, and passed or skipped itself."""
        return case in self.outcomes and self.outcomes[case].kind in (*PASSING, "skip")

    def summary(self) -> str:
        counts = self.counts()
        run, passed = counts.total() - counts["skip"], sum(counts[kind] for kind in PASSING)
        share = f" ({passed / run:.1%})" if run else ""
        parts = ", ".join(f"{counts[kind]} {kind}" for kind in KINDS if counts[kind])
        return f"{passed} of {run} passed{share}: {parts}"
