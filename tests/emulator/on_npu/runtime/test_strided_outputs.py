from functools import partial

import pytest
import torch
from torch.testing import assert_close

tanh_gelu = partial(torch.nn.functional.gelu, approximate="tanh")


@pytest.mark.parametrize("operator", [tanh_gelu, torch.tril, torch.triu])
def test_an_output_is_filled_by_its_strides_where_the_cpus_kernel_ignores_them(operator):
    x, room = torch.randn(2, 3, 4), torch.zeros(4, 3, 2, 2).npu()
    out = room[..., 1].permute(2, 1, 0)
    operator(x.npu(), out=out)
    assert_close(out.cpu(), operator(x))
    assert not room[..., 0].any()
