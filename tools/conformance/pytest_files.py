"""A checkout's own test files, unchanged. Each gets a process, as upstream gives it."""

import functools
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pytest
import torch_npu.testing.testcase  # noqa: F401  # It takes seconds, so the workers inherit it.

from npuport.conformance.judge import Records, judge_error, judge_success
from npuport.conformance.outcomes import KINDS, CaseOutcome
from npuport.conformance.supervisor import Channel, Job

# A test's assertions are its own, and pytest's work on them and on tracebacks is most of its cost.
_OPTIONS = ("-q", "-c", os.devnull, "-pno:cacheprovider", "--assert=plain", "--disable-warnings")


class Selection(NamedTuple):
    wanted: Callable[[str], bool]
    first: int | None = None
    """How many of each file's cases count, from its start. None for all."""


class _Reporter:
    """A pytest plugin that sends each test's outcome to the supervisor."""

    def __init__(self, file: str, selection: Selection, channel: Channel) -> None:
        self._file, self._selection, self._channel = file, selection, channel
        self._records = Records()
        self._errors: list[BaseException] = []
        self._skipped = False

    def _case(self, item: pytest.Item) -> str:
        return f"{self._file}::{item.nodeid.partition('::')[2]}"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self._channel.finish(CaseOutcome(self._file, "skip"))

    def pytest_exception_interact(
        self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[object]
    ) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value.__cause__ or call.excinfo.value
            self._channel.finish(judge_error(self._file, error, self._records.take()))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        cases = {self._case(item): item for item in items[: self._selection.first]}
        left = [case for case in cases if case not in self._channel.done]
        items[:] = [cases[case] for case in left if self._selection.wanted(case)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed:
            self._errors.append(call.excinfo.value if call.excinfo else Exception(report.longrepr))
        self._skipped |= report.skipped
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        case = self._case(item)
        self._errors, self._skipped = [], False
        self._channel.begin(case)
        result = yield
        findings = self._records.take()
        outcomes = [judge_error(case, error, findings) for error in self._errors]
        outcomes.append(
            CaseOutcome(case, "skip") if self._skipped else judge_success(case, findings)
        )
        self._channel.finish(max(outcomes, key=lambda outcome: KINDS.index(outcome.kind)))
        return result


def _run(checkout: Path, file: str, selection: Selection, verbose: bool, channel: Channel) -> None:
    path = checkout / file
    os.chdir(path.parent)
    options = [*_OPTIONS, "-pno:npuport", f"--rootdir={checkout}", f"--confcutdir={checkout}"]
    options += ["-s", "--tb=short" if verbose else "--tb=no"]
    pytest.main([*options, str(path)], plugins=[_Reporter(file, selection, channel)])


def files_in(checkout: Path, paths: Sequence[Path]) -> list[str]:
    """The test files that `paths` name or hold. Both are relative to the checkout."""
    files: set[Path] = set()
    for path in (checkout / path for path in paths):
        found = [path] if path.is_file() else list(path.rglob("test_*.py"))
        if not found:
            raise ValueError(f"there is no test file at {path}")
        files.update(found)
    return sorted(file.relative_to(checkout).as_posix() for file in files)


def jobs(
    checkout: Path, files: Sequence[str], selection: Selection, verbose: bool
) -> Iterator[tuple[str, Job]]:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for file in files:
        yield file, functools.partial(_run, checkout, file, selection, verbose)
