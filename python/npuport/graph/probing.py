"""Asks the emulator what a chip does with calls, by making each on made-up values."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from npuport.chips import Chip
from npuport.diagnostics import Diagnostic
from npuport.emulator import Options, Session
from npuport.errors import UsageError
from npuport.graph.calls import Call, described
from npuport.language import tr
from npuport.runtime.sandbox.temporary import temporary_folder


@dataclass(frozen=True)
class Answer:
    error: str | None = None
    """What the call raised where the CPU does not; "" if it ran, None if it could not be made."""
    findings: Sequence[Diagnostic] = ()
    shrunk: bool = False
    """Whether the call had smaller sizes than the operator's."""


def ask_emulator(questions: Sequence[Call], chip: Chip, all_on_npu: bool) -> list[Answer]:
    """An answer for each, from one process. Raises UsageError if the emulator cannot run."""
    calls = [described(question, all_on_npu) for question in questions]
    texts = [json.dumps(call) if call else "" for call in calls]
    lines = {text: line for line, text in enumerate(dict.fromkeys(filter(None, texts)), 1)}
    if not lines:
        return [Answer()] * len(calls)
    with (
        Session(Options(chip.soc, devices=1, emulate=True)) as session,
        temporary_folder() as folder,
    ):
        asked, results = folder / "calls.jsonl", folder / "results.jsonl"
        asked.write_text("\n".join(lines))
        program = Path(__file__).with_name("replay.py")
        done = subprocess.run(
            [sys.executable, "-P", program, asked, results],
            env=session.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            cause = (
                done.stderr.strip().splitlines() or [tr("status {status}", status=done.returncode)]
            )[-1]
            raise UsageError(tr("the emulator failed: {cause}", cause=cause))
        errors = dict(map(json.loads, results.read_text().splitlines()))
        findings = defaultdict(list)
        for finding in session.results().findings:
            if Path(finding.file).name == asked.name:
                findings[finding.line].append(finding)
    return [
        Answer(errors[lines[text]], findings[lines[text]], call["shrunk"]) if call else Answer()
        for call, text in zip(calls, texts, strict=True)
    ]
