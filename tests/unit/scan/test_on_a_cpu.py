"""What ran on a CPU runs there alike once it is ported. ACCELERATOR is "cuda" there."""

import pytest


@pytest.mark.parametrize(
    ("code", "taken"),
    [
        ('assert device == "cuda"', "DEVICE"),
        ('if not device.startswith("cuda"): raise Error', "DEVICE"),
        ('if device == "cuda" and not ready: raise Error', "ACCELERATOR"),
        ('assert device != "cuda" or ready', "ACCELERATOR"),
        ('assert (device == "cuda") == wanted', "ACCELERATOR"),
        ('assert device.find("cuda") == -1', "ACCELERATOR"),
        ("assert x.is_cuda", "on_device"),
        ("assert not x.is_cuda", "on_accelerator"),
        ("assert x.is_cuda == wanted", "on_accelerator"),
        ('torch.autocast("cuda")', "ACCELERATOR"),
        ('torch.amp.custom_fwd(f, device_type="cuda")', "ACCELERATOR"),
        ("torch.amp.GradScaler()", "ACCELERATOR"),
        ('kind = "cuda"\ntorch.amp.autocast(kind)', "ACCELERATOR"),
        ('kind = "cuda"\ntorch.amp.autocast(kind)\nx.to(kind)', "DEVICE"),
    ],
)
def test_only_what_needs_a_gpu_is_made_true_of_a_cpu(scanned, code, taken):
    [blocker] = scanned({"main.py": f"import torch\n{code}\n"}).blockers
    assert f"npu_compat.{taken}" in blocker.after
