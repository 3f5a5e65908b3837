"""The tests in this folder need an NPU in their own process.

`npuport run pytest tests/emulator/on_npu` runs them directly, on the emulator or on a card.
Plain `pytest` never imports them: it starts that command for each chip, and relays its reports.
"""

import ctypes
import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from npuport.chips import find_chip
from npuport.emulator.records import read_findings

DEVICE = os.environ.get("NPUPORT_DEVICE")
RELAY = os.environ.pop("NPUPORT_TEST_RELAY", None)  # The pipe to the plain pytest that started us.
FOLDER = Path(__file__).parent


def pytest_configure(config):
    config.addinivalue_line("markers", "chip(name): run on this chip rather than the default")
    if DEVICE is None:
        config.pluginmanager.register(Parent(config))
    elif RELAY is not None:
        config.pluginmanager.register(Child(config))


def chip_of(item):
    marker = item.get_closest_marker("chip")
    return marker.args[0] if marker else None


@pytest.fixture(autouse=True)
def _only_on_its_chip(request):
    import torch

    wanted = chip_of(request.node)
    if wanted and find_chip(wanted).name != find_chip(torch.npu.get_device_name()).name:
        pytest.skip(f"needs the chip {wanted}")


@pytest.fixture(autouse=True)
def _seeded():
    import torch

    torch.manual_seed(0)


@pytest.fixture
def internal_formats():
    """Lets torch_npu keep tensors in the chip's internal formats."""
    import torch
    import torch_npu

    before = torch_npu._C._npu_getOption("ALLOW_INTERNAL_FORMAT") == b"enable"
    torch.npu.config.allow_internal_format = True
    yield
    torch.npu.config.allow_internal_format = before


@pytest.fixture
def findings():
    """A function that gives the findings made since the test began."""
    if DEVICE != "emulator":
        pytest.skip("a card records no findings")
    toolkit, records = Path(os.environ["NPUPORT_TOOLKIT"]), Path(os.environ["NPUPORT_RECORDS"])
    ctypes.CDLL(toolkit / "lib64" / "libnpuport_observer.so").npuport_forget_findings()
    earlier = len(read_findings(records))
    return lambda: read_findings(records)[earlier:]


class Child:
    """Sends what it collects, and each report, as lines of JSON."""

    def __init__(self, config):
        self.config = config
        self.pipe = os.fdopen(int(RELAY), "w", buffering=1)

    def pytest_collection_finish(self, session):
        if self.config.option.collectonly:
            for item in session.items:
                print(json.dumps([item.nodeid, chip_of(item)]), file=self.pipe)

    def pytest_runtest_logreport(self, report):
        data = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
        print(json.dumps(data), file=self.pipe)


class Worker:
    """A pytest under `npuport run`, seen from the parent."""

    def __init__(self, config, chip, arguments):
        reading, writing = os.pipe()
        self.messages = os.fdopen(reading)
        self.folder = tempfile.TemporaryDirectory()
        self.log, listed = Path(self.folder.name, "log"), Path(self.folder.name, "arguments")
        listed.write_text("\n".join(arguments))
        run = [
            sys.executable,
            "-m",
            "npuport",
            "run",
            *(["--emulate", "--chip", chip] if chip else []),
        ]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*run, sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", f"@{listed}"],
                cwd=config.rootpath,
                env={**os.environ, "NPUPORT_TEST_RELAY": str(writing)},
                pass_fds=[writing],
                stdout=log,
                stderr=log,
            )
        os.close(writing)

    def __iter__(self):
        return map(json.loads, self.messages)

    def finish(self):
        """Wait for the end, and give the exit status and the output."""
        with self.messages, self.folder:
            return self.process.wait(), self.log.read_text(errors="replace")


class RelayedFile(pytest.File):
    def __init__(self, *, relay, **arguments):
        super().__init__(**arguments)
        self.relay = relay

    def collect(self):
        tests, failure = self.relay.collected
        own = [(nodeid, chip) for nodeid, chip in tests if nodeid.startswith(f"{self.nodeid}::")]
        if failure and not own:
            raise self.CollectError(failure)
        for nodeid, chip in own:
            name = nodeid.split("::", 1)[1]
            test = RelayedTest.from_parent(self, name=name, nodeid=nodeid)
            test.chip = chip
            yield test


class RelayedTest(pytest.Item):
    def runtest(self):
        raise AssertionError("a worker runs it")

    def reportinfo(self):
        return self.path, 0, self.name


class Parent:
    def __init__(self, config):
        self.config = config
        self.workers = {}

    @functools.cached_property
    def collected(self):
        worker = Worker(self.config, None, ["--collect-only", "-qq", str(FOLDER)])
        tests = list(worker)
        status, output = worker.finish()
        return tests, output if status != 0 else None

    def pytest_pycollect_makemodule(self, module_path, parent):
        if module_path.is_relative_to(FOLDER):
            return RelayedFile.from_parent(parent, path=module_path, relay=self)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item):
        if not isinstance(item, RelayedTest):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in self.reports_of(item):
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def reports_of(self, item):
        if item.chip not in self.workers:
            later = item.session.items[item.session.items.index(item) :]
            tests = [t.nodeid for t in later if isinstance(t, RelayedTest) and t.chip == item.chip]
            self.workers[item.chip] = Worker(self.config, item.chip, tests)
        for data in self.workers[item.chip]:
            report = self.config.hook.pytest_report_from_serializable(config=self.config, data=data)
            if report.skipped and isinstance(report.longrepr, list):
                report.longrepr = tuple(report.longrepr)
            yield report
            if report.when == "teardown":
                return
        # The worker died in this test. The next one gets a new worker.
        status, output = self.workers.pop(item.chip).finish()
        crash = f"The process ended with status {status}:\n{output[-4000:]}"
        yield pytest.TestReport(item.nodeid, item.location, {}, "failed", crash, "call")

    def pytest_sessionfinish(self):
        for worker in self.workers.values():
            worker.process.terminate()
            worker.finish()
