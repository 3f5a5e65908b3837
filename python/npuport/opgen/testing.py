"""`op test`: runs an operator's tests on its build, and reconciles them with the matrix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from npuport.emulator import Options
from npuport.errors import UsageError
from npuport.opgen import matrix
from npuport.opgen.checklist import Checklist
from npuport.opgen.checkout import FAKE_TESTS, Checkout
from npuport.opgen.launching import launch, stored_plugin_kernel
from npuport.opgen.step_result import PYTHON_BACKED, StepResult
from npuport.opgen.testfiles import unit_test_file


def _unreconciled(
    rows: list[matrix.Row], outcomes: dict[str, str], deleted: dict[str, str], chip: str
) -> Iterator[str]:
    """The rows that no test has answered. One that failed is told of elsewhere."""
    for row in rows:
        if row.name in deleted and row.error:
            continue
        if row.name not in outcomes:
            struck = "; a positive row cannot be struck out" if row.name in deleted else ""
            yield f"{row.name}: the matrix has this row, and the file has no such test{struck}"
        elif outcomes[row.name] == "skipped" and row.chips([chip]):
            yield f"{row.name}: the matrix has this row, and its test was skipped"


def run(checkout: Checkout, name: str, options: Options, others: Sequence[Path] = ()) -> StepResult:
    """Run the unit tests that call the operator, its FakeTensor tests, and the `others`."""
    for path in others:
        if not path.is_file():
            raise UsageError(f"no such file: {path}")
    plugin_kernel, checklist = stored_plugin_kernel(checkout, name), Checklist.find(checkout, name)
    ours = unit_test_file(checkout, name)
    names = (
        [ours]
        if plugin_kernel and checkout.exists(ours)
        else checkout.tests_of(name.partition(".")[0])
    )
    files = [*(checkout.root / file for file in names), *others]
    report = launch(checkout, name, options, "unit_tests", files=[path.resolve() for path in files])

    details = [f"{r['test']}: {r['detail']}" for r in report.records if r["outcome"] == "failed"]
    if report.status != 0:
        details.append(
            f"the tests' process ended with status {report.status}:\n{report.output[-3000:]}"
        )
    counts = Counter((record["file"], record["outcome"]) for record in report.records)
    details += [
        f"{path}: no test passed" for path in others if not counts[str(path.resolve()), "passed"]
    ]
    total = Counter(record["outcome"] for record in report.records)
    fake = counts[FAKE_TESTS, "passed"]
    parts = [f"{total['passed']} passed on {report.place} ({fake} of them FakeTensor tests)"]
    parts += [f"{total[outcome]} {outcome}" for outcome in ("failed", "skipped") if total[outcome]]

    chips = checklist.setting("Chips").split() if checklist else [options.chip]
    if options.chip not in chips:
        parts.append(f"its own tests are for {', '.join(chips)}")
    elif plugin_kernel:
        file, rows = str((checkout.root / ours).resolve()), matrix.draft(plugin_kernel)
        if checkout.exists(ours) and "def gradients(" not in checkout.text(ours):
            fewer = matrix.draft(replace(plugin_kernel, first_release=True))
            if {row.name for row in fewer} < {row.name for row in rows}:
                rows = fewer
                parts.append("`op modify --scenario backward` adds gradient tests of every sample")
        if plugin_kernel.spec.backward and all(row.action != "check_gradients" for row in rows):
            parts.append("no gradient was compared")
        outcomes = {r["test"]: r["outcome"] for r in report.records if r["file"] == file}
        open_rows = list(
            _unreconciled(rows, outcomes, checklist.deletions() if checklist else {}, options.chip)
        )
        details += open_rows
        parts.append(f"{len(rows) - len(open_rows)} of {len(rows)} rows reconciled")
        if plugin_kernel.spec.graph and not fake and not checkout.is_aten(name):
            details.append(f"{FAKE_TESTS}: no test of {name} passed")
        if not plugin_kernel.spec.reference.text:
            parts.append("no value was compared, since the spec has no reference")
    if total["passed"] == fake:
        details.append("no unit test passed")
    return StepResult(
        not details,
        "; ".join(parts + [PYTHON_BACKED] * report.python_backed),
        details,
        report.records,
    )
