import pytest


@pytest.mark.parametrize(
    ("angles", "narrowed"),
    [
        ("torch.arange(4).double()", True),
        ("torch.outer(steps, 1 / torch.pow(10, torch.arange(4).to(torch.float64)))", True),
        ("steps.mul(torch.arange(4).double())", True),
        ("torch.outer(steps, torch.arange(4).double()).float()", False),
        ("torch.outer(steps, torch.arange(4))", False),
    ],
)
def test_a_rotary_table_is_narrowed_if_any_operand_makes_it_float64(scanned, angles, narrowed):
    source = f"import torch\nangles = {angles}\ntable = torch.polar(lengths, angles)\n"
    rules = [blocker.finding.rule for blocker in scanned({"a.py": source}).blockers]
    assert ("complex-rotary" in rules) == narrowed


@pytest.mark.parametrize(
    ("value", "blocks"),
    [
        ("guesses.eq(labels)", False),
        ("(guesses == labels).sum()", False),
        ("torch.sum(guesses == labels)", False),
        ("losses.sum()", True),
        ("(losses * (guesses == labels))", True),
    ],
)
def test_float64_stops_nothing_where_it_only_counts(scanned, value, blocks):
    found = scanned({"a.py": f"import torch\nshare = {value}.double() / len(labels)\n"})
    [entry] = found.blockers if blocks else found.advice
    assert entry.finding.rule == "device-float64"


def test_a_gelu_that_a_run_met_in_a_dependency_brings_the_runtime(scanned):
    from npuport.diagnostics import Diagnostic

    met = Diagnostic("gelu-form", "main.py", 2, 2, {"case": "observed"})
    found = scanned({"main.py": "import blocks\nblocks.run()\n"}, findings=[met])
    assert b"import npu_compat" in found.ported_files["main.py"].content
