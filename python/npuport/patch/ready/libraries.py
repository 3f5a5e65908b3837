"""Offers a port's adapters under the names of the CUDA libraries that they replace."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from npuport.language import tr, translatable
from npuport.patch import conditions, imports
from npuport.patch.ready.base import ReadyPatch, load_adapters, tell
from npuport.patch.summary import Change


class Library(ReadyPatch):
    """Also the finder and the loader. It is asked last, so an installed library comes first."""

    def __init__(self, name: str, offers: str) -> None:
        reason = tr(
            "{name} needs CUDA. Where it is not installed, an adapter offers {offers}.",
            name=name,
            offers=tr(offers),
        )
        super().__init__(name, name, reason)

    def prepare(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.append(self)

    def why_not(self) -> str | None:
        if loaded := sys.modules.get(self.name):
            return None if self._made(loaded) else "installed"
        return "installed" if imports.find_elsewhere(self, self.name, None) else None

    def apply(self) -> None:
        if self.status != "applied":
            self.record("waiting", tr("until {name} is imported", name=self.name))

    def undo(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        super().undo()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != self.name or imports.is_searching(self, name):
            return None
        if name == self.name:
            # The gate cannot answer while torch is loading, and torch needs none of these.
            is_early = imports.is_running("torch") or imports.is_running("torch_npu")
            offered = not is_early and conditions.is_torch_npu_available()
        else:
            offered = self._made(sys.modules[self.name]) and name in self._modules()
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if offered else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        modules = self._modules()
        vars(module).update(modules[module.__name__])
        for path in modules:
            if path.rpartition(".")[0] == module.__name__:
                importlib.import_module(path)
        if module.__name__ == self.name:
            changes = [Change(action="added", kind="module", name=path) for path in modules]
            self.record("applied")["changes"] = changes
            tell(tr("{name} is npuport's adapter", name=self.name))

    def _made(self, module: ModuleType) -> bool:
        return getattr(module, "__loader__", None) is self

    def _modules(self) -> dict[str, dict[str, Any]]:
        offers: dict[str, dict[str, Any]] = load_adapters()._OFFERS
        importlib.import_module(f"npuport.runtime.adapters.{self.name}")
        return {path: offers[path] for path in offers if path.partition(".")[0] == self.name}


LIBRARIES = [
    Library("flash_attn", translatable("flash-attn 2's attention, rotary embedding and padding")),
    Library("flash_attn_interface", translatable("flash-attn 3's attention")),
    Library("xformers", translatable("its attention and masks")),
    Library("apex", translatable("its norms and optimisers")),
]
