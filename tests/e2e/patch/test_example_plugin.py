"""examples/llama_npu, installed with pip into a new environment."""

import json
import shutil

import pytest

PROGRAM = """
import json
import multiprocessing


def generate():
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "vocab_size": 99}
    config = LlamaConfig(**sizes, num_attention_heads=4, initializer_range=0.3, eos_token_id=None)
    model = LlamaForCausalLM(config).npu()
    return model.generate(torch.tensor([[1, 5, 9]]).npu(), max_new_tokens=8).tolist()


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(json.dumps(pool.apply(generate)))
"""
FUSED = {"aclnnRmsNorm", "aclnnRotaryPositionEmbeddingV2", "aclnnSwiGlu"}


@pytest.fixture(scope="module")
def installed(environment, repository):
    plugin = shutil.copytree(repository / "examples" / "llama_npu", environment.folder / "plugin")
    environment.install("-e", plugin)
    (environment.folder / "main.py").write_text(PROGRAM)
    return environment


def generate(environment, **variables):
    run = ["-m", "npuport", "run", "--emulate", "--json", "run.json", environment.python, "main.py"]
    tokens = json.loads(environment.run(*run, **variables).stdout)
    return tokens, json.loads((environment.folder / "run.json").read_text())["launches"]


def test_a_spawned_worker_gives_the_same_tokens_with_fewer_launches(installed):
    plain_tokens, plain = generate(installed, NPUPORT_PLUGINS="off")
    tokens, fused = generate(installed)
    assert tokens == plain_tokens
    assert len(set(tokens[0])) > 3
    assert fused.keys() >= FUSED
    assert not plain.keys() & FUSED
    assert sum(fused.values()) < 0.7 * sum(plain.values())


def test_its_pins_fit_the_installed_transformers(installed):
    output = installed.run("-m", "npuport", "patch", "check").stdout
    assert output.startswith("llama-npu on transformers: ok\n")
