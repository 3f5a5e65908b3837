"""Files as people save them give the clean file's result, and keep their form."""

import json

import pytest

CLEAN = "import torch\n\n\ndef move(x):\n    # 注释\n    return x.cuda()\n"
KERNEL = "#include <cuda.h>\n// 注释\n#define N \\\n    4\n__global__ void k() {\n    N;\n}\n"
FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(("name", "text"), [("main.py", CLEAN), ("k.cu", KERNEL)])
def test_a_ported_file_is_saved_as_its_original_was(scanned, save, name, text):
    clean = scanned({name: text}, "950").ported_files[name].content.decode()
    assert scanned({name: save(text)}, "950").ported_files[name].content == save(clean)


def test_a_coding_line_is_honoured(scanned):
    text = f"# -*- coding: gbk -*-\n{CLEAN}"
    ported_file = scanned({"我的 模型/main.py": text.encode("gbk")}).ported_files[
        "我的 模型/main.py"
    ]
    assert "# 注释\n    return x.to(npu_compat.DEVICE)" in ported_file.content.decode("gbk")


def test_a_notebook_keeps_its_magics_and_outputs(scanned):
    source = ["%matplotlib inline\n", "!ls\n", "import torch\n", "x = torch.ones(1).cuda()"]
    cell = {"cell_type": "code", "metadata": {}, "outputs": [{"text": "cuda"}], "source": source}
    notebook = json.dumps({"cells": [cell], "nbformat": 4}, indent=1)
    [ported] = json.loads(scanned({"a.ipynb": notebook}).ported_files["a.ipynb"].content)["cells"]
    assert ported["source"][:2] == source[:2]
    assert ported["outputs"] == cell["outputs"]
    assert "".join(ported["source"]).endswith("x = torch.ones(1).to(npu_compat.DEVICE)")


def test_what_is_ignored_is_left_out(scanned):
    files = dict.fromkeys(["kept.py", "built/a.py", "vendor/b.py"], CLEAN)
    files |= {".gitignore": "built/\n", "marked.py": CLEAN.rstrip() + "  # npuport: ignore\n"}
    assert list(scanned(files, exclude=["vendor/"]).ported_files) == ["kept.py"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [("x = " + "(" * 5000 + ")" * 5000, "nest"), ("x = 1\n" * 4_000_000, "larger")],
    ids=["deep", "large"],
)
def test_a_file_past_a_limit_is_named_and_skipped(scanned, text, reason):
    found = scanned({"odd.py": text, "main.py": CLEAN})
    [skipped] = found.unreadable
    assert skipped.file == "odd.py"
    assert reason in skipped.reason
    assert list(found.ported_files) == ["main.py"]
