"""npu_compat's replacements for what means something else on an NPU."""

import runpy
import subprocess
import sys

import pytest
import torch

from npuport.port import RUNTIME


@pytest.fixture(scope="module")
def compat():
    return runpy.run_path(RUNTIME / "npu_compat.py")


@pytest.mark.parametrize("form", ["none", "tanh"])
def test_gelu_has_the_form_that_was_asked_for(compat, form):
    host = torch.linspace(-4, 4, 101, requires_grad=True)
    device = host.detach().npu().requires_grad_()
    wanted, found = torch.nn.GELU(form)(host), compat["GELU"](form)(device)
    (wanted.sum() + found.sum().cpu()).backward()
    torch.testing.assert_close(found.cpu(), wanted)
    torch.testing.assert_close(device.grad.cpu(), host.grad)


DEFAULT_TYPE = """
import sys, torch
sys.path.append(sys.argv[1])
import npu_compat as compat
untouched = torch.Tensor.__new__, torch.set_default_tensor_type
def show():
    made = torch.Tensor(2, 3), torch.Tensor([1]), torch.nn.Linear(1, 1).weight, torch.ones(1)
    print(*{(tensor.device.type, tensor.dtype) for tensor in made})
for owner in compat, torch:  # A port leaves a call that names no CUDA type as it is.
    compat.set_default_tensor_type(compat.FloatTensor)
    compat.set_default_tensor_type(compat.HalfTensor)
    show()
    owner.set_default_tensor_type(torch.FloatTensor)
    show()
    assert (torch.Tensor.__new__, torch.set_default_tensor_type) == untouched
torch.set_default_device("meta")
compat.set_default_tensor_type(torch.FloatTensor)
assert torch.Tensor(1).is_cpu and torch.ones(1).is_meta
"""


def test_a_default_tensor_type_holds_for_the_old_constructor_until_it_is_changed():
    command = [sys.executable, "-B", "-c", DEFAULT_TYPE, RUNTIME]
    shown = subprocess.check_output(command, text=True).splitlines()
    assert shown == ["('npu', torch.float16)", "('cpu', torch.float32)"] * 2


def test_a_member_of_nvtx_has_a_name_that_can_be_imported(compat):
    assert compat["__getattr__"]("nvtx_range_push") is compat["nvtx"].range_push
