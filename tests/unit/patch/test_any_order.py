"""Random patches, applied and undone in random order, with failures planted among them."""

import random
import sys
from types import ModuleType

import pytest

from npuport.patch import (
    DictMode,
    ListMode,
    NPUPatchHelper,
    NPUVariablePatcher,
    PatchError,
    PatchOperation,
    get_patch_summary,
    references,
    track_calls,
    wrapper,
)

LIBRARY = """
class Guarded(type):
    def __setattr__(cls, name, value):
        if name == "planted":
            raise RuntimeError(name)
        super().__setattr__(name, value)
class Picky(dict):
    def __setitem__(self, key, value):
        if key == "planted":
            raise RuntimeError(key)
        super().__setitem__(key, value)
class Base(metaclass=Guarded):
    def a(*_): return "Base.a"
    @classmethod
    def b(*_): return "Base.b"
class Child(Base):
    def a(*_): return "Child.a"
def a(*_): return "a"
def b(*_): return "b"
containers = [{"a": 0, "b": 1}, Picky(b=2, c=3), [0, 1, 0], []]
"""


class World:
    def __init__(self, monkeypatch):
        self.library, self.user = ModuleType("any_order"), ModuleType("any_order_user")
        for module, source in [(self.library, LIBRARY), (self.user, "from any_order import a, b")]:
            monkeypatch.setitem(sys.modules, module.__name__, module)
            exec(source, vars(module))
        # Searching every loaded module and the whole heap would take most of the time.
        namespaces = [(module, vars(module)) for module in (self.library, self.user)]
        monkeypatch.setattr(references, "_namespaces", lambda: namespaces)
        monkeypatch.setattr(references, "other_holders", lambda value: [])
        self.targets = [self.library, self.user, self.library.Base, self.library.Child]

    def contents(self):
        held = self.library.containers
        return [list(one.items() if isinstance(one, dict) else one) for one in held]

    def state(self):
        return [dict(vars(target)) for target in self.targets], self.contents()

    def behaviour(self):
        calls = [getattr(target, name, str)() for target in self.targets for name in "abc"]
        return calls, self.contents()


def member_patch(draw, world, label):
    class Members(NPUPatchHelper[draw.choice(world.targets)]):
        for _name in draw.sample("abc", draw.randint(1, 2)):
            if draw.random() < 0.5:
                locals()[_name] = wrapper(lambda inner, *args: f"{label}({inner(*args)})")
            else:
                locals()[_name] = lambda *_: label
        del _name
        if draw.random() < 0.2:
            planted = property()  # The classes reject its name, and modules its kind.

    return Members


def variable_patch(draw, world, label):
    def write_operation():
        target = draw.choice(world.library.containers)
        if isinstance(target, dict):
            source = dict.fromkeys(draw.sample("abcd", 2), label)
            return PatchOperation(source, target, draw.choice(list(DictMode)))
        mode, items = draw.choice(list(ListMode)), [draw.randrange(3), label]
        source = (draw.randint(-2, 3), items) if mode is ListMode.INSERT else items
        return PatchOperation(source, target, mode)

    class Variables(NPUVariablePatcher):
        for _ in range(draw.randint(1, 3)):
            write_operation()
        if draw.random() < 0.2:
            PatchOperation({"b": label, "planted": 0}, world.library.containers[1], "replace")

    return Variables


@pytest.mark.parametrize("first_seed", range(0, 300, 100))
def test_every_history_ends_in_the_starting_state(first_seed, monkeypatch):
    failures = changes = 0
    for seed in range(first_seed, first_seed + 100):
        draw, world = random.Random(seed), World(monkeypatch)
        start = world.state()
        makers = draw.choices([member_patch, member_patch, variable_patch], k=8)
        patches = [make(draw, world, f"p{number}") for number, make in enumerate(makers)]
        for patch in draw.choices(patches, k=30):
            before = world.behaviour()
            if draw.random() < 0.1:
                track_calls(draw.random() < 0.5)
                assert world.behaviour() == before, seed
            if draw.random() < 0.35:
                patch.undo_patch()
                continue
            try:
                changes += patch.apply_patch()
            except (PatchError, RuntimeError, TypeError):
                failures += 1
                assert world.behaviour() == before, seed
        for patch in draw.sample(patches, len(patches)):
            patch.undo_patch()
        assert (world.state(), get_patch_summary()) == (start, []), seed
    assert min(failures, changes) > 300
