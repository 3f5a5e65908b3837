"""The tests in this folder need an NPU in their own process, on the emulator or on a card.

`npuport run --chip C pytest tests/emulator/on_npu` runs those that have no `chip` marker, and those
that are marked for C. scripts/test does so for each chip. Plain `pytest` skips their files.
"""

import ctypes
import os
import tempfile
from pathlib import Path

import pytest

from npuport.chips import find_chip, rows
from npuport.emulator.records import read_findings

DEVICE = os.environ.get("NPUPORT_DEVICE")
if DEVICE == "emulator" and "PYTEST_XDIST_WORKER" in os.environ:
    # Set before torch_npu loads, so that no test sees the findings of another worker.
    os.environ["NPUPORT_RECORDS"] = tempfile.mkdtemp(dir=os.environ["NPUPORT_RECORDS"])


class SkippedModule(pytest.Module):
    def collect(self):
        pytest.skip("needs an NPU: use scripts/test, or npuport run pytest")


def pytest_pycollect_makemodule(module_path, parent):
    return None if DEVICE else SkippedModule.from_parent(parent, path=module_path)


def pytest_collection_modifyitems(config, items):
    marked = {item: mark.args[0] for item in items if (mark := item.get_closest_marker("chip"))}
    if marked:
        import torch

        present = find_chip(torch.npu.get_device_name()).name
        others = {item for item, chip in marked.items() if find_chip(chip).name != present}
        config.hook.pytest_deselected(items=list(others))
        items[:] = [item for item in items if item not in others]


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


@pytest.fixture
def default_compile_mode():
    """The chip's own `jit_compile`, whatever an earlier test set.

    Backward's thread keeps the mode that it first sees, so no other is safe in this process.
    """
    import torch

    traits = {row["trait"] for row in rows("traits", find_chip(torch.npu.get_device_name()))}
    was_on = not torch.npu.is_jit_compile_false()
    torch.npu.set_compile_mode(jit_compile="jit_compile" in traits)
    yield
    torch.npu.set_compile_mode(jit_compile=was_on)
