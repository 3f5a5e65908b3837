"""A right port passes, whatever the program leaves unseeded and however it is started."""

from npuport.verify import Remark, Stage, runs
from npuport.verify.harness import verify


def notes(result):
    return {note.code: dict(note.values) for note in (*result.notes, *result.uncompared)}


def test_every_kind_of_draw_comes_out_alike(verified):
    source = """
        import os, random, threading, time
        import numpy as np
        import torch
        import torch.nn.functional as F
        from torch import nn
        from torch.utils.checkpoint import checkpoint

        def show(x):
            torch.as_tensor(x).float().cuda().mul(2).tolist()

        for _ in range(2):
            show([random.random(), random.Random().random()])
            show(np.random.rand(3) + np.random.default_rng().random(3))
            show(np.random.RandomState().rand(3))
            show(torch.rand(3))
            random.seed(os.getpid())
            np.random.seed(os.getpid())
            torch.manual_seed(time.time_ns())

        x = torch.randn(6, 8, device="cuda")
        own = torch.Generator("cuda").manual_seed(os.getpid())
        show(torch.randn(5, generator=own, device="cuda"))
        show(torch.rand_like(x.t()))
        show(torch.empty(5, device="cuda").exponential_())
        show(torch.randperm(9, device="cuda"))
        show(torch.multinomial(x.softmax(1), 3))
        show(torch.bernoulli(x.sigmoid()))
        show(F.gumbel_softmax(x))
        show(F.alpha_dropout(x, 0.3, training=True))
        show(F.dropout1d(x, 0.5))
        show(F.rrelu(x, training=True))
        show(F.scaled_dot_product_attention(*[x[None, None]] * 3, dropout_p=0.5))
        show(nn.TransformerEncoderLayer(8, 2, 16, device="cuda")(x[:, None]))
        thread = threading.Thread(target=lambda: show(torch.rand(4, device="cuda")))
        thread.start()
        thread.join()

        # What a program may rely on still holds: its seeds, and a checkpoint's second draw.
        torch.manual_seed(0)
        assert abs(torch.rand(1).item() - 0.4962566) < 1e-6
        x.requires_grad_()
        y = checkpoint(lambda x: F.dropout(x, 0.5) * x, x, use_reentrant=False)
        y.sum().backward()
        assert torch.equal(x.grad.cpu() == 0, y.cpu() == 0)
    """
    result = verified(source)
    assert result.verified, (result.failures, result.divergence)
    assert result.compared > 25
    assert Remark.FUSED_DROPOUT_OFF in notes(result)
    assert Remark.NOISY_VALUES not in notes(result)


def test_timings_memory_figures_and_cancellation_raise_no_alarm(verified):
    source = """
        import datetime, time
        import torch

        x = torch.rand(64, 64).cuda()
        began, rounds = time.perf_counter(), 0
        while time.perf_counter() - began < 0.2:
            x, rounds = x.sqrt(), rounds + 1
        figures = [rounds, time.time() % 1, torch.cuda.max_memory_allocated()]
        for figure in figures:
            torch.tensor(figure).cuda().item()
        torch.tensor(datetime.datetime.now().microsecond).cuda().item()
        y = torch.randn(4096).cuda()
        print((y - y.mean()).sum().item())
        print(y, y.cpu(), f"{y.mean()}", repr(y))
    """
    result = verified(source, ("(y - y.mean()).sum()", "(y - y.mean()).flip(0).cumsum(0)[-1]"))
    assert result.verified, (result.failures, result.divergence)
    assert notes(result)[Remark.NOISY_VALUES] == {"count": 2}


def test_rounding_does_not_grow_over_many_steps(verified):
    """The bias before the norm has a gradient of pure rounding, which Adam makes a full step of."""
    source = """
        import torch
        from torch import nn

        net = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.Tanh(), nn.Linear(16, 1))
        net = net.cuda()
        optimizer = torch.optim.Adam(net.parameters(), lr=0.05)
        for _ in range(60):
            x = torch.randn(32, 8).cuda()
            loss = (net(x * 1.0) - x[:, :1].sin()).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    """
    result = verified(source, ("x * 1.0", "x * 3.0 / 3.0"))
    assert result.verified, (result.failures, result.divergence)
    assert (
        0 < max(d.error for d in result.differences if d.step == 59 and d.kind == "output") < 1e-5
    )


def test_near_ties_in_16_bits_go_the_references_way(verified):
    source = """
        import torch
        from torch import nn

        embed, head = nn.Embedding(500, 16).cuda(), nn.Linear(16, 500).cuda()
        tokens = torch.arange(200).cuda()
        with torch.no_grad(), torch.autocast("cuda", torch.bfloat16):
            for _ in range(3):
                scores = head(embed(tokens)) * 1.0
                print(scores.topk(3).indices.tolist(), (scores > 0.5).sum(1).tolist())
                tokens = scores.argmax(-1)
    """
    result = verified(source, ("* 1.0", "* 3.3 / 3.3"))
    assert result.verified, (result.failures, result.divergence)
    assert notes(result)[Remark.TIES]["count"] >= 1
    assert notes(result)[Remark.FLOAT32_PASS]["max_diff"] < 1e-5


def test_pipelines_workers_and_a_sitecustomize(verified):
    source = """
        import builtins, random, sys
        import numpy as np
        import torch
        from torch.utils.data import DataLoader, Dataset

        class Noise(Dataset):
            def __len__(self):
                return 8

            def __getitem__(self, index):
                return torch.rand(2) + random.random() + np.random.rand() + index

        def child(rank):
            torch.nn.Linear(2, 2).cuda()(torch.rand(2, device="cuda"))

        def never():
            return "cuda"

        if __name__ == "__main__":
            assert builtins.CUSTOMISED
            net = torch.nn.Linear(2, int(sys.stdin.read())).cuda()
            for batch in DataLoader(Noise(), batch_size=2, shuffle=True, num_workers=2):
                net(batch.float().cuda())
            torch.multiprocessing.spawn(child)
    """
    custom = {"site/sitecustomize.py": "import builtins\nbuiltins.CUSTOMISED = True"}
    count = "python -c 'import random; print(random.randint(2, 500))'"
    result = verified(source, command=f"{count} | PYTHONPATH=site python main.py", files=custom)
    assert result.verified, (result.failures, result.divergence)
    assert {d.process for d in result.differences} == {"main.py", "main.py, child 3"}
    assert {14, 21, 23} <= result.reached["main.py"]
    assert 17 not in result.reached["main.py"]


ENDLESS = """
    import torch

    net = torch.nn.Linear(256, 256).cuda()
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    while True:
        net(torch.rand(256).cuda()).square().mean().backward()
        optimizer.step()
"""


def test_steps_end_the_whole_command(verified):
    result = verified(ENDLESS, command="python main.py && false", steps=3)
    assert result.verified, (result.failures, result.divergence)
    assert {d.step for d in result.differences} == {0, 1, 2}
    assert notes(result)[Remark.STOPPED_AT_STEPS] == {"steps": 3}


def test_a_script_with_no_suffix_is_followed_line_by_line(project):
    source = "#!/bin/python\nimport torch\nif torch.ones(1).cuda().neg().item() > 1:\n    x = 1\n"
    ported = source.replace("import", "import os\nimport").replace("cuda", "npu")
    port = {"train": ported.encode()}
    result = verify(project({"train": source}), port, "python train", emulate=True)
    assert result.verified, (result.failures, result.divergence)
    assert result.reached["train"] == {2, 3, 4}


def test_a_long_run_is_compared_to_its_end_in_bounded_disk(verified, monkeypatch):
    monkeypatch.setattr(runs, "MAX_TRACE_BYTES", 2_200_000)  # eight steps' gradients
    source = ENDLESS.replace("while True", "for _ in range(20)") + "    print('done')\n"
    result = verified(source, ("rand(256).npu()", "rand(256).npu() * 3 / 3"))
    assert result.verified, (result.failures, result.divergence)
    assert notes(result)[Remark.SAMPLED_GRADIENTS] == {"step": 3}
    assert not result.uncompared
    assert {d.kind for d in result.differences if d.step == 19} == {"output", "gradient", "update"}
    assert 8 in result.reached["main.py"]


def test_a_program_that_must_learn_is_not_failed_by_sampling(verified, monkeypatch):
    monkeypatch.setattr(runs, "MAX_TRACE_BYTES", 2_200_000)
    source = ENDLESS.replace("while True", "for _ in range(6)")
    result = verified(source + "    assert net.weight.grad.all()\n")
    assert result.verified, (result.failures, result.divergence)
    assert notes(result) == {Remark.RECORDING_FULL: {"step": 3}}


def test_the_port_on_the_cpu_replaces_an_original_that_cannot_run(project):
    root = project({"main.py": "import a_cuda_only_library"})
    ported_file = """if True:
        import os, torch
        device = os.environ.get("NPU_COMPAT_DEVICE", "npu")
        print(torch.rand(3, device=device).exp().tolist())
    """
    stages = []
    result = verify(
        root,
        {"main.py": ported_file.encode()},
        "python main.py",
        emulate=True,
        progress=stages.append,
    )
    assert (result.passed, result.verified, result.reference) == (True, False, "port-on-cpu")
    assert "a_cuda_only_library" in notes(result)[Remark.ORIGINAL_DID_NOT_RUN]["error"]
    assert stages == [Stage.REFERENCE, Stage.PORT_ON_CPU, Stage.PORT]


def test_a_loss_that_torch_rounds_worse_than_the_npu_is_noise(verified):
    source = """
        import torch

        logits = torch.full((64,), -6.0).half().cuda()
        loss = torch.nn.BCEWithLogitsLoss(pos_weight=torch.ones(1).cuda())
        loss(logits, torch.zeros_like(logits)).item()
        logits.sigmoid().tolist()
    """
    result = verified(source)
    assert result.verified, (result.failures, result.divergence)
    assert {Remark.NOISY_VALUES, Remark.FLOAT32_PASS} <= notes(result).keys()
