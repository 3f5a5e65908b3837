"""What makes a short command: the proposals of a review with no --run, and the sizes of --tiny."""

import pytest

from npuport.verify.instrument.tiny import sizes

SCRIPT = """\
import argparse, torch
parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("--out", required=True)
parser.add_argument("-b", "--batch-size", type=int, default=64)
parser.add_argument("--epochs", type=int, default=1)
parser.add_argument("--num_workers", type=int, default=8)
parser.add_argument("--dry-run", action="store_true")
parser.add_argument("--lr", default=0.1)
if __name__ == "__main__":
    Model.from_pretrained("big").cuda()(1).backward()
"""


def test_a_script_is_proposed_with_the_flags_that_shrink_it(make_project, review):
    result = review(make_project({"train.py": SCRIPT, "tests/test_a.py": "x = 1\n"}))
    command = "python train.py DATA --out OUT --batch-size=2 --num_workers=0 --dry-run"
    assert result.json["proposals"] == [
        {"command": command, "options": ["--steps", "3", "--tiny"]},
        {"command": "python -m pytest -x tests/test_a.py", "options": []},
    ]
    assert f"npuport review . --run '{command}' --steps 3 --tiny" in result.report


def test_the_readme_gives_the_arguments_and_nothing_that_a_shell_would_run(make_project, review):
    readme = "```\n$ python train.py a --out '$(b)' \\\n  -b 512 --epochs=90; rm c\n```\n"
    other = "if __name__ == '__main__':\n    pass\n"
    result = review(make_project({"train.py": SCRIPT, "a.py": other, "README.md": readme}))
    assert [proposal["command"] for proposal in result.json["proposals"]] == [
        "python train.py a --out '$(b)' --batch-size=2 --num_workers=0 --dry-run",
        "python a.py",
    ]


def test_the_name_of_a_console_script_stays_one_word(make_project, review):
    result = review(make_project({"pyproject.toml": '[project.scripts]\n"a; b" = "m:main"\n'}))
    assert [proposal["command"] for proposal in result.json["proposals"]] == ["'a; b'"]


def test_tiny_needs_a_command(project, cli):
    result = cli("review", project, "--tiny")
    assert (result.code, "--tiny needs --run" in result.err) == (2, True)


DECODER = {
    "hidden_size": 4096,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "num_hidden_layers": 6,
    "layer_types": ["sliding", "sliding", "full"] * 2,
    "intermediate_size": 11008,
    "vocab_size": 32000,
}


def test_a_decoder_keeps_its_head_size_its_groups_and_each_kind_of_layer():
    assert sizes.of_transformers(DECODER, narrow=True) == {
        "hidden_size": 512,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "num_hidden_layers": 3,
        "layer_types": ["sliding", "sliding", "full"],
        "intermediate_size": 128,
    }
    assert "hidden_size" not in sizes.of_transformers(DECODER, narrow=False)


@pytest.mark.parametrize(
    ("cut", "config"),
    [
        (lambda config: sizes.of_transformers(config, narrow=True), DECODER),
        (sizes.of_diffusers, {"block_out_channels": [320, 640], "attention_head_dim": [5, 10]}),
        (sizes.of_diffusers, {"num_attention_heads": 24, "attention_head_dim": 64}),
        (sizes.of_timm, {"depths": (2, 2, 18, 2), "embed_dim": 96}),
    ],
)
def test_what_was_cut_is_small_enough(cut, config):
    assert cut(config)
    assert cut(config | cut(config)) == {}
