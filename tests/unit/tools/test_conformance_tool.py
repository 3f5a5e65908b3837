"""How tools.conformance names a result that is not the CPU's."""

from types import SimpleNamespace

import pytest

from npuport.conformance.judge import judge_difference


@pytest.mark.parametrize(
    ("rule", "is_near", "kind"),
    [
        ("float16-product", True, "reported"),
        ("float16-product", False, "wrong"),
        ("other-result", False, "reported"),
        ("cpu-fallback", True, "wrong"),
    ],
)
def test_a_float16_product_explains_only_a_small_difference(rule, is_near, kind):
    findings = [SimpleNamespace(rule=rule)]
    assert judge_difference("mm", AssertionError("off"), findings, is_near).kind == kind
