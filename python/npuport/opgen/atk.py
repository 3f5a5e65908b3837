"""`op atk`: runs a file of ATK cases, and says whose fault each failure is."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from npuport.emulator import Options
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.checkout import Checkout
from npuport.opgen.launching import launch, stored_plugin_kernel
from npuport.opgen.step_result import PYTHON_BACKED, StepResult

#: Whom a failure is put down to, by the stage that failed. A stage runs only if the earlier passed.
STAGES = {"reference": "reference", "copy": "acl", "direct": "operator", "torch": "adapter"}
_MOST_CRASHES = 5
_MOST_SHOWN = 10


def read_cases(path: Path) -> list[dict[str, Any]]:
    try:
        cases = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: {error.msg}") from None
    except (UnicodeDecodeError, RecursionError) as error:
        raise UsageError(
            tr("{path}:1: this is not JSON: {error}", path=path, error=error)
        ) from None
    listed = cases if isinstance(cases, list) else []
    if not listed or not all(
        isinstance(c, dict) and isinstance(c.get("inputs"), list) for c in listed
    ):
        raise UsageError(
            tr("{path}:1: an ATK file is a list of cases, each with a list of 'inputs'", path=path)
        )
    return listed


def run(checkout: Checkout, name: str, options: Options, path: Path) -> StepResult:
    cases = read_cases(path)
    plugin_kernel = stored_plugin_kernel(checkout, name)
    if plugin_kernel is None or not plugin_kernel.has_reference:
        raise UsageError(tr("ATK cases need a spec of {name} that has a 'reference'", name=name))
    if len(plugin_kernel.calls) > 1:
        raise UsageError(
            tr("ATK cases are those of one aclnn operator, and {name} calls several", name=name)
        )

    results: list[dict[str, Any]] = []
    python_backed = False
    for _ in range(_MOST_CRASHES):
        report = launch(
            checkout, name, options, "atk_cases", cases=path.resolve(), first=len(results)
        )
        python_backed |= report.python_backed
        results += [record for record in report.records if "verdict" in record]
        if report.status == 0 or len(results) == len(cases):
            break
        if not report.records or "stage" not in report.records[-1]:
            return StepResult(False, tr("the cases could not be run"), [report.output[-3000:]])
        stage = report.records[-1]["stage"]
        detail = tr(
            "the process hung or died in the stage '{stage}', with status {status}",
            stage=stage,
            status=report.status,
        )
        results.append({"verdict": STAGES[stage], "detail": detail})

    records = [{"id": cases[n].get("id", n), **result} for n, result in enumerate(results)]
    counts = Counter(record["verdict"] for record in records)
    failures = [record for record in records if record["verdict"] in STAGES.values()]
    shown = failures or [record for record in records if record["verdict"] != "pass"]
    details = [tr("case {id}: {verdict}: {detail}").format_map(r) for r in shown[:_MOST_SHOWN]]
    if len(results) < len(cases):
        counts[tr("not run")] = len(cases) - len(results)
    listed = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    summary = "; ".join(
        [
            tr(
                "{count} cases on {place}: {listed}",
                count=len(cases),
                place=report.place,
                listed=listed,
            ),
            *[tr(PYTHON_BACKED)] * python_backed,
        ]
    )
    return StepResult(not failures and counts["pass"] > 0, summary, details, records)
