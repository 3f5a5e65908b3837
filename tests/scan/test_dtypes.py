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
