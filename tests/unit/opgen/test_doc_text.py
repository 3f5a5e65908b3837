"""Each limit of an API doc is checked or listed, and the operator's page stays true."""

import pytest

from npuport.opgen import checkout as files
from npuport.opgen import reading

NAME = "npu_scaled_gate"
PAGE, CHECKLIST = f"{files.PAGES}/torch_npu-{NAME}.md", f"notes/{NAME}/CHECKLIST.md"


def create(shop):
    assert shop.op("create", "--spec", shop.spec, "--no-build") == 0
    return [shop.snapshot()[name].decode() for name in (CHECKLIST, PAGE)]


@pytest.mark.parametrize(
    ("old", "new"), [("2-4", "2–4"), ("2-4", "2～4维"), ("<td>", "<TD>"), ("table>", "TABLE>")]
)
def test_other_spellings_give_the_same_ranks(shop, old, new):
    shop.api_doc.write_text(shop.api_doc.read_text().replace(old, new))
    assert reading.read_api_doc(shop.api_doc).prototypes[0].arguments[0].limits.ranks == [2, 3, 4]


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("元素个数必须少于一百万", "不支持空Tensor", "不支持空Tensor"),
        ("是偶数，", "是偶数，至少为4，", "至少为4"),
        ("<td>1</td>", "<td>[Width]</td>", "维度：[Width]"),
        ("偏置。", "偏置。要求只含单个数值。", "只含单个数值"),
        ("<td>结果。</td><td>-", "<td>结果。</td><td>shape为[N, H]", "shape为[N, H]"),
        ("</table>", "</table>\n\n- <term>Atlas A2</term>：scale不能为0。", "scale不能为0"),
        ("## 调用示例", "## 约束说明\n\n- x不能含NaN。\n\n## 调用示例", "x不能含NaN"),
    ],
)
def test_a_limit_with_no_check_is_in_the_checklist_and_on_the_page(shop, old, new, kept):
    shop.edit(shop.api_doc, old, new)
    assert [kept in text for text in create(shop)] == [True, True]


def test_a_table_that_is_not_read_is_named(shop):
    shop.api_doc.write_text(shop.api_doc.read_text().replace("输入</td>", "in</td>"))
    assert "- x: no table or list describes it" in create(shop)[0]


def test_the_page_has_the_formula_as_text(shop):
    formula = "- 计算公式：\n\n  $$\n  y = [x<b] \\cosh(x)\n  $$\n  <script>见[图](../a.png)\n\n"
    shop.edit(shop.api_doc, "## 函数原型", formula + "## 函数原型")
    assert "  $$\n  y = [x\\lt b] \\cosh(x)\n  $$\n  见图\n" in create(shop)[1]


@pytest.mark.parametrize(
    ("scenario", "supported"), [("backward", True), ("complete", True), ("fix", False)]
)
def test_the_page_says_whether_the_checkout_has_a_derivative(shop, scenario, supported):
    create(shop)
    shop.edit(shop.root / f"notes/{NAME}/spec.yaml", "let:", "backward: {bias: grad}\nlet:")
    assert shop.op("modify", NAME, "--scenario", scenario, "--yes", "--no-build") == 0
    assert ("该接口支持自动求导" in shop.snapshot()[PAGE].decode()) == supported


def test_a_page_that_a_hand_edit_outdates_is_a_mismatch(shop, capsys):
    shop.edit(shop.spec, "let:", "backward: {bias: grad}\nlet:")
    create(shop)
    shop.edit(shop.root / PAGE, "支持自动求导", "不支持自动求导")
    shop.edit(shop.root / PAGE, "scale=1.5", "scale=2")
    assert shop.op("check", NAME) == 1
    assert capsys.readouterr().out.count("[page-outdated]") == 2
