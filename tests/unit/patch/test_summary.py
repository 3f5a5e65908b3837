import sys
from types import ModuleType, SimpleNamespace

import pytest

from npuport.patch import (
    L,
    NPUPatchHelper,
    NPUVariablePatcher,
    conditional,
    get_patch_summary,
    inject_module_alias,
    print_patch_summary,
    record_patch_entry,
)


def test_defect_8_the_summary_is_whole_and_needs_no_logging(modules, capsys):
    modules({"ours": "value = 1", "theirs.other": ""})
    names = []

    def tuned():
        return False

    @conditional.not_(tuned)
    class Members(NPUPatchHelper[ModuleType("library")]):
        size = 1

        @conditional(tuned)
        def run():
            pass

    class Names(NPUVariablePatcher):
        L([1]) >> names

    Members.apply_patch()
    Names.apply_patch()
    inject_module_alias("ours", "theirs.worker")
    capsys.readouterr()
    print_patch_summary()
    assert capsys.readouterr().out.splitlines()[1:-1] == [
        "1. Target: library",
        "   Patch : Members",
        "   When  : not tuned",
        "   Changes:",
        "     - added    attribute   size",
        "   Skipped:",
        "     - run: the condition tuned is false",
        "2. Target: names",
        "   Patch : Names",
        "   Changes:",
        "     - extend   list        names",
        "3. Target: theirs.worker",
        "   Patch : alias:ours",
        "   Changes:",
        "     - added    module_attr value",
    ]


@pytest.mark.parametrize("variable", ["RANK", "SLURM_PROCID", "LOCAL_RANK"])
def test_only_rank_0_prints(variable, monkeypatch, capsys):
    for rank in "01":
        monkeypatch.setenv(variable, rank)
        print_patch_summary()
    assert capsys.readouterr().out == "[NPU Patch] No patches applied.\n"


def test_a_process_group_outranks_the_environment(monkeypatch, capsys):
    group = SimpleNamespace(is_initialized=lambda: True, get_rank=lambda: 8)
    monkeypatch.setitem(sys.modules, "torch.distributed", group)
    monkeypatch.setenv("LOCAL_RANK", "0")
    print_patch_summary()
    assert capsys.readouterr().out == ""


def test_a_change_made_by_other_means_can_be_recorded():
    change = {"action": "added", "kind": "attribute", "name": "size"}
    record_patch_entry(sys, "by_assignment", [change])
    get_patch_summary()[0]["changes"].clear()
    (entry,) = get_patch_summary()
    assert (entry["target"], entry["patch_class"]) == ("sys", "by_assignment")
    assert entry["changes"] == [change]
    with pytest.raises(ValueError, match="lacks action and kind"):
        record_patch_entry(sys, "by_assignment", [{"name": "size"}])
