"""Targets named by string, and the other names that a patched global goes by."""

import sys
from importlib import import_module

import pytest

from npuport.patch import L, NPUPatchHelper, NPUVariablePatcher, PatchError, get_patch_summary

CORE = """
    LIMIT = 1
    KINDS = ["cpu"]
    class Model:
        size = 1
    def norm():
        return "slow"
"""


@pytest.fixture(autouse=True)
def _library(modules):
    modules({"lib.core": CORE})


def fast_norm(target="lib.core"):
    class Fast(NPUPatchHelper, target=target):
        LIMIT = 2

        def norm():
            return "fast"

    Fast.apply_patch()
    return Fast


@pytest.mark.parametrize("name", ["lib.core:Model", "lib.core.Model"])
def test_defect_10_a_named_target_is_patched_on_import(name):
    class Big(NPUPatchHelper[name]):
        size = 2

    class Kinds(NPUVariablePatcher):
        L(["npu"]) >> "lib.core:KINDS"

    Big.apply_patch()
    Kinds.apply_patch()
    assert "lib" not in sys.modules
    assert [entry["status"] for entry in get_patch_summary()] == ["waiting"] * 2
    from lib.core import KINDS, Model

    assert (Model.size, KINDS) == (2, ["cpu", "npu"])
    assert [entry["status"] for entry in get_patch_summary()] == ["applied"] * 2


def test_undo_cancels_the_wait():
    fast_norm().undo_patch()
    assert import_module("lib.core").norm() == "slow"


def test_a_library_may_ask_for_its_patch_while_it_is_being_imported(modules):
    patch = """
        from npuport.patch import NPUPatchHelper
        class Late(NPUPatchHelper["lib.early"]):
            size = 2
        Late.apply_patch()
    """
    modules({"lib.early": "import plugin\nsize = 1", "plugin": patch})
    assert import_module("lib.early").size == 2


@pytest.mark.parametrize("name", ["lib.core:Modle", "lib.croe:Model"])
def test_a_misspelt_target_fails_the_import_and_spares_the_other_patches(name):
    fast_norm(name)
    fast_norm()
    with pytest.raises(PatchError, match=r"has no '(Modle|croe)'"):
        import_module("lib.core")
    import lib.core

    assert lib.core.norm() == "fast"
    assert [entry["status"] for entry in get_patch_summary()] == ["failed", "applied"]


def test_defect_10_earlier_from_imports_follow_and_the_rest_are_listed(modules):
    user = """
        from lib.core import LIMIT, norm, norm as renamed
        UNRELATED = 1
        TABLE = {"norm": norm}
        def with_default(function=norm):
            return function()
    """
    modules({"user": user, "star": "from lib.core import *", "late": "from lib.core import norm"})
    user, star = import_module("user"), import_module("star")
    patch = fast_norm()
    late = import_module("late")
    functions = lambda: {f() for f in (user.norm, user.renamed, star.norm, late.norm)}  # noqa: E731
    assert functions() == {"fast"}
    assert user.UNRELATED == 1
    (entry,) = get_patch_summary()
    assert sorted(entry["rebound"]) == ["star.norm", "user.norm", "user.renamed"]
    assert set(entry["stale"]) >= {"user.LIMIT", "user.TABLE", "user.with_default"}
    patch.undo_patch()
    assert functions() == {"slow"}


def test_an_original_that_was_saved_by_assignment_stays_the_original(modules):
    modules({"user": "import lib.core\nreference = lib.core.norm"})
    user = import_module("user")
    fast_norm()
    assert user.reference() == "slow"
    assert "user.reference" in get_patch_summary()[0]["stale"]


def test_a_replacement_that_calls_its_own_from_import_does_not_recurse(modules):
    plugin = """
        from lib.core import norm as old
        from npuport.patch import NPUPatchHelper
        def helper():
            return old()
        class Loud(NPUPatchHelper["lib.core"]):
            def norm():
                return helper().upper()
        Loud.apply_patch()
    """
    modules({"plugin": plugin})
    import_module("plugin")
    assert import_module("lib.core").norm() == "SLOW"


def test_patching_a_name_where_it_was_imported_leaves_its_home_alone(modules):
    modules({"lib.user": "from lib.core import norm"})
    user = import_module("lib.user")
    fast_norm(user)
    assert (user.norm(), import_module("lib.core").norm()) == ("fast", "slow")


def test_undo_keeps_a_later_assignment_by_other_code(modules):
    modules({"user": "from lib.core import norm"})
    user, core = import_module("user"), import_module("lib.core")
    patch = fast_norm()
    core.norm = lambda: "theirs"
    patch.undo_patch()
    assert (core.norm(), user.norm()) == ("theirs", "slow")
