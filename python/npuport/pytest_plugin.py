"""The pytest plugin: the marker `npuport`, and each test's findings under `npuport run`.

pytest loads it wherever npuport is installed. It imports nothing more until a test needs that, and
must load in a project's own pytest, however old: hence the old form of hook wrapper, and
annotations that are not evaluated.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from npuport.language import tr

if TYPE_CHECKING:
    from pluggy import Result

    from npuport.diagnostics import Diagnostic

_PROPERTY = "npuport finding"
_MOST_LISTED = 30


def _records() -> Path | None:
    """The folder of the emulator's records, unless npuport itself reads this run's output."""
    wanted = os.environ.get("NPUPORT_DEVICE") == "emulator" and "NPUPORT_RUN" in os.environ
    return Path(os.environ["NPUPORT_RECORDS"]) if wanted else None


def pytest_addoption(parser: pytest.Parser) -> None:
    meaning = tr("rules whose findings fail the test that made them")
    parser.getgroup("npuport").addoption("--npuport-fail-on", metavar="RULE,...", help=meaning)
    parser.addini("npuport_fail_on", meaning)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
    """Gives each xdist worker its own records, before a conftest can load torch_npu."""
    if "PYTEST_XDIST_WORKER" in os.environ and (records := _records()):
        os.environ["NPUPORT_RECORDS"] = tempfile.mkdtemp(prefix="worker-", dir=records)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "npuport(chip=None, devices=1): skip unless there are that many NPUs of the chip"
    )
    if records := _records():
        findings = _Findings(records, _failing_rules(config))
        config.pluginmanager.register(findings, "npuport-findings")


def _failing_rules(config: pytest.Config) -> set[str]:
    from npuport.diagnostics import find_rule

    listed = config.getoption("npuport_fail_on")
    listed = config.getini("npuport_fail_on") if listed is None else listed
    try:
        return {find_rule(name).name for name in listed.replace(",", " ").split()}
    except ValueError as error:
        raise pytest.UsageError(f"npuport_fail_on: {error}") from None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    for mark in item.iter_markers("npuport"):
        _skip_unless_present(*mark.args, **mark.kwargs)


def _skip_unless_present(chip: str | list[str] | None = None, devices: int = 1) -> None:
    from npuport.chips import find_chip
    from npuport.emulator.machine import npus

    names = [chip] if isinstance(chip, str) else list(chip or [])
    wanted = [(name, find_chip(name)) for name in names]
    present, count = npus()
    # A family's name stands for each of its SoCs.
    fits = present is not None and any(
        each.name == present.name if name.lower() == each.name else each.soc == present.soc
        for name, each in wanted
    )
    if count < max(devices, 1) or (wanted and not fits):
        options = [f"--chip {name}" for name in names[:1]] + [f"--devices {devices}"] * (
            devices > 1
        )
        pytest.skip(tr("needs `{command}`", command=" ".join(["npuport run", *options, "pytest"])))


@pytest.fixture
def npuport_findings(request: pytest.FixtureRequest) -> Callable[[], list[Diagnostic]]:
    """A function that gives the findings which this test has made so far."""
    findings = request.config.pluginmanager.get_plugin("npuport-findings")
    if not isinstance(findings, _Findings):
        pytest.skip(tr("needs `npuport run --emulate pytest`: a card records no findings"))
    return findings.of_this_test


class _Findings:
    def __init__(self, records: Path, failing: set[str]) -> None:
        from npuport.emulator.records import FindingsReader

        self._reader = FindingsReader(records)
        self._failing = failing
        self._made: list[Diagnostic] = []
        self._shown = 0
        self._by_test: dict[str, list[str]] = {}

    def of_this_test(self) -> list[Diagnostic]:
        self._made += self._reader.read_new()
        return list(self._made)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        from npuport.emulator.records import allow_repeated_findings

        allow_repeated_findings()
        self._reader.read_new()  # Those of collection are no test's. `npuport run` lists them.
        self._made, self._shown = [], 0

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, Result[pytest.TestReport], None]:
        report = (yield).get_result()
        new = self.of_this_test()[self._shown :]
        self._shown += len(new)
        lines = _described(new, item.config.rootpath)
        item.user_properties += [(_PROPERTY, line) for line in lines]
        report.user_properties = list(item.user_properties)
        if shown := _lines_in(report):
            report.sections.append((tr("npuport findings"), "\n".join(shown)))
        failing = [line for line, f in zip(lines, new, strict=True) if f.rule in self._failing]
        if failing and report.passed:
            report.outcome, report.longrepr = "failed", "\n".join(failing)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if lines := _lines_in(report):
            self._by_test[report.nodeid] = lines

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        tests = list(self._by_test.items())
        listed = tests if terminalreporter.verbosity > 0 else tests[:_MOST_LISTED]
        if tests:
            terminalreporter.section(tr("npuport findings by test"))
        for test, lines in listed:
            terminalreporter.line("\n  ".join([test, *lines]))
        if len(listed) < len(tests):
            terminalreporter.line(
                tr("and {count} more tests, which -v lists", count=len(tests) - len(listed))
            )


def _lines_in(report: pytest.TestReport) -> list[str]:
    lines = (str(value) for name, value in report.user_properties if name == _PROPERTY)
    return list(dict.fromkeys(lines))


def _described(findings: list[Diagnostic], root: Path) -> list[str]:
    if not findings:
        return []
    from npuport.cli.run import finding_line
    from npuport.sharing import Cleaner

    cleaner = Cleaner(root)
    return [finding_line(cleaner.finding(finding)) for finding in findings]
