"""`op test`: runs an operator's tests on its build, and reconciles them with the matrix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from npuport.emulator import Options
from npuport.errors import UsageError
from npuport.language import any_of, tr
from npuport.opgen import matrix
from npuport.opgen.checklist import Checklist
from npuport.opgen.checkout import FAKE_TESTS, Checkout
from npuport.opgen.extension import Extension
from npuport.opgen.launching import LaunchResult, launch, stored_plugin_kernel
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
            struck = tr("; a positive row cannot be struck out") if row.name in deleted else ""
            yield tr(
                "{name}: the matrix has this row, and the file has no such test{struck}",
                name=row.name,
                struck=struck,
            )
        elif outcomes[row.name] == "skipped" and row.chips([chip]):
            yield tr("{name}: the matrix has this row, and its test was skipped", name=row.name)


def _require(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.is_file():
            raise UsageError(tr("no such file: {path}", path=path))


def _failures(report: LaunchResult, expected: Sequence[str] = ()) -> list[str]:
    """Each failure whose message has none of the `expected` texts."""
    failed = (record for record in report.records if record["outcome"] == "failed")
    details = [
        f"{record['test']}: {record['detail']}"
        for record in failed
        if not any(text in record["detail"] for text in expected)
    ]
    if report.status != 0:
        details.append(
            tr(
                "the tests' process ended with status {status}:\n{output}",
                status=report.status,
                output=report.output[-3000:],
            )
        )
    return details


def _run_files(
    folder: Checkout | Extension,
    name: str,
    options: Options,
    files: Sequence[Path],
    others: Sequence[Path],
) -> tuple[LaunchResult, list[str], list[str]]:
    """The run, what there is to add to its summary, and its faults."""
    paths = [path.resolve() for path in (*files, *others)]
    report = launch(folder, name, options, "unit_tests", files=paths)
    details = _failures(report)
    passed = {record["file"] for record in report.records if record["outcome"] == "passed"}
    details += [
        tr("{path}: no test passed", path=path)
        for path in others
        if str(path.resolve()) not in passed
    ]
    if not passed - {FAKE_TESTS}:
        details.append(tr("no unit test passed"))
    total = Counter(record["outcome"] for record in report.records)
    parts = [tr("{count} failed", count=total["failed"])] * bool(total["failed"])
    parts += [tr("{count} skipped", count=total["skipped"])] * bool(total["skipped"])

    plugin_kernel = stored_plugin_kernel(folder, name)
    for lacking in plugin_kernel.older_canns if plugin_kernel and not details else []:
        assert plugin_kernel
        older = launch(folder, name, options, "unit_tests", lacking, files=paths)
        # A test of one version's own check says nothing about another.
        shared = [r for r in older.records if not matrix.OF_ONE_CALL.search(r["test"])]
        older = replace(older, records=shared)
        # An older version may reject what only a newer one takes, by a check of its own.
        rejections = [check.message for call in plugin_kernel.calls for check in call.checks]
        label = tr("without {lacking}", lacking=any_of(lacking))
        faults = _failures(older, rejections)
        details += [f"{label}, {fault}" for fault in faults]
        counts = Counter(r["outcome"] for r in older.records if r["file"] != FAKE_TESTS)
        rejected = max(counts["failed"] - len(faults), 0)
        parts.append(
            tr(
                "{label}, {passed} passed and {rejected} were rejected",
                label=label,
                passed=counts["passed"],
                rejected=rejected,
            )
        )
    if plugin_kernel and not plugin_kernel.has_reference:
        parts.append(tr("no value was compared, since the spec has no reference"))
    return report, parts, details


def _passed(report: LaunchResult, file: str = "") -> int:
    return sum(r["outcome"] == "passed" and file in ("", r["file"]) for r in report.records)


def _result(report: LaunchResult, parts: list[str], details: list[str]) -> StepResult:
    summary = "; ".join(parts + [tr(PYTHON_BACKED)] * report.python_backed)
    return StepResult(not details, summary, details, report.records)


def run_extension(
    extension: Extension, name: str, options: Options, others: Sequence[Path] = ()
) -> StepResult:
    """Install the package in its build folder, and run the operator's tests on that."""
    tests = extension.root / extension.tests_of(name)
    _require([tests, *others])
    extension.install()
    report, parts, details = _run_files(extension, name, options, [tests], others)
    return _result(
        report,
        [tr("{passed} passed on {place}", passed=_passed(report), place=report.place), *parts],
        details,
    )


def run(checkout: Checkout, name: str, options: Options, others: Sequence[Path] = ()) -> StepResult:
    """Run the unit tests that call the operator, its FakeTensor tests, and the `others`."""
    _require(others)
    plugin_kernel, checklist = stored_plugin_kernel(checkout, name), Checklist.find(checkout, name)
    ours = unit_test_file(checkout, name)
    names = (
        [ours]
        if plugin_kernel and checkout.exists(ours)
        else checkout.tests_of(name.partition(".")[0])
    )
    files = [checkout.root / file for file in names]
    report, parts, details = _run_files(checkout, name, options, files, others)
    fake = _passed(report, FAKE_TESTS)
    parts.insert(
        0,
        tr(
            "{passed} passed on {place} ({fake} of them FakeTensor tests)",
            passed=_passed(report),
            place=report.place,
            fake=fake,
        ),
    )

    chips = checklist.setting("Chips").split() if checklist else [options.chip]
    if options.chip not in chips:
        parts.append(tr("its own tests are for {chips}", chips=", ".join(chips)))
    elif plugin_kernel:
        file, rows = str((checkout.root / ours).resolve()), matrix.draft(plugin_kernel)
        if checkout.exists(ours) and "def gradients(" not in checkout.text(ours):
            fewer = matrix.draft(replace(plugin_kernel, first_release=True))
            if {row.name for row in fewer} < {row.name for row in rows}:
                rows = fewer
                parts.append(
                    tr("`op modify --scenario backward` adds gradient tests of every sample")
                )
        if plugin_kernel.spec.backward and all(row.action != "check_gradients" for row in rows):
            parts.append(tr("no gradient was compared"))
        outcomes = {r["test"]: r["outcome"] for r in report.records if r["file"] == file}
        open_rows = list(
            _unreconciled(rows, outcomes, checklist.deletions() if checklist else {}, options.chip)
        )
        details += open_rows
        parts.append(
            tr(
                "{count} of {total} rows reconciled",
                count=len(rows) - len(open_rows),
                total=len(rows),
            )
        )
        if plugin_kernel.spec.graph and not fake and not checkout.is_aten(name):
            details.append(tr("{file}: no test of {name} passed", file=FAKE_TESTS, name=name))
    return _result(report, parts, details)
