import re

import pytest
from packaging.specifiers import SpecifierSet

from npuport.chips import rows

LIBRARIES = rows("scan/libraries")


def test_each_verdict_is_well_formed():
    assert len({row["name"] for row in LIBRARIES}) == len(LIBRARIES) >= 60
    for row in LIBRARIES:
        assert row["verdict"] in {"works", "adapted", "replace", "partial", "cuda-only"}
        assert re.fullmatch(r"[a-z0-9-]+", row["name"])
        assert bool(row["note"]) == bool(row["note_zh"])
        SpecifierSet(row["versions"])


@pytest.mark.parametrize(
    ("declared", "verdict"),
    [
        ("numpy>=1.26", "works"),
        ("cupy-cuda12x==13.0", "cuda-only"),
        ("Flash_Attn", "adapted"),
        ("triton==3.0.0", "replace"),
        ("faiss-gpu", "replace"),
        ("nvidia-cudnn-cu12==9.1", "cuda-only"),
        ("deepspeed", "partial"),
        ("left-pad", "unknown"),
    ],
)
def test_a_requirement_gets_its_verdict(scanned, declared, verdict):
    [found] = scanned({"requirements.txt": f"{declared}\n"}).inventory.dependencies
    assert found.verdict == verdict


def test_a_part_of_a_library_can_have_its_own_verdict(scanned):
    found = scanned(
        {"a.py": "from torchvision import transforms\nfrom torchvision.ops import nms\n"}
    )
    assert [(a.finding.line, a.npu_replacement) for a in found.advice] == [(2, "torchvision_npu")]
    assert not found.blockers


def test_atb_is_named_where_it_is_the_remedy(scanned):
    assert "ATB" in scanned({"a.py": "import tensorrt\n"}).blockers[0].npu_replacement


def test_each_verdict_comes_with_its_note(scanned):
    names = "".join(f"{row['name']}\n" for row in LIBRARIES)
    notes = {d.name: d.note for d in scanned({"requirements.txt": names}).inventory.dependencies}
    assert all(notes[row["name"]].startswith(row["note"]) for row in LIBRARIES)
