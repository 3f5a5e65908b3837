"""Makes a Triton that has just been imported interpret its kernels."""

import functools
import inspect
from typing import Any

import triton
import triton.language as tl
from triton.runtime import interpreter

from . import arithmetic, launching, libdevice, memory, reductions, shapes, shortcuts, syntax
from .host import Host
from .npu import Npu
from .patching import Function, replace, semantic


def _interpreted(builtin: Function) -> Function:
    @functools.wraps(builtin)
    def call(*args: Any, _semantic: object = None, **kwargs: Any) -> Any:
        return builtin(*args, _semantic=semantic, **kwargs)

    return call


def _as_method(kernel: Function) -> Function:
    return lambda *args, **kwargs: kernel(*args, **kwargs)


def _bind_language() -> None:
    """For good. The interpreter does so at each call, and misses what was imported by name."""
    for owner in (tl, tl.core, tl.math, tl.tensor, tl.core.tensor_descriptor_base):
        for name, member in inspect.getmembers(owner, tl.core.is_builtin):
            setattr(owner, name, _interpreted(member))
    mark = tl.core.builtin
    tl.core.builtin = tl.core.extern = lambda function: _interpreted(mark(function))

    scope = interpreter._LangPatchScope()
    interpreter._patch_lang_tensor(tl.tensor, scope)
    for language in (tl, tl.core):
        interpreter._patch_lang_core(language, scope)
        language.static_range = syntax.static_range
    del tl.tensor.__bool__  # Triton's own code asks it whether an argument was given.
    tl.tensor.T = property(lambda block: tl.trans(block))
    for name, member in inspect.getmembers(tl.tensor, lambda m: isinstance(m, triton.JITFunction)):
        setattr(tl.tensor, name, _as_method(member))


def _know_replacements() -> None:
    """Hashing a kernel raises for a plain function that it names, which ours are."""

    @replace(triton.runtime.jit.DependenciesFinder, "record_reference")
    def record(original: Function, self: Any, value: Any, *args: Any) -> None:
        is_ours = (getattr(value, "__module__", None) or "").startswith(("triton.", __package__))
        if not (inspect.isfunction(value) and is_ours):
            original(self, value, *args)


def install(settings: dict[str, Any]) -> None:
    _bind_language()
    for repairs in (arithmetic, shapes, reductions, memory, libdevice, shortcuts):
        repairs.install()
    _know_replacements()
    chip = settings["chip"]
    launching.install(Npu(chip, settings["compiler"]) if chip else Host())
