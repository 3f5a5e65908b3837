import functools
import inspect
from types import ModuleType

import pytest

from npuport.patch import (
    NPUPatchHelper,
    PatchConflict,
    PatchError,
    get_patch_summary,
    never_called,
    original,
    track_calls,
    wrapper,
)


@pytest.fixture
def Model():
    class Base:
        def run(self):
            return "base"

        def inherited(self):
            return "inherited"

    class Model(Base):
        size = 1

        def run(self):
            return "model"

        @classmethod
        def make(cls, value):
            return cls, value

        @property
        def name(self):
            return "name"

    return Model


def test_every_kind_of_member_is_set_as_it_is_and_taken_back(Model):
    before = dict(vars(Model))

    class Fast(NPUPatchHelper[Model]):
        """Not a member."""

        size: int = 2

        def run(self):
            return "fast"

        def __len__(self):
            return 7

        @classmethod
        def build(cls):
            return cls

        @staticmethod
        def twice(value):
            return 2 * value

        @functools.cached_property
        def cached(self):
            return self.size

    assert Fast.apply_patch() == 6
    model = Model()
    assert (model.run(), len(model), model.build(), model.twice(4)) == ("fast", 7, Model, 8)
    assert model.cached == 2
    assert vars(Model)["run"] is vars(Fast)["run"]
    assert [tuple(row.values()) for row in get_patch_summary()[0]["changes"]] == [
        ("replaced", "attribute", "size"),
        ("replaced", "callable", "run"),
        ("added", "callable", "__len__"),
        ("added", "classmethod", "build"),
        ("added", "staticmethod", "twice"),
        ("added", "attribute", "cached"),
    ]
    assert vars(Model).keys() - before.keys() == {"__len__", "build", "twice", "cached"}
    assert Fast.apply_patch() == 0
    Fast.undo_patch()
    assert dict(vars(Model)) == before


def test_a_module_gets_plain_functions():
    module = ModuleType("plain")

    class Extra(NPUPatchHelper[module]):
        LIMIT = 3

        @staticmethod
        def double(value):
            return 2 * value

    Extra.apply_patch()
    assert inspect.isfunction(module.double)
    assert module.double(module.LIMIT) == 6


def test_defect_6_super_and_the_original_are_reachable(Model):
    class Fast(NPUPatchHelper[Model]):
        def run(self):
            return super().run(), original(Fast, "run")(self)

        def inherited(self):
            return original(Fast, "inherited")(self).upper()

        @classmethod
        def make(cls, value):
            return original(Fast, "make")(value + 1)

        def added(self):
            pass

    Fast.apply_patch()
    assert Model().run() == ("base", "model")
    assert (Model().inherited(), Model.make(1)) == ("INHERITED", (Model, 2))
    with pytest.raises(PatchError, match="had no 'added'"):
        original(Fast, "added")
    Fast.undo_patch()
    assert (Model().run(), "inherited" in vars(Model)) == ("model", False)


def bracket(target, marks):
    class Bracket(NPUPatchHelper[target]):
        @wrapper
        def run(inner, self):
            return marks[0] + inner(self) + marks[1]

    Bracket.apply_patch()
    return Bracket


def test_wrappers_stack_over_a_replacement_and_leave_in_any_order(Model):
    class Fast(NPUPatchHelper[Model]):
        def run(self):
            return "fast"

    first, second = bracket(Model, "()"), bracket(Model, "[]")
    Fast.apply_patch()
    assert Model().run() == "[(fast)]"
    first.undo_patch()
    assert Model().run() == "[fast]"
    Fast.undo_patch()
    assert Model().run() == "[model]"
    second.undo_patch()
    assert Model().run() == "model"


def test_a_wrapper_keeps_the_kind_and_signature_of_its_member(Model):
    class Loud(NPUPatchHelper[Model]):
        @wrapper
        def make(inner, cls, value):
            return inner(cls, -value)

        @wrapper
        def name(inner, self):
            return inner(self).upper()

    Loud.apply_patch()
    assert (Model.make(1), Model().name) == ((Model, -1), "NAME")
    assert list(inspect.signature(Model.make).parameters) == ["value"]


def test_a_wrapper_of_an_inherited_method_follows_patches_of_the_parent(Model):
    class Child(Model):
        pass

    class Fast(NPUPatchHelper[Model]):
        def run(self):
            return "fast"

    bracket(Child, "()")
    Fast.apply_patch()
    assert Child().run() == "(fast)"
    Fast.undo_patch()
    assert Child().run() == "(model)"


def test_a_conflict_names_both_owners_and_lines_and_changes_nothing(Model):
    line = inspect.currentframe().f_lineno

    class First(NPUPatchHelper[Model]):
        size = 2

    class Second(NPUPatchHelper[Model]):
        early = True
        size = 3

    First.apply_patch()
    with pytest.raises(PatchConflict) as caught:
        Second.apply_patch()
    assert isinstance(caught.value, ValueError)
    assert f"First ({__file__}:{line + 3})" in str(caught.value)
    assert f"Second ({__file__}:{line + 7})" in str(caught.value)
    assert (Model.size, hasattr(Model, "early")) == (2, False)
    First.undo_patch()
    assert Second.apply_patch() == 2


def test_a_dry_run_says_and_raises_but_changes_nothing(Model, capsys):
    class First(NPUPatchHelper[Model]):
        size = 2

    class Second(NPUPatchHelper[Model]):
        size = 3

    assert First.apply_patch(dry_run=True) == 1
    assert "- replaced attribute   size" in capsys.readouterr().out
    assert (Model.size, get_patch_summary()) == (1, [])
    First.apply_patch()
    with pytest.raises(PatchConflict):
        Second.apply_patch(dry_run=True)


def test_patches_that_were_never_called_are_listed(Model):
    class Fast(NPUPatchHelper[Model]):
        size = 2

        def run(self):
            return "fast"

        @classmethod
        def make(cls):
            return cls

    Fast.apply_patch()
    with pytest.raises(PatchError, match="track_calls"):
        never_called()
    track_calls()
    assert len(never_called()) == 2
    assert Model.make() is Model
    assert [name.rpartition(".")[2] for name in never_called()] == ["run (Fast)"]
    track_calls(False)
    assert vars(Model)["run"] is vars(Fast)["run"]


def test_mistakes_get_a_message(Model):
    with pytest.raises(TypeError, match="a class or a module, not 3"):
        NPUPatchHelper[3]

    class Aimless(NPUPatchHelper):
        size = 2

    with pytest.raises(TypeError, match="has no target"):
        Aimless.apply_patch()

    class Misspelt(NPUPatchHelper[Model]):
        @wrapper
        def rnu(inner):
            pass

    with pytest.raises(PatchError, match="no such function"):
        Misspelt.apply_patch()

    class Sealed(NPUPatchHelper[int]):
        size = 2

    with pytest.raises(TypeError, match="immutable"):
        Sealed.apply_patch()
    with pytest.raises(TypeError, match="belongs in the body of a patch class"):
        wrapper(len)
