"""The training libraries train a tiny model, unchanged. docs/stacks.md has a row for each case."""

import functools
import json
import math
import shlex
import shutil
import sys
from importlib import metadata
from pathlib import Path

import pytest

# An environment for each set of pins that cannot live with the others.
PACKAGES = {
    "hugging-face": "peft==0.22.0 trl==1.21.0 deepspeed==0.20.4",
    "ms-swift": "ms-swift==4.6.0",
    "llama-factory": "llamafactory==0.9.5 kernels==0.12.*",
}
TWO_RANKS = "-m torch.distributed.run --standalone --local-addr=127.0.0.1 --nproc_per_node=2"
ACCELERATE = "-m accelerate.commands.launch --num_processes=2 --main_process_port=0"
STEPS = """--output_dir out --max_steps 4 --logging_steps 1 --learning_rate 1e-2 --report_to none
    --per_device_train_batch_size 4 --gradient_accumulation_steps 1"""
CASES = {
    "Trainer": ("hugging-face", "trainer.py plain"),
    "peft": ("hugging-face", "trainer.py lora"),
    "trl-SFT": ("hugging-face", "trainer.py sft"),
    "trl-GRPO": ("hugging-face", "trainer.py grpo"),
    "accelerate-FSDP2": (
        "hugging-face",
        f"""{ACCELERATE} --use_fsdp --fsdp_version=2 --fsdp_reshard_after_forward=true
        --fsdp_auto_wrap_policy=TRANSFORMER_BASED_WRAP trainer.py fsdp2""",
    ),
    "DeepSpeed": ("hugging-face", f"{TWO_RANKS} trainer.py zero"),
    "diffusers": ("hugging-face", "diffusion.py"),
    "ms-swift": (
        "ms-swift",
        f"""-m swift.cli.sft --model model --model_type qwen2 --template qwen --dataset chats.json
        --torch_dtype bfloat16 --use_hf true --check_model false
        --dataloader_num_workers 0 {STEPS}""",
    ),
    "LLaMA-Factory": (
        "llama-factory",
        f"""-m llamafactory.cli train --model_name_or_path model --do_train --stage sft --bf16
        --finetuning_type lora --template qwen --dataset_dir . --dataset chats {STEPS}""",
    ),
}


@pytest.fixture(scope="module")
def inputs(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copytree(Path(__file__).with_name("stacks"), folder, dirs_exist_ok=True)
    run(sys.executable, "tiny.py", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def python_with(environment, run):
    @functools.cache
    def install(name):
        python = [*environment(name), "python"]
        pins = [f"torch=={metadata.version('torch')}", *PACKAGES[name].split()]
        run(*python, "-m", "pip", "install", "--no-compile", *pins)
        return python

    return install


@pytest.mark.parametrize("case", CASES)
def test_it_trains(case, inputs, python_with, run, tmp_path):
    packages, command = CASES[case]
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    devices = 2 if command.startswith((TWO_RANKS, ACCELERATE)) else 1
    npuport = f"-m npuport run --emulate --devices {devices} --json run.json python {command}"
    run("env", "HF_HUB_OFFLINE=1", *python_with(packages), *shlex.split(npuport), cwd=tmp_path)

    recorded = json.loads((tmp_path / "run.json").read_text())
    assert any("Backward" in name or "Grad" in name for name in recorded["launches"])
    assert any(name.startswith("Hccl") for name in recorded["launches"]) == (devices == 2)
    state = next((tmp_path / "out").rglob("trainer_state.json"))
    steps = [step for step in json.loads(state.read_text())["log_history"] if "loss" in step]
    assert all(0 < float(step["grad_norm"]) < math.inf for step in steps)
    if case == "trl-GRPO":  # Its first loss is zero by construction.
        assert len(steps) == 1
    else:
        assert steps[-1]["loss"] < steps[0]["loss"]


def test_the_manual_has_these_releases(repository):
    manual = (repository / "docs" / "stacks.md").read_text()
    pins = [pin.split("==") for pins in PACKAGES.values() for pin in pins.split()]
    assert [
        name for name, version in pins if f"{name} {version.removesuffix('.*')}" not in manual
    ] == []
