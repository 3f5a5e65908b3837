"""data/dtypes.tsv against the installed torch and torch_npu."""

import pytest
import torch
import torch_npu

from npuport.chips import rows


def codes(column):
    return {row["name"]: int(row[column]) for row in rows("dtypes") if row[column]}


def test_the_aten_codes_are_those_of_torch():
    # torch passes a dtype as its number where a schema says int.
    number = torch._C.CompilationUnit("def number(code: int):\n  return code\n").number
    assert codes("aten_code") == {name: number(getattr(torch, name)) for name in codes("aten_code")}


def test_the_torch_npu_codes_are_those_of_torch_npu():
    ours = codes("torch_npu_code")
    assert ours == {name: int(getattr(torch_npu, name)) for name in ours}
    assert ours == {name: codes("acl_code")[name] + 256 for name in ours}


@pytest.mark.parametrize("name", ["float8_e8m0fnu", "float8_e4m3fn"])
def test_a_rejection_has_the_name_that_torch_uses(name):
    scales = torch.empty(4, 2, dtype=getattr(torch, name), device="npu")
    with pytest.raises(RuntimeError, match=rf"it is {name}\b"):
        scales.flip(0)
