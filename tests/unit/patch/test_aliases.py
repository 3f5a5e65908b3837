import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

from npuport.patch import (
    get_patch_summary,
    inject_module_alias,
    inject_module_aliases_batch,
    remove_module_alias,
)


@pytest.fixture(autouse=True)
def _packages(modules):
    modules({"ours.worker": "size = 1\nother = 2", "ours.deep.part": "", "theirs.real": "size = 0"})


def test_defect_9_an_alias_is_the_module_itself():
    assert inject_module_alias("ours.worker", "theirs.worker")
    assert inject_module_alias("ours.worker", "theirs.worker")
    source = import_module("ours.worker")
    assert import_module("theirs.worker") is import_module("theirs").worker is source
    assert find_spec("theirs.worker").origin == source.__file__
    assert source.__spec__.name == source.__name__ == "ours.worker"


def test_defect_9_a_real_module_is_hidden_only_on_request(caplog):
    assert inject_module_alias("ours.worker", "theirs.real")
    assert import_module("theirs.real").size == 0
    assert "is a real module" in caplog.text
    assert not inject_module_alias("ours.worker", "theirs.real", replace=True)
    del sys.modules["theirs.real"]
    assert inject_module_alias("ours.worker", "theirs.real", replace=True)
    assert import_module("theirs.real").size == 1


@pytest.mark.parametrize(
    ("source", "target", "symbols", "cause"),
    [
        ("ours.worker", "theirs.absent.worker", None, "theirs.absent"),
        ("ours.absent", "theirs.worker", None, "ours.absent"),
        ("ours.worker", "theirs.worker", ["absent"], "has no absent"),
    ],
)
def test_defect_9_a_failure_leaves_nothing_and_fails_again(source, target, symbols, cause):
    for _ in range(2):
        assert not inject_module_alias(source, target, symbols)
        assert target not in sys.modules
    assert cause in get_patch_summary()[0]["reason"]


def test_the_submodules_of_a_package_are_not_executed_again():
    inject_module_alias("ours.deep", "theirs.deep")
    assert import_module("theirs.deep.part") is import_module("ours.deep.part")


def test_chosen_symbols_stay_current():
    inject_module_alias("ours.worker", "theirs.worker", ["size"])
    import_module("ours.worker").size = 5
    alias = import_module("theirs.worker")
    assert (alias.size, hasattr(alias, "other")) == (5, False)


def test_a_second_source_for_one_name_is_rejected(caplog):
    inject_module_alias("ours.worker", "theirs.worker")
    assert not inject_module_alias("ours.deep", "theirs.worker")
    assert "already an alias of ours.worker" in caplog.text


def test_an_alias_can_be_removed():
    inject_module_alias("ours.worker", "theirs.worker")
    remove_module_alias("theirs.worker")
    assert (find_spec("theirs.worker"), get_patch_summary()) == (None, [])
    assert not hasattr(import_module("theirs"), "worker")


def test_a_batch_is_kept_whole_or_not_at_all():
    with pytest.raises(RuntimeError, match=r"ours\.absent"):
        inject_module_aliases_batch([("ours.worker", "theirs.a"), ("ours.absent", "theirs.b")])
    assert find_spec("theirs.a") is None
