"""What extracting a graph costs: beside a forward pass, in memory, and in a browser."""

import resource
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from npuport.graph import (
    ComputationGraph,
    NativeModuleExtractor,
    TransformerAutoExtractor,
    mark_support,
)

WIDTH, HEADS, TOKENS = 64, 4, 8


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norm1(x)).view(1, TOKENS, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        weights = (q @ k.transpose(-1, -2) / (WIDTH // HEADS) ** 0.5).softmax(-1)
        x = x + self.out((weights @ v).transpose(1, 2).reshape(x.shape))
        out: torch.Tensor = x + self.down(nn.functional.gelu(self.up(self.norm2(x))))
        return out


def median_times(jobs: list[Callable[[], object]], rounds: int = 11) -> list[float]:
    """CPU seconds for each job, run in turns."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, samples in zip(jobs, times, strict=True):
            start = time.process_time()
            result = job()
            samples.append(time.process_time() - start)
            del result
    return [statistics.median(samples) for samples in times]


def extraction() -> None:
    x = torch.randn(1, TOKENS, WIDTH)
    models = [nn.Sequential(*(Block() for _ in range(count))) for count in (128, 1280)]
    small, large = (NativeModuleExtractor.create(model, (x,), {}).extract_dag for model in models)
    with torch.no_grad():
        forward, once, tenfold = median_times([lambda: models[0](x), small, large])
    print(f"128 blocks: extract_dag takes {once / forward:.1f} forward passes")
    print(f"1,280 blocks take {tenfold / once:.1f} times as long")


def llama_on_meta(layers: int, width: int, inner: int) -> tuple[ComputationGraph, float]:
    """A Llama's graph from its config, and its billions of parameters."""
    from transformers import AutoConfig

    sizes = {"hidden_size": width, "intermediate_size": inner, "num_attention_heads": width // 128}
    config = AutoConfig.for_model(
        "llama", num_hidden_layers=layers, num_key_value_heads=8, vocab_size=128256, **sizes
    )
    with tempfile.TemporaryDirectory() as folder:
        config.save_pretrained(folder)
        extractor = TransformerAutoExtractor.create(folder, device="meta")
    count = sum(parameter.numel() for parameter in extractor.target_module.parameters())
    return extractor.extract_dag(), count / 1e9


def memory() -> None:
    graph, billions = llama_on_meta(80, 8192, 28672)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{billions:.0f}B parameters, {graph.node_count} nodes: the process peaks at {peak:.0f} MB"
    )


def page() -> None:
    from selenium import webdriver

    graph, _ = llama_on_meta(32, 4096, 14336)
    mark_support(graph)
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-background-networking"):
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with tempfile.TemporaryDirectory() as folder, webdriver.Chrome(options, service) as browser:
        path = Path(folder, "graph.html")
        path.write_text(graph.format("html"), encoding="utf-8")
        start = time.perf_counter()
        browser.get(path.as_uri())
        browser.find_element("id", "expand").click()
        print(f"32 layers: the page opens and expands in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    torch.set_num_threads(1)
    memory()
    extraction()
    page()
