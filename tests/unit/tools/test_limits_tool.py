"""tools/limits, on API docs that are written here in the form of CANN's."""

import csv
import json
import subprocess
import sys

import pytest

PRODUCTS = """
- <term>Ascend 950PR/Ascend 950DT</term>：支持
- <term>Atlas A2 训练系列产品</term>：支持
- <term>Atlas 推理系列产品</term>：支持
- <term>Atlas 训练系列产品</term>：不支持
"""
HEADINGS = ["参数名", "输入/输出", "描述", "使用说明", "数据类型", "数据格式", "维度(shape)"]


def table(rows):
    cells = "".join("<tr>" + "".join(f"<td>{c}</td>" for c in row) + "</tr>\n" for row in rows)
    return f"<table>\n{cells}</table>"


def write_page(
    checkout, name, dtypes, *, ranks="-", usage="-", remarks="", errors=(), name_of_input="x"
):
    rows = [
        [name_of_input, "输入", "-", usage, dtypes, "ND", ranks],
        ["y", "输出", "-", "-", dtypes, "ND", "-"],
    ]
    page = checkout / "kind" / name / "docs" / f"{name}.md"
    page.parent.mkdir(parents=True)
    page.write_text(
        f"## 产品支持情况\n{PRODUCTS}\n## 函数原型\n"
        f"aclnnStatus {name}GetWorkspaceSize(const aclTensor* {name_of_input}, aclTensor* y, "
        "uint64_t* size, aclOpExecutor** executor)\n"
        f"\n## {name}GetWorkspaceSize\n\n{table([HEADINGS, *rows])}\n\n"
        f"{remarks}\n\n- **返回值**\n\n{table([[error] for error in errors])}\n",
        encoding="utf-8",
    )
    return page.parents[1]


def run_tool(repository, checkout, output):
    command = [sys.executable, "-m", "tools.limits", checkout, "--output", output]
    return subprocess.run(command, cwd=repository, capture_output=True, text=True)


@pytest.fixture(scope="module")
def tables(repository, tmp_path_factory):
    output = tmp_path_factory.mktemp("limits")
    checkout = output / "ops-transformer"
    a2 = "- <term>Atlas A2 训练系列产品</term>："
    write_page(checkout, "aclnnAbs", "FLOAT、BFLOAT16、DOUBLE", remarks=f"{a2}不支持DOUBLE。")
    write_page(checkout, "aclnnCos", "FLOAT、DOUBLE", remarks=f"{a2}若y很大，不支持DOUBLE。")
    write_page(checkout, "aclnnSin", "看情况是FLOAT", ranks="0-8")
    write_page(checkout, "aclnnTan", "FLOAT", ranks="3-4")
    write_page(checkout, "aclnnErf", "FLOAT", ranks="3-4", errors=["x不是3维或4维"])
    write_page(checkout, "aclnnExp", "FLOAT", usage="尾轴是偶数且不超过512")
    write_page(checkout, "aclnnCosh", "UINT64", name_of_input="deqScale")
    write_page(checkout, "aclnnAcos", "UINT64")
    write_page(checkout, "aclnnNeverCalled", "FLOAT")
    code = write_page(checkout, "aclnnLog", "FLOAT、FLOAT16") / "op_api" / "aclnn_log.cpp"
    code.parent.mkdir()
    code.write_text("TAKEN = {DT_FLOAT, DT_FLOAT16, DT_INT8}; aclnnLogGetWorkspaceSize() {}")
    folder = write_page(checkout, "aclnnNeg", "FLOAT", ranks="2", errors=["x不是2维"])
    cases = folder / "tests/st/aclnnNeg/atk_aclnnNeg.json"
    cases.parent.mkdir(parents=True)
    cases.write_text(
        json.dumps([{"inputs": [{"type": "tensor", "dtype": "fp16", "shape": [1, 2]}]}])
    )
    for name, taken in ("aclnnSign", "INT32"), ("aclnnSinh", "FLOAT"):
        definition = write_page(checkout, name, "FLOAT", ranks="0-8") / "op_host" / "op_def.cpp"
        definition.parent.mkdir()
        port = f'Input("x").ParamType(REQUIRED).DataType({{ge::DT_{taken}}});'
        definition.write_text(f"class Op : public OpDef {{ Op() {{ {port} }} }};")

    result = run_tool(repository, checkout, output)
    assert result.returncode == 0, result.stderr

    def read(name):
        lines = (output / f"{name}.tsv").read_text().splitlines()
        return list(csv.DictReader((x for x in lines if x[0] != "#"), delimiter="\t"))

    return {name: read(name) for name in ("limits", "absent")}


def by_chips(tables, operator, *columns):
    rows = [row for row in tables["limits"] if row["operator"] == operator]
    return {row["chips"]: [row[column] for column in columns] for row in rows}


def test_a_remark_and_a_missing_dtype_narrow_one_chip(tables):
    assert by_chips(tables, "aclnnAbs", "argument", "dtypes", "source") == {
        "a2": ["x", "float32 bfloat16", "ops-transformer kind/aclnnAbs"],
        "950": ["x", "float32 bfloat16 float64", "ops-transformer kind/aclnnAbs"],
        "310p": ["x", "float32 float64", "ops-transformer kind/aclnnAbs"],
    }


@pytest.mark.parametrize(
    ("operator", "dtypes", "ranks"),
    [
        pytest.param("aclnnCos", "float32 float64", "", id="a remark with a condition"),
        pytest.param("aclnnSin", "", "0-8", id="a cell of prose"),
        pytest.param("aclnnTan", "float32", "", id="ranks that no error confirms"),
        pytest.param("aclnnErf", "float32", "3-4", id="ranks that an error confirms"),
        pytest.param("aclnnLog", "float32 float16 int8", "", id="code that takes more"),
        pytest.param("aclnnNeg", "", "2", id="a test case that passes more"),
        pytest.param("aclnnCosh", "int64 uint64", "", id="a packed scale"),
        pytest.param("aclnnAcos", "uint64", "", id="another uint64"),
        pytest.param("aclnnSign", "", "0-8", id="a kernel that takes none of them"),
        pytest.param("aclnnSinh", "float32", "0-8", id="a kernel that takes one of them"),
    ],
)
def test_only_what_is_sure_becomes_a_limit(tables, operator, dtypes, ranks):
    assert by_chips(tables, operator, "dtypes", "ranks") == {"a2 950 310p": [dtypes, ranks]}


def test_a_last_axis_is_read(tables):
    found = by_chips(tables, "aclnnExp", "last_axis_max", "last_axis_step")
    assert found == {"a2 950 310p": ["512", "2"]}


def test_only_operators_that_torch_npu_calls_are_listed(tables):
    assert by_chips(tables, "aclnnNeverCalled") == {}
    assert {row["chips"] for row in tables["absent"]} == {"910a"}


def test_a_folder_without_pages_writes_nothing(repository, tmp_path):
    result = run_tool(repository, tmp_path, tmp_path)
    assert result.returncode == 2
    assert f"{tmp_path} has no" in result.stderr
    assert list(tmp_path.iterdir()) == []
