"""The run-time fix `lightning`. It changes only Lightning, so it can share this process."""

import importlib

import pytest
import torch


@pytest.fixture(scope="module")
def lightning():
    importlib.import_module("npuport.runtime.fixes.lightning")
    return importlib.import_module("lightning")


@pytest.mark.parametrize(
    ("accelerator", "precision", "seen"),
    [
        ("gpu", "16-mixed", ("npu", torch.float16)),
        ("auto", "32-true", ("npu", torch.float32)),
        ("cpu", "32-true", ("cpu", torch.float32)),
    ],
)
def test_a_trainer_trains_where_it_is_told_to(lightning, accelerator, precision, seen):
    outputs = []

    class Line(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch, index):
            outputs.append(self.layer(batch))
            return outputs[-1].float().square().mean() / 1000

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 100)

    torch.manual_seed(0)
    options = {"accelerator": accelerator, "precision": precision, "devices": 1}
    trainer = lightning.Trainer(**options, max_epochs=1, barebones=True)
    trainer.fit(Line(), torch.utils.data.DataLoader(torch.ones(8, 4), batch_size=4))
    assert [(out.device.type, out.dtype) for out in outputs] == [seen] * 2
    assert outputs[1].abs().max() < outputs[0].abs().max()


def test_fabric_uses_the_npu(lightning):
    fabric = lightning.Fabric(accelerator="npu", devices=1, precision="bf16-mixed")
    model = fabric.setup(torch.nn.Linear(4, 1))
    with fabric.autocast():
        out = model.module(fabric.to_device(torch.ones(2, 4)))
    assert (out.device.type, out.dtype) == ("npu", torch.bfloat16)
    several = lightning.Fabric(accelerator="cuda", devices=2).strategy
    assert several.parallel_devices == [torch.device("npu", 0), torch.device("npu", 1)]
    assert several._get_process_group_backend() == "hccl"
