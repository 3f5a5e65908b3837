"""The engine beside transformers' eager decoding.

npuport run python benchmarks/engine.py     launches and host time on the emulator
python benchmarks/engine.py [--gguf FILE]   speed on the CPU; FILE is for `llama-bench`
"""

import argparse
import copy
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from npuport.emulator.records import read_results
from npuport.engine import accelerate

PROMPT, TOKENS = 16, 48


def generate(model: Any, tokens: int) -> None:
    prompt = torch.arange(5, 5 + PROMPT, device=model.device)[None]
    model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        min_new_tokens=tokens,
        max_new_tokens=tokens,
        do_sample=False,
        pad_token_id=0,
    )


def per_token(model: Any, meter: Callable[[], float]) -> float:
    """What the meter gains with each further token, so that the prompt does not count."""
    gains = []
    for tokens in (4, 4 + TOKENS):
        start = meter()
        generate(model, tokens)
        gains.append(meter() - start)
    return (gains[1] - gains[0]) / TOKENS


def seconds_per_token(models: list[Any]) -> list[float]:
    """The models take turns, and each is given its median."""
    for model in models:
        generate(model, 4)
    rounds = [[per_token(model, time.perf_counter) for model in models] for _ in range(5)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def launches() -> float:
    return sum(read_results(Path(os.environ["NPUPORT_RECORDS"]), 1).launches.values())


def on_npu(dtype: torch.dtype) -> None:
    config = transformers.LlamaConfig(
        vocab_size=64,
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=32,
        num_attention_heads=2,
        num_key_value_heads=1,
    )
    eager: Any = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval().to("npu")
    models = [eager, accelerate(copy.deepcopy(eager), reserve=4 + TOKENS)]
    slow, fast = seconds_per_token(models)
    many, few = (per_token(model, launches) for model in models)
    print(f"npu, {dtype}, 32 narrow layers")
    print(f"  launches per token   {many:.0f} -> {few:.0f} ({few / many:.3f} of eager's)")
    print(f"  host ms per token    {slow * 1e3:.1f} -> {fast * 1e3:.1f} ({slow / fast:.1f}x less)")


def on_cpu(name: str, gguf: Path | None) -> None:
    eager = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    slow, fast = seconds_per_token([eager, accelerate(copy.deepcopy(eager))])
    threads = torch.get_num_threads()
    print(f"cpu, float32, {name}, {threads} threads")
    print(f"  tokens per second    {1 / slow:.1f} -> {1 / fast:.1f} ({slow / fast:.2f}x)")
    if gguf:
        options = (
            f"--output json --n-prompt 0 --n-depth {PROMPT} --n-gen {TOKENS} --threads {threads}"
        )
        bench = subprocess.check_output(["llama-bench", "--model", gguf, *options.split()])
        speed = json.loads(bench)[0]["avg_ts"]
        print(f"  llama.cpp            {speed:.1f} ({speed * slow:.2f}x)")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--gguf", type=Path)
    args = parser.parse_args()
    if os.environ.get("NPUPORT_DEVICE") == "emulator":
        torch.set_num_threads(1)  # Host time is one thread's, and tensors this small need no more.
        on_npu(torch.float32)
        on_npu(torch.float16)
    else:
        # Outside `npuport run`, which watches each operator and so would slow eager decoding.
        on_cpu(args.model, args.gguf)


if __name__ == "__main__":
    main()
