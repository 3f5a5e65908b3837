import json

import pytest
import torch
import transformers

from npuport.cli import main

TOKENIZER = """
from transformers import PreTrainedTokenizer

LETTERS = "_abcdefghijklmnopqrstuvwxyz.,!?-"


class Letters(PreTrainedTokenizer):
    vocab_size = len(LETTERS)

    def get_vocab(self):
        return {letter: index for index, letter in enumerate(LETTERS)}

    def _tokenize(self, text):
        return list(text)

    def _convert_token_to_id(self, token):
        return LETTERS.index(token)

    def _convert_id_to_token(self, index):
        return LETTERS[index]
"""


@pytest.fixture
def generate(tmp_path, monkeypatch, capsys):
    """Runs the command on a Llama whose tokenizer is its folder's own code."""
    modules = str(tmp_path / "modules")
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", modules)
    monkeypatch.syspath_prepend(modules)
    folder = tmp_path / "model"

    def run(*words, **changes):
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
        config = transformers.LlamaConfig(
            vocab_size=32, num_hidden_layers=1, eos_token_id=None, **sizes, **changes
        )
        torch.manual_seed(0)
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
        (folder / "letters.py").write_text(TOKENIZER)
        settings = {"auto_map": {"AutoTokenizer": ["letters.Letters", None]}}
        (folder / "tokenizer_config.json").write_text(
            json.dumps(settings | {"tokenizer_class": "Letters"})
        )
        capsys.readouterr()
        status = main(["generate", str(folder), *map(str, words), "--max-new-tokens", "6"])
        return status, *capsys.readouterr()

    return run


def test_a_folder_with_code_of_its_own(generate, tmp_path):
    status, _, errors = generate("ab")
    assert status == 2
    assert "--trust-remote-code" in errors

    def text(*words):
        status, output, errors = generate(*words, "--trust-remote-code")
        assert status == 0
        assert "eager" not in errors
        return output

    prompts = tmp_path / "prompts.txt"
    prompts.write_bytes(b"\xef\xbb\xbfab\r\n\r\ncd\r\n")
    greedy = text("ab")
    assert text("--prompts", prompts) == greedy + text("cd")
    assert text("ab", "--top-k", 1) == greedy
    sampled = [text("ab", "--top-p", 0.9, "--seed", seed) for seed in (1, 1, 2)]
    assert sampled[0] == sampled[1] != sampled[2]

    status, output, errors = generate("ab", "--trust-remote-code", hidden_act="gelu")
    assert status == 0
    assert output.strip()
    assert (
        "eager mode: the engine cannot run this llama model: it has the activation gelu" in errors
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--top-p", "2"], "at most 1"),
        (["--prompts", "missing.txt"], "cannot read missing.txt"),
        (["hi", "--prompts", "missing.txt"], "not both"),
    ],
)
def test_a_wrong_option_is_named_before_a_model_is_loaded(words, cause, capsys):
    assert main(["generate", "no-model", *words]) == 2
    assert cause in capsys.readouterr().err
