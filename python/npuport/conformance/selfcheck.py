"""Runs the same probes on a card and on the emulator, and lists where the two differ."""

import json
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from npuport import __version__
from npuport.conformance.outcomes import CaseOutcome
from npuport.emulator import Options, Session
from npuport.errors import UsageError
from npuport.language import tr
from npuport.runtime.sandbox.temporary import temporary_folder

# A card makes no findings, so kinds that only a finding tells apart count as one.
_RESULTS = {
    **dict.fromkeys(("pass", "fallback"), "agrees"),
    **dict.fromkeys(("reported", "wrong"), "differs"),
    **dict.fromkeys(("refused", "fail"), "raises"),
}
# A card's errors hold paths, process ids and times, so only these parts of one are passed on.
_SHAREABLE = re.compile(
    r"^(?:plain|strided|into_out|in_place)(?=:)|\baclnn[A-Z][A-Za-z0-9]*|\bSIG[A-Z]+$"
    r"|\bERR\d{5}|\bE[A-Z\d]\d{4}\b|error code is \d+"
    r"|value \d+ is (?:off by [\de.+inf-]+|\w+\[[\d, ]*\], not \w+\[[\d, ]*\])"
)
_VERSION = re.compile(r"\d+(?:\.(?:rc|post|dev|alpha|beta|t)?\d+)*", re.IGNORECASE)


@dataclass(frozen=True)
class Probes:
    dtypes: Sequence[str]
    samples: int
    only: str = ""


@dataclass
class Run:
    """What one device made of the probes."""

    total: int = 0
    outcomes: dict[tuple[str, str], CaseOutcome] = field(default_factory=dict)
    """By operator and dtype."""
    facts: dict[str, str] = field(default_factory=dict)

    def take(self, record: dict[str, Any]) -> None:
        if "total" in record:
            self.total = record["total"]
        elif "outcome" in record:
            outcome = CaseOutcome(*record["outcome"])
            self.outcomes[outcome.case, record["dtype"]] = outcome
        else:
            self.facts = record


def run_probes(probes: Probes, options: Options, watch: Callable[[Run], None]) -> Run:
    """On a card, unless the options say to emulate. `watch` is called about once a second."""
    run = Run()
    with Session(options) as session, temporary_folder() as folder:
        records, log = folder / "records", folder / "log"
        records.touch()
        arguments = [str(records), str(probes.samples), probes.only, *probes.dtypes]
        command = [sys.executable, "-P", "-m", "npuport.conformance.probing", *arguments]
        # With torch_npu's queue on, an error would be blamed on a later call.
        environment = session.environment() | {"TASK_QUEUE_ENABLE": "0"}
        with (
            log.open("wb") as output,
            subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
        ):
            taken, status = 0, None
            while status is None:
                status = _wait_a_second(process)
                lines = records.read_text().split("\n")[taken:-1]
                taken += len(lines)
                for line in lines:
                    run.take(json.loads(line))
                watch(run)
        if not run.facts:
            where = tr("the emulator") if session.device == "emulator" else tr("a card")
            end = log.read_text(errors="replace").strip()[-2000:]
            raise UsageError(tr("the probes failed on {where}:\n{output}", where=where, output=end))
    return run


def _wait_a_second(process: subprocess.Popen[bytes]) -> int | None:
    try:
        return process.wait(1)
    except subprocess.TimeoutExpired:
        return None


def _shared(outcome: CaseOutcome | None) -> dict[str, Any]:
    if outcome is None:
        return {"result": "not-run", "clues": []}
    clues = list(dict.fromkeys(_SHAREABLE.findall(outcome.detail)))
    return {"result": _RESULTS.get(outcome.kind, outcome.kind), "clues": clues}


def _public(version: str) -> str:
    """Without the suffix of a local build, which may name its builder."""
    return found[0] if (found := _VERSION.match(version)) else ""


def comparison(probes: Probes, card: Run, emulator: Run) -> dict[str, Any]:
    """The document that an owner sends us."""
    compared, differences = 0, []
    for key in sorted(card.outcomes.keys() | emulator.outcomes.keys()):
        theirs, ours = _shared(card.outcomes.get(key)), _shared(emulator.outcomes.get(key))
        compared += not theirs["result"] == ours["result"] == "skip"
        if theirs["result"] != ours["result"]:
            differences.append(
                {"operator": key[0], "dtype": key[1], "card": theirs, "emulator": ours}
            )
    return {
        "format": 1,
        "soc": card.facts["soc"],
        "machine": platform.machine(),
        "npuport": __version__,
        **{name: _public(card.facts[name]) for name in ("torch", "torch_npu", "cann")},
        "dtypes": list(probes.dtypes),
        "samples": probes.samples,
        "compared": compared,
        "differences": differences,
    }
