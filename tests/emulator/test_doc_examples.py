"""The Python examples of the manual run. Some need torch."""

import re

import pytest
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
