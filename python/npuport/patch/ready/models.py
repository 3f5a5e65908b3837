"""Moves the parts that transformers' models share to fused operators, as each model is imported."""

import functools
import re
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from npuport.language import tr, translatable
from npuport.patch import imports
from npuport.patch.ready.base import ReadyPatch, load_adapters, tell
from npuport.patch.slots import Layer, Slot, slot_for
from npuport.patch.summary import Change

if TYPE_CHECKING:
    from npuport.patch.ready.forms import Function

# The second is where the code goes that comes with a checkpoint.
_MODELS = r"(transformers\.models|transformers_modules)\..*\bmodeling_\w+"


class ModelPatch(ReadyPatch):
    """Also a finder, which only learns of the modules that are being imported."""

    def __init__(self, name: str, modules: str, functions: str, reason: str) -> None:
        super().__init__(name, "transformers", reason)
        self._modules, self._functions = modules, functions
        self._pending: set[str] = set()
        self._layers: dict[Layer, tuple[Slot, Function]] = {}

    def apply(self) -> None:
        self.record("waiting", tr("until a model that has such a part is imported"))
        sys.meta_path.insert(0, self)
        self._pending |= {name for name in list(sys.modules) if re.fullmatch(self._modules, name)}
        self._patch_pending()

    def can_undo(self) -> bool:
        return True

    def undo(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        imports.cancel(self._patch_pending)
        for layer, (slot, function) in self._layers.items():
            wrapper = vars(function.owner).get(function.name)
            slot.set_layers([other for other in slot.layers if other is not layer])
            if isinstance(function.owner, ModuleType):
                _replace_in_models(wrapper, vars(function.owner)[function.name])
        self._layers.clear()
        super().undo()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not re.fullmatch(self._modules, name):
            return None
        self._pending.add(name)
        imports.after_import(self._pending, self._patch_pending)
        return imports.Watcher.find_spec(name, path)

    def _patch_pending(self) -> None:
        loaded = {name for name in self._pending if sys.modules.get(name)}
        ready = {name for name in loaded if not imports.is_running(name)}
        self._pending -= ready
        imports.after_import(self._pending, self._patch_pending)
        for name in sorted(ready):
            self._patch(sys.modules[name])

    def _patch(self, module: ModuleType) -> None:
        load_adapters()
        from npuport.patch.ready.forms import functions_in
        from npuport.patch.ready.fused import FORMS

        fused, left = [], {}
        for function in functions_in(module, self._functions):
            slot = slot_for(function.owner, function.name)
            signature = f"{function.name}({', '.join(function.parameters)})"
            form = FORMS.get(function.digest) or FORMS.get(signature)
            if form is None:
                left[function.label] = tr(
                    "its code ({digest}) has no fused form", digest=function.digest
                )
            elif _is_replaced(slot, module):
                left[function.label] = tr("other code has replaced it")
            else:
                call = functools.partial(self._call, function, form)
                layer = Layer(self.name, function.name, call, __name__, wraps=True)
                slot.set_layers([layer, *slot.layers])  # Innermost, so other wrappers still run.
                self._layers[layer] = slot, function
                fused.append(function.label)
        if fused or left:
            entry = (
                self.record("applied")
                if self._layers
                else self.record("waiting", tr("for a match"))
            )
            entry["changes"] += [Change(action="wrapped", kind="callable", name=n) for n in fused]
            entry["skipped"] |= left
            lists = {"fuses": fused, "leaves": list(left)}
            parts = [f"{verb} {', '.join(labels)}" for verb, labels in lists.items() if labels]
            tell(f"{self.name} {', and '.join(parts)}")

    def _call(
        self,
        function: "Function",
        form: Callable[..., Any],
        plain: Callable[..., Any],
        /,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """The fused form's result. Where that is None, the function's own code runs."""
        named = function.defaults | dict(zip(function.parameters, args, strict=False)) | kwargs
        # A subclass may have its own version of a method that the function calls.
        is_heir = isinstance(function.owner, type) and type(named.get("self")) is not function.owner
        # Code that took the function while it was patched may keep it after `undo`.
        result = form(**named) if self._layers and not is_heir else None
        return plain(*args, **kwargs) if result is None else result


def _replace_in_models(wrapper: Any, function: Any) -> None:
    """transformers copies a default function into each class that lacks one of its own."""
    modules = [each for name, each in list(sys.modules.items()) if re.fullmatch(_MODELS, name)]
    for module in filter(None, modules):
        for kind in [each for each in vars(module).values() if isinstance(each, type)]:
            for name in [name for name, value in vars(kind).items() if value is wrapper]:
                setattr(kind, name, function)


def _is_replaced(slot: Slot, module: ModuleType) -> bool:
    """Whether the function is no longer the one in the module's source."""
    if any(not layer.wraps for layer in slot.layers):
        return True
    if getattr(slot.target, "__module__", module.__name__) != module.__name__:
        return True
    code = getattr(slot.original(), "__code__", None)  # A hub kernel's holder has none.
    return code is not None and code.co_filename != module.__file__


MODEL_PATCHES = [
    ModelPatch(
        "rms-norm",
        _MODELS,
        r"(\w*RMSNorm|\w*T5LayerNorm)\.forward",
        translatable(
            "transformers computes an RMS norm by six operators or more. npu_rms_norm is one."
        ),
    ),
    ModelPatch(
        "rotary",
        _MODELS,
        r"module\.apply_rotary_pos_emb\w*",
        translatable(
            "transformers turns a query or a key by five operators. npu_rotary_mul is one."
        ),
    ),
    ModelPatch(
        "experts",
        r"transformers\.integrations\.moe",
        r"module\.(_grouped_mm|_default_apply_gate)",
        translatable(
            "torch_npu has no kernel for torch._grouped_mm, which waits for the device and "
            "multiplies expert by expert. npu_grouped_matmul is one launch, and npu_swiglu "
            "another."
        ),
    ),
]
