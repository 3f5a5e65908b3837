"""The emulator beside CPU eager: a GPT's training step, peak memory, one launch, and a long run.

    python benchmarks/emulator.py [--rounds N] [--long-steps N]

Each side has a process of its own, so the CPU's has neither torch_npu nor the emulator in it.
They take turns, and each time is the median of its rounds.
"""

import argparse
import functools
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from npuport.emulator import Options, Session

VOCABULARY = 65
LAUNCHES = 2000


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attend = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.project = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in self.attend(x).chunk(3, 2)
        )
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.project(attended.transpose(1, 2).flatten(2))
        out: torch.Tensor = x + self.feed_forward(x)
        return out


def trainer(device: str, layers: int, width: int, batch: int, length: int) -> Callable[[], float]:
    """A function that takes one AdamW step of a GPT, and gives the loss."""
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, width),
        *(Block(width, max(width // 64, 1)) for _ in range(layers)),
        nn.LayerNorm(width),
        nn.Linear(width, VOCABULARY),
    ).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(VOCABULARY, (batch, length + 1))

    def step() -> float:
        inputs, targets = tokens[:, :-1].to(device), tokens[:, 1:].to(device)
        loss = functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def seconds(work: Callable[[], object], times: int = 1) -> float:
    """The CPU time of one call, over all of the process's threads."""
    start = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - start) / times


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def serve(device: str) -> None:
    """Answer each request on standard input with one number."""
    small = torch.ones(4, device=device)
    tiny_step = trainer(device, layers=1, width=16, batch=2, length=8)
    tiny_step()
    large_step = functools.cache(lambda: trainer(device, layers=4, width=384, batch=8, length=128))
    answers: dict[str, Callable[[], float]] = {
        "step": lambda: seconds(large_step()),
        "loss": lambda: large_step()(),
        "launch": lambda: seconds(lambda: small + small, LAUNCHES),
        "tiny step": lambda: seconds(tiny_step),
        "resident": resident_mib,
        "peak": lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    for request in sys.stdin:
        print(answers[request.strip()](), flush=True)


class Side:
    def __init__(self, device: str, environment: Mapping[str, str] | None) -> None:
        self.process = subprocess.Popen(
            [sys.executable, __file__, "--serve", device],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, request: str) -> float:
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def compare(cpu: Side, npu: Side, rounds: int, long_steps: int) -> None:
    def medians(request: str, count: int = 1) -> tuple[float, float]:
        on_cpu, on_npu = zip(
            *((cpu.ask(request), npu.ask(request)) for _ in range(count)), strict=True
        )
        return statistics.median(on_cpu), statistics.median(on_npu)

    def show(name: str, values: tuple[float, float], scale: float = 1) -> None:
        on_cpu, on_npu = (value * scale for value in values)
        print(f"{name:<36}{on_cpu:>10.3f}{on_npu:>10.3f}{on_npu / on_cpu:>8.2f}", flush=True)

    at_rest = medians("resident")
    print(f"{torch.get_num_threads()} thread(s){'CPU':>35}{'emulator':>10}{'ratio':>8}")
    show("Loss, over the first steps", medians("loss", 3))
    show("Step of a 7M-parameter GPT (ms)", medians("step", rounds), 1e3)
    peak = medians("peak")
    show("Peak memory of the process (MiB)", peak)
    show("  of which the training's (MiB)", (peak[0] - at_rest[0], peak[1] - at_rest[1]))
    show("One small add (us)", medians("launch", rounds), 1e6)

    print(f"Resident memory over {long_steps} small steps (MiB):", end="")
    for _ in range(10):
        for _ in range(long_steps // 10):
            npu.ask("tiny step")
        print(f" {npu.ask('resident'):.1f}", end="", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--long-steps", type=int, default=10_000)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve(args.serve)
        return
    with Session(Options(emulate=True)) as session:
        cpu, npu = Side("cpu", None), Side("npu", session.environment())
        with cpu.process, npu.process:
            compare(cpu, npu, args.rounds, args.long_steps)


if __name__ == "__main__":
    main()
