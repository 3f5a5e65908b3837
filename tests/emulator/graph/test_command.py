import json
import re
from pathlib import Path

import pytest
import torch

from npuport.cli import main
from npuport.graph import from_json

MODELS = """\
import torch
from torch import nn

def plain():
    return nn.Sequential(*(nn.Linear(4, 4) for _ in range(3))), torch.ones(1, 4)

def without_bias():
    return nn.Sequential(*(nn.Linear(4, 4, bias=i < 2) for i in range(3))), (torch.ones(1, 4),)

def in_float64():
    return nn.Linear(4, 4).double(), {"input": torch.ones(1, 4).double()}

def broken():
    return 1 / 0

def alone():
    return nn.ReLU()
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """A function that runs `npuport graph` beside the models, and gives its status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("some_models.py").write_text(MODELS)
    return lambda line: (main(["graph", *line.split()]), "".join(capsys.readouterr()))


@pytest.mark.parametrize("where", ["some_models", "some_models.py"])
def test_every_format_is_written(command, where):
    files = "--dot g.dot --json g.json --model-explorer e.json --html g.html"
    status, output = command(f"{where}:plain --fold --tables-only {files}")
    assert status == 0
    summary = output.removesuffix("Tracing the model...\nChecking its operators...\n")
    assert re.fullmatch(r"3 operators on a2: 3 supported\nEstimated time .*: [\d.]+ us\n", summary)
    assert from_json(Path("g.json").read_text()).graph["repeats"] == {"0": ["0", "1", "2"]}
    assert Path("g.dot").read_text().count('label="addmm"') == 1
    assert len(json.loads(Path("e.json").read_text())["graphs"][0]["nodes"]) == 5
    assert "Linear" in Path("g.html").read_text()


def test_a_graph_on_standard_output_stands_alone(tmp_path, capfd):
    (tmp_path / "loud.py").write_text(f"{MODELS}\nprint('loaded')\n")
    assert main(["graph", f"{tmp_path}/loud.py:plain", "--tables-only", "--json=/dev/stdout"]) == 0
    out, err = capfd.readouterr()
    assert from_json(out).node_count
    assert "loaded\nChecking its operators...\n3 operators" in err


def test_a_script_that_parses_arguments_gets_its_defaults(command, monkeypatch):
    monkeypatch.setattr("sys.argv", ["npuport", "graph", "script.py:plain"])
    Path("script.py").write_text(
        f"import argparse\nargparse.ArgumentParser().parse_args()\n{MODELS}"
    )
    assert command("script.py:plain --tables-only")[0] == 0


def test_a_script_that_exits_is_no_success(command):
    Path("script.py").write_text("import sys\nsys.exit(0)\n")
    status, output = command("script.py:plain --tables-only")
    assert (status, "SystemExit at script.py:2" in output) == (2, True)


def test_a_rejection_fails_the_command(command):
    status, output = command("some_models:in_float64 --tables-only --findings f.json")
    (finding,) = json.loads(Path("f.json").read_text())["findings"]
    assert (status, finding["rule"]) == (1, "refused-dtype")
    assert finding["message"] in output


def test_a_saved_graph_is_compared_with_a_model(command):
    command("some_models:plain --tables-only --json g.json")
    assert command("g.json --tables-only --diff some_models:plain")[0] == 0
    status, output = command("g.json --tables-only --diff some_models:without_bias")
    assert status == 1
    assert "removed addmm in 2\n  added mm in 2" in output


def test_an_exported_program_has_the_operators_and_modules_of_its_model(command):
    import some_models

    model, x = some_models.plain()
    torch.export.save(torch.export.export(model, (x,)), "plain.pt2")
    status, output = command("plain.pt2 --tables-only --diff some_models:plain")
    assert (status, output.splitlines()[0]) == (0, "3 operators on a2: 3 supported")


def test_a_folder_is_traced_from_its_config(command, llama):
    llama(2).config.save_pretrained("model")
    status, output = command("model --device meta --decode")
    assert status == 0
    assert "unknown" not in output
    assert "tables alone" not in output
    assert "transformers/models/llama/modeling_llama.py" in output


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("some_models:missing", "no callable named missing"),
        ("missing.pt2", "No such file"),
        ("missing:plain", "No module named 'missing'"),
        ("some_models.py:broken", "some_models.py:14: division by zero"),
        ("some_models:alone", "must return (module, args)"),
        ("some_models.py", "give FILE.py:CALLABLE"),
        ("some_models:plain --device npu", "npuport run"),
        ("some_models:plain --decode", "transformers models"),
        ("some_models:plain --dot missing/g.dot", "no folder missing"),
    ],
)
def test_a_mistake_gets_its_cause(command, line, cause):
    status, output = command(line)
    assert status == 2
    assert cause in output
