"""The table of ATen operators, which is read from sources, against the torch_npu that runs."""

import pytest
import torch

from npuport.chips import aten_support, find_chip, rows

DTYPES = ["float32", "float64", "int16", "int64", "bool", "complex64"]


def overload(name):
    packet, _, variant = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), variant or "default")


def has_npu_kernel(name):
    return torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", "PrivateUse1")


def test_no_operator_that_falls_back_has_an_npu_kernel():
    falling = [row["operator"] for row in rows("operators/aten") if row["route"] == "cpu"]
    assert len(falling) > 200
    assert [name for name in falling if has_npu_kernel(name)] == []


def plain_operators():
    """Those that can be called with one or two tensors and nothing else, and how many."""
    for name in dict.fromkeys(row["operator"] for row in rows("operators/aten")):
        needed = [a for a in overload(name)._schema.arguments if not a.has_default_value()]
        if 1 <= len(needed) <= 2 and all(str(a.type) == "Tensor" and not a.is_out for a in needed):
            yield name, len(needed)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_run_bears_out_the_verdicts(findings, dtype):
    chip = find_chip(torch.npu.get_device_name())
    verdicts, wrong = [], []
    for name, count in plain_operators():
        support = aten_support(name, [(i, dtype, (2, 2)) for i in range(count)], chip)
        if support.verdict not in ("accepted", "refused"):
            continue
        inputs = [torch.ones(2, 2, dtype=getattr(torch, dtype)).npu() for _ in range(count)]
        try:
            overload(name)(*inputs)
            agrees = support.verdict == "accepted"
        except (RuntimeError, IndexError) as error:
            # torch has checks of its own, so an error is only wrong if it rejects what we accept.
            agrees = support.verdict == "refused" or "EZ1001" not in str(error)
        verdicts.append(support.verdict)
        wrong += [] if agrees else [(name, support.verdict)]
    assert wrong == []
    assert len(verdicts) > 100
    assert dtype == "float32" or "refused" in verdicts
