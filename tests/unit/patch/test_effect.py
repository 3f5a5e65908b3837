"""A patch that is reported as applied has taken effect."""

import abc
import asyncio
import dataclasses
import enum
import functools
import inspect
import os
from collections import ChainMap, UserDict
from typing import ClassVar, NamedTuple

import pytest

from npuport.patch import (
    D,
    NPUPatchHelper,
    NPUVariablePatcher,
    PatchError,
    get_patch_summary,
    original,
    track_calls,
    wrapper,
)


def test_private_names_are_the_targets():
    class Base:
        def __device(self):
            return "cuda"

        def device(self):
            return self.__device()

    class _Worker(Base):
        def __init__(self):
            self.__index = 3

    class OnNpu(NPUPatchHelper[_Worker]):
        def __device(self):
            return self.__joined("npu")

        @functools.cache  # noqa: B019
        def __joined(self, name):
            return ":".join([name, *(str(self.__index) for _ in "x")])

    OnNpu.apply_patch()
    assert _Worker().device() == "npu:3"
    assert original(OnNpu, "__device")(_Worker()) == "cuda"
    OnNpu.undo_patch()
    assert _Worker().device() == "cuda"


def test_a_private_function_of_a_module(modules):
    modules({"hidden": "def __device(): return 'cuda'\ndef device(): return __device()"})
    import hidden

    class OnNpu(NPUPatchHelper[hidden]):
        def __device():
            return "npu"

    OnNpu.apply_patch()
    assert hidden.device() == "npu"


@pytest.mark.parametrize("options", [{}, {"kw_only": True}, {"frozen": True}])
def test_a_dataclass_default_reaches_instances_and_heirs_but_no_base(options):
    dataclass = dataclasses.dataclass(**options)

    @dataclass
    class Base:
        size: int
        device: str = "cuda"
        ranks: tuple = dataclasses.field(default=(), repr=False)
        limit: ClassVar[int] = 1

    @dataclass
    class Config(Base):
        seed: int = 0

    @dataclass
    class Heir(Config):
        pass

    @dataclass
    class Own(Config):
        device: str = "cpu"

    class OnNpu(NPUPatchHelper[Config]):
        device, ranks, limit = "npu", (0,), 2

    OnNpu.apply_patch()

    @dataclass
    class Late(Config):
        pass

    def devices():
        found = [kind(size=1).device for kind in (Base, Config, Heir, Own, Late)]
        assert found == [dataclasses.fields(k)[1].default for k in (Base, Config, Heir, Own, Late)]
        return found

    assert devices() == ["cuda", "npu", "npu", "cpu", "npu"]
    assert dataclasses.astuple(Heir(size=1, device="x")) == (1, "x", (0,), 0)
    OnNpu.undo_patch()
    assert devices() == ["cuda", "cuda", "cuda", "cpu", "cuda"]
    assert Late(size=1).ranks == ()


class Pair(NamedTuple):
    device: str = "cuda"


class Deaf(type):
    def __setattr__(cls, name, value):
        pass


def config(default=("cuda",), **options):
    return dataclasses.make_dataclass("Config", [("device", str, *default)], **options)


@pytest.mark.parametrize(
    ("target", "value", "reason"),
    [
        (enum.Enum("Backend", "cuda"), "npu", "enum's members"),
        (enum.Enum("Backend", "device"), "npu", "enum's members"),
        (Pair, "npu", "default was copied"),
        (config(slots=True), "npu", "a slot"),
        (config(default=()), "npu", "no generated __init__ with a default"),
        (config(init=False), "npu", "no generated __init__"),
        (type("Plain", (config(),), {}), "npu", "no generated __init__"),
        (config([dataclasses.field(default_factory=str)]), "npu", "from a factory"),
        (config(), ["npu"], "immutable"),
        (Deaf("Frozen", (), {"device": "cuda"}), "npu", "ignores an assignment"),
    ],
)
def test_what_would_have_no_effect_is_rejected(target, value, reason):
    class OnNpu(NPUPatchHelper[target]):
        device = value

    before = dict(vars(target))
    with pytest.raises(PatchError, match=reason):
        OnNpu.apply_patch()
    assert (get_patch_summary()[-1]["status"], dict(vars(target))) == ("failed", before)


def test_an_abstract_method_is_implemented():
    class Backend(abc.ABC):
        @abc.abstractmethod
        def device(self): ...

    class Heir(Backend):
        pass

    class OnNpu(NPUPatchHelper[Backend]):
        def device(self):
            return "npu"

    OnNpu.apply_patch()
    assert Heir().device() == "npu"
    OnNpu.undo_patch()
    assert inspect.isabstract(Heir)


@pytest.mark.parametrize(
    "registry", [UserDict(), os.environ, ChainMap({}, {"FIRST": "0", "LAST": "0"})], ids=type
)
def test_any_mutable_mapping_is_patched_and_keeps_what_others_set(registry, monkeypatch):
    monkeypatch.setitem(registry, "OLD", "plain")
    before = dict(registry)

    class Register(NPUVariablePatcher):
        D({"OLD": "fused", "NEW": "fused"}) >> registry

    Register.apply_patch()
    assert (registry["OLD"], registry["NEW"]) == ("fused", "fused")
    monkeypatch.setitem(registry, "OTHER", "theirs")
    Register.undo_patch()
    assert dict(registry) == before | {"OTHER": "theirs"}


def test_a_registry_that_ignores_a_key_is_rejected():
    class Lazy(UserDict):
        def __setitem__(self, key, value):
            pass

    class Register(NPUVariablePatcher):
        D({"npu": 1}) >> Lazy()

    with pytest.raises(PatchError, match="ignores a change of 'npu'"):
        Register.apply_patch()


@pytest.mark.parametrize("counting", [False, True])
def test_coroutines_and_generators_keep_their_kind(counting):
    closed = []

    class Server:
        async def answer(self):
            return 1

        def batches(self):
            return (yield 1)

        async def stream(self):
            yield 1

    class OnNpu(NPUPatchHelper[Server]):
        @wrapper
        async def answer(plain, self):
            return 2 * await plain(self)

        @wrapper
        def batches(plain, self):
            yield 2 * (yield from plain(self))

        @wrapper
        async def stream(plain, self):
            try:
                yield 2 * (yield 0)
            except KeyError:
                yield "caught"
            finally:
                closed.append(True)

    async def use(server):
        stream = server.stream()
        found = [await server.answer(), await anext(stream), await stream.asend(4)]
        found.append(await stream.athrow(KeyError()))
        await stream.aclose()
        return [*found, *closed]

    track_calls(counting)
    OnNpu.apply_patch()
    assert inspect.iscoroutinefunction(Server.answer)
    assert inspect.isgeneratorfunction(Server.batches)
    assert inspect.isasyncgenfunction(Server.stream)
    assert asyncio.run(use(Server())) == [2, 0, 8, "caught", True]
    batches = Server().batches()
    assert (next(batches), batches.send(3)) == (1, 6)
