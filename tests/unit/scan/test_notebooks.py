"""A notebook's cells are read as IPython reads them."""

import json

import pytest

USE, PORTED = "x = x.cuda()", "x = x.to(npu_compat.DEVICE)"
IMPORT = "import npu_compat\n"


def notebook(*sources, outputs=()):
    cells = [
        {"cell_type": "code", "source": text.splitlines(True), "outputs": outputs}
        for text in sources
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1)


def cells_of(found):
    return [
        "".join(c["source"]) for c in json.loads(found.ported_files["a.ipynb"].content)["cells"]
    ]


@pytest.mark.parametrize(
    "cell",
    [
        "cd /content/drive/My Drive",
        "conda install -y tqdm",
        'print("#" * 40, "(")\n!ls',
        'text = """\n!not a command (\n"""\n%cd ..',
        "y = (1\n% 2)\nfiles = !ls \\\n  -l",
        "if y:\n    !ls\n    torch.ones?",
        "%%html\n<b>cuda</b>",
    ],
)
def test_what_is_ipythons_stays_and_stops_nothing(scanned, cell):
    found = scanned({"a.ipynb": notebook("import torch", cell, USE, outputs=[1e20, float("nan")])})
    assert cells_of(found) == [f"import torch\n{IMPORT.strip()}", cell, PORTED]
    assert not found.broken and not found.unreadable


@pytest.mark.parametrize(
    ("cell", "ported"),
    [
        (f"%%time\n{USE}", f"%%time\n{IMPORT}{PORTED}"),
        (f"%timeit -n 10 -q {USE}", f"{IMPORT}%timeit -n 10 -q {PORTED}"),
        (f"%%writefile train.py\n{USE}", f"%%writefile train.py\n{IMPORT}{PORTED}"),
        (
            "%env CUDA_VISIBLE_DEVICES=2,3",
            "%env ASCEND_RT_VISIBLE_DEVICES=2,3\n%env CUDA_VISIBLE_DEVICES=2,3",
        ),
        (
            "!CUDA_VISIBLE_DEVICES=1 python a.py",
            "!ASCEND_RT_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1 python a.py",
        ),
        (
            "%%bash\nexport CUDA_VISIBLE_DEVICES=1",
            "%%bash\nexport ASCEND_RT_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1",
        ),
    ],
)
def test_the_code_under_a_magic_is_ported_once(scanned, cell, ported):
    found = scanned({"a.ipynb": notebook(cell)})
    assert cells_of(found) == [ported]
    assert {blocker.finding.file for blocker in found.blockers} == {"a.ipynb"}
    assert found.inventory.files == 1
    assert not scanned({"a.ipynb": notebook(ported)}).ported_files
    assert not scanned({"a.ipynb": notebook("# npuport: ignore-file", cell)}).ported_files


def test_a_written_file_has_an_import_of_its_own(scanned):
    found = scanned({"a.ipynb": notebook(USE, f"%%writefile a.py\n{USE}")})
    assert cells_of(found) == [IMPORT + PORTED, f"%%writefile a.py\n{IMPORT}{PORTED}"]


def test_what_a_cell_installs_or_configures_is_found(scanned):
    text = notebook("%pip install -q cupy-cuda12x", "%%writefile a.yaml\ndevice: cuda")
    found = scanned({"a.ipynb": text})
    [package], [setting] = found.advice, found.blockers
    assert "cupy" in text.splitlines()[package.finding.line - 1]
    assert "device" in text.splitlines()[setting.finding.line - 1]


def test_cuda_under_a_magic_that_is_not_read_is_named(scanned):
    [named] = scanned({"a.ipynb": notebook("%%cu\n__global__ void k() {}")}).unreadable
    assert "%%cu" in named.reason and not named.scanned


def test_nbformat_3_is_ported(scanned):
    text = json.dumps({"worksheets": [{"cells": [{"cell_type": "code", "input": [USE]}]}]})
    [sheet] = json.loads(scanned({"a.ipynb": text}).ported_files["a.ipynb"].content)["worksheets"]
    assert sheet["cells"][0]["input"] == [IMPORT + PORTED]


def test_a_cell_of_no_known_type_is_named(scanned):
    [named] = scanned({"a.ipynb": notebook(USE).replace('"code"', '"Code"')}).unreadable
    assert "no known type" in named.reason
