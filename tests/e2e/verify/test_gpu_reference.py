"""Verifying on a machine that has a GPU."""

import pytest

from npuport.verify import harness

TRAIN = """
import torch
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(), torch.nn.Tanh()).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(2):
    model(torch.randn(4, 8, device="cuda") * 2).sum().backward()
    optimizer.step()
print(torch.tensor(torch.cuda.device_count()).cuda().item())
"""


def test_what_needs_more_gpus_than_there_are_is_verified_on_the_cpu(verified, monkeypatch):
    monkeypatch.setattr(harness, "gpu_count", lambda: 1)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    result = verified("import torch\nprint((torch.ones(1, device='cuda:1') + 1).item())")
    assert (result.verified, result.reference) == (True, "cpu")


@pytest.mark.skipif(not harness.gpu_count(), reason="needs a GPU")
@pytest.mark.parametrize(("factor", "passes"), [("2", True), ("2.01", False)])
def test_the_original_on_the_gpu_is_the_reference(verified, factor, passes):
    result = verified(TRAIN, change=("* 2", f"* {factor}"))
    assert (result.passed, result.reference) == (passes, "cuda")
