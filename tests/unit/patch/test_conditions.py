import sys

import pytest

from npuport.patch import (
    NPUPatchHelper,
    conditional,
    conditions,
    get_patch_summary,
    is_torch_npu_available,
)


def yes():
    return True


def no():
    return False


def broken():
    raise OSError("no such file")


@pytest.fixture
def Target():
    return type("Target", (), {})


@pytest.fixture
def real_gate(monkeypatch):
    monkeypatch.setattr(conditions, "assume_npu", False)
    monkeypatch.delitem(sys.modules, "torch_npu", raising=False)
    conditions._why_no_npu.cache_clear()
    yield
    conditions._why_no_npu.cache_clear()


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        (conditional(yes), ""),
        (conditional(yes, no), "the condition yes and no is false"),
        (conditional.all(yes, yes), ""),
        (conditional.any(no, yes), ""),
        (conditional.any(broken, yes), ""),
        (conditional.any(no, no), "the condition no or no is false"),
        (conditional.not_(no), ""),
        (conditional.not_(yes), "the condition not yes is false"),
        (conditional.not_(broken), "the condition not broken raised OSError('no such file')"),
        (conditional(broken), "the condition broken raised OSError('no such file')"),
        (conditional(yes, conditional.not_(no)), ""),
    ],
)
def test_a_skip_has_its_reason(Target, condition, reason):
    @condition
    class Patch(NPUPatchHelper[Target]):
        added = 1

    Patch.apply_patch()
    assert (hasattr(Target, "added"), get_patch_summary()[0]["reason"]) == (not reason, reason)


@pytest.mark.parametrize(
    ("torch_npu", "reason"),
    [
        ("raise ImportError('libhccl.so')", "torch_npu does not load (ImportError: libhccl.so)"),
        ("class npu: is_available = lambda: False", "torch_npu finds no device"),
    ],
)
def test_the_default_gate_says_what_is_missing(real_gate, modules, Target, torch_npu, reason):
    modules({"torch_npu": torch_npu})

    @conditional(yes)
    class Gated(NPUPatchHelper[Target]):
        gated = 1

    @conditional.only(yes)
    class Anywhere(NPUPatchHelper[Target]):
        anywhere = 1

    assert (is_torch_npu_available(), Gated.apply_patch(), Anywhere.apply_patch()) == (False, 0, 1)
    assert get_patch_summary()[0]["reason"] == f"no NPU: {reason}"


def test_defect_4_conditional_patches_of_one_target_do_not_clash(Target):
    before = set(vars(Target))

    @conditional(yes)
    class First(NPUPatchHelper[Target]):
        first = 1

    @conditional(yes)
    class Second(NPUPatchHelper[Target]):
        second = 2

    First.apply_patch()
    Second.apply_patch()
    assert set(vars(Target)) - before == {"first", "second"}


def test_defect_5_a_false_condition_holds_in_either_decorator_order(Target):
    class Patch(NPUPatchHelper[Target]):
        @conditional(no)
        @classmethod
        def outer(cls):
            pass

        @classmethod
        @conditional(no)
        def inner(cls):
            pass

        @property
        @conditional(no)
        def value(self):
            pass

        def kept(self):
            pass

    assert Patch.apply_patch() == 1
    assert [name for name in vars(Target) if not name.startswith("_")] == ["kept"]
    assert list(get_patch_summary()[0]["skipped"]) == ["outer", "inner", "value"]


def test_defect_7_a_members_condition_adds_to_its_class_and_only_overrides_it(Target):
    @conditional(no)
    class Patch(NPUPatchHelper[Target]):
        @conditional(yes)
        def adds(self):
            pass

        @conditional.only(yes)
        def overrides(self):
            pass

    Patch.apply_patch()
    assert (hasattr(Target, "adds"), hasattr(Target, "overrides")) == (False, True)


def test_a_skipped_patch_can_be_applied_once_the_settings_have_arrived(Target):
    settings = {}

    @conditional(lambda: settings.get("fast"))
    class Patch(NPUPatchHelper[Target]):
        added = 1

    assert Patch.apply_patch() == 0
    settings["fast"] = True
    assert Patch.apply_patch() == 1
    assert [entry["status"] for entry in get_patch_summary()] == ["applied"]


@pytest.mark.parametrize(
    ("requires", "reason"),
    [
        ("pytest>=1,<1000", ""),
        (["pytest", "absent-library; python_version < '3'"], ""),
        ("pytest<1", f"needs pytest<1, and {pytest.__version__} is installed"),
        ("absent-library", "needs absent-library, which is not installed"),
    ],
)
def test_defect_10_version_ranges(Target, requires, reason):
    class Patch(NPUPatchHelper[Target], requires=requires):
        added = 1

    Patch.apply_patch()
    assert (hasattr(Target, "added"), get_patch_summary()[0]["reason"]) == (not reason, reason)


def test_mistakes_get_a_message(Target):
    with pytest.raises(TypeError, match="to be called later"):
        conditional(yes())
    with pytest.raises(TypeError, match="a patch class of its own"):

        class Variants(NPUPatchHelper[Target]):
            @conditional(yes)
            def run(self):
                pass

            @conditional(no)
            def run(self):  # noqa: F811
                pass
