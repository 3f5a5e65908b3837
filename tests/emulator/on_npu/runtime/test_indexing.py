"""torch_npu marks a whole axis with an empty tensor, which an empty index of int64 resembles."""

import pytest
import torch

SELECTIONS = {
    "rows": lambda x, none: none,
    "columns": lambda x, none: (slice(None), none),
    "elements": lambda x, none: (none, none),
    "mask": lambda x, none: (x > 9).any(1),
}


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
@pytest.mark.parametrize("selection", SELECTIONS)
def test_a_write_to_no_element_changes_nothing(selection, dtype):
    before = torch.arange(6).view(2, 3).to(dtype)
    x, none = before.npu(), torch.tensor([], dtype=torch.int64).npu()
    value = x[0] + 7 if selection == "mask" else -100
    x[SELECTIONS[selection](x, none)] = value
    assert torch.equal(x.cpu(), before)
