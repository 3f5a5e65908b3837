"""The Python examples of the manual run. Some need torch."""

import re

import pytest
from tests.fixtures.patch import open_gate_and_clean_up  # noqa: F401  It undoes their patches.
from tests.unit.test_docs import PAGES

EXAMPLES = {
    f"{page.name}:{number}": code
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S)
    )
}


@pytest.mark.parametrize("code", EXAMPLES.values(), ids=EXAMPLES)
def test_an_example_runs(code):
    assert "assert " in code
    exec(code, {"__name__": "example"})
