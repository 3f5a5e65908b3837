import importlib
import importlib.util
import sys

import pytest

from npuport.port.adapters import compose_npu_ops, find_adapters


@pytest.fixture(scope="session")
def npu_ops(tmp_path_factory):
    """The module as a port gets it, with every adapter."""
    path = tmp_path_factory.mktemp("port") / "npu_ops.py"
    path.write_bytes(compose_npu_ops(find_adapters()))
    spec = importlib.util.spec_from_file_location("npu_ops", path)
    module = sys.modules["npu_ops"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(params=["cpu", "npu"])
def agree(request, npu_ops):
    """Runs `use(module, *tensors)` with a library's adapter and with its reference, and compares.

    The outputs, what was written into the tensors, and their gradients must all agree.
    """
    import torch

    def outcome(module, device, use, tensors, backward):
        torch.manual_seed(1)
        own = [t.to(device, copy=True) for t in tensors]
        leaves = [t.requires_grad_() for t in own if backward and t.is_floating_point()]
        out = use(module, *own)
        outs = [out] if isinstance(out, torch.Tensor) else list(out)
        if backward:
            weights = torch.linspace(-1, 1, outs[0].numel()).view(outs[0].shape).to(outs[0])
            outs += torch.autograd.grad(outs[0], leaves, weights, materialize_grads=True)
        return [torch.as_tensor(x).detach().cpu() for x in (*outs, *own)]

    def check(path, use, *tensors, backward=True, tolerance=2e-5):
        library = path.partition(".")[0]
        reference = importlib.import_module(f"npuport.verify.instrument.reference.{library}")
        adapter = importlib.import_module(f"npu_ops.{path}")
        expected = outcome(reference, "cpu", use, tensors, backward)
        found = outcome(adapter, request.param, use, tensors, backward)
        torch.testing.assert_close(found, expected, atol=tolerance, rtol=tolerance, equal_nan=True)
        assert expected[0].isfinite().all()

    torch.manual_seed(0)
    return check
