"""Makes a module importable under a second name, in another package."""

import importlib
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from npuport.language import tr
from npuport.patch import imports, summary
from npuport.patch.body import caller, location
from npuport.patch.errors import PatchError
from npuport.patch.summary import Change, Status

ENTRY_POINTS = "npuport.aliases"

_aliases: dict[str, "_Alias"] = {}


class _Alias:
    """One alias, and the loader that stands for it."""

    def __init__(self, source: str, target: str, symbols: list[str] | None = None) -> None:
        self.source = source
        self.target = target
        self.symbols = symbols
        self.hides = False
        self.location = location(caller())
        self.module: ModuleType | None = None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = importlib.import_module(self.source)
        if self.symbols is None:
            # An import yields what it finds here afterwards, so the source keeps its own spec.
            module = sys.modules[self.target] = source
        else:
            _forward(module, source, self.symbols)
        self.module = module
        if _aliases.get(self.target) is self:
            public = [name for name in vars(source) if not name.startswith("_")]
            self.record("applied", "", public if self.symbols is None else self.symbols)

    def record(self, status: Status, reason: str, names: Sequence[str] = ()) -> None:
        entry = summary.new_entry(self.target, f"alias:{self.source}", self.location)
        entry["status"], entry["reason"] = status, reason
        entry["changes"] = [Change(action="added", kind="module_attr", name=name) for name in names]
        summary.entries[self.target] = entry


def _forward(view: ModuleType, source: ModuleType, symbols: list[str]) -> None:
    """Make `view` show the current values of these names in `source`, and no others."""
    if missing := [name for name in symbols if not hasattr(source, name)]:
        raise ImportError(
            tr("{source} has no {missing}", source=source.__name__, missing=", ".join(missing))
        )

    def look_up(name: str) -> Any:
        if name not in symbols:
            raise AttributeError(f"module {view.__name__!r} has no attribute {name!r}")
        return getattr(source, name)

    vars(view).update(__getattr__=look_up, __dir__=symbols.copy, __all__=symbols)


class Finder:
    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        alias = _aliases.get(name)
        if alias is None:
            # Left to the usual finders, a submodule would be executed again under the new name.
            for outer in list(_aliases.values()):
                if outer.module and name.startswith(f"{outer.target}."):
                    source = outer.source + name.removeprefix(outer.target)
                    alias = _Alias(source, name) if imports.exists(source) else None
        elif imports.is_searching(cls, name):
            return None
        elif not alias.hides and (real := imports.find_elsewhere(cls, name, path)):
            return real
        return ModuleSpec(name, alias) if alias else None  # type: ignore[arg-type]


def offer(source: str, target: str) -> None:
    """Serve `source` if `target` is ever imported and does not exist. Imports nothing."""
    _aliases.setdefault(target, _Alias(source, target))
    if Finder not in sys.meta_path:
        sys.meta_path.insert(0, Finder)


def inject_module_alias(
    source_module_name: str,
    target_module_name: str,
    export_symbols: Iterable[str] | None = None,
    *,
    replace: bool = False,
) -> bool:
    """Make importing the target yield the source module itself, or just `export_symbols` of it.

    A real module of the target's name stays, unless `replace` is set and it is not imported yet.
    Returns whether the target can now be imported. A failure is logged, and leaves nothing behind.
    """
    source, target = source_module_name, target_module_name
    symbols = [export_symbols] if isinstance(export_symbols, str) else export_symbols
    alias = _Alias(source, target, None if symbols is None else list(symbols))
    alias.hides = replace
    if (earlier := _aliases.get(target)) and earlier.module:
        if (earlier.source, earlier.symbols) == (source, alias.symbols):
            return True
        summary.warn(
            tr(
                "cannot alias {source} ({location}) as {target}, which is already an alias of "
                "{other_source} ({other_location})",
                source=source,
                location=alias.location,
                target=target,
                other_source=earlier.source,
                other_location=earlier.location,
            )
        )
        return False
    _aliases[target] = alias
    offer(source, target)
    try:
        importlib.import_module(target)
        if replace and not alias.module:
            raise PatchError(tr("{target} has been imported already", target=target))
    except Exception as error:
        del _aliases[target]
        alias.record("failed", f"{type(error).__name__}: {error}")
        summary.warn(
            tr(
                "cannot alias {source} as {target}: {error}",
                source=source,
                target=target,
                error=error,
            )
        )
        return False
    if not alias.module:
        del _aliases[target]
        alias.record("skipped", tr("a real module has this name"))
        summary.warn(
            tr(
                "{target} is a real module, so it was not made an alias of {source}",
                target=target,
                source=source,
            )
        )
    return True


def inject_module_aliases_batch(module_pairs: Iterable[tuple[str, str]]) -> None:
    """Inject every (source, target) pair, or none of them and raise RuntimeError."""
    before = set(_aliases)
    for source, target in module_pairs:
        if not inject_module_alias(source, target):
            for added in reversed([name for name in _aliases if name not in before]):
                remove_module_alias(added)
            raise RuntimeError(
                tr(
                    "cannot alias {source} as {target}, so none of the batch was kept",
                    source=source,
                    target=target,
                )
            )


def remove_module_alias(target_module_name: str) -> None:
    """Take an alias back. Modules that have imported it keep what they got."""
    summary.entries.pop(target_module_name, None)
    alias = _aliases.pop(target_module_name, None)
    if alias and alias.module:
        for name in [name for name in sys.modules if f"{name}.".startswith(f"{alias.target}.")]:
            del sys.modules[name]
        parent, _, child = alias.target.rpartition(".")
        if getattr(sys.modules.get(parent), child, None) is alias.module:
            delattr(sys.modules[parent], child)


def declared_aliases() -> list[tuple[str, str]]:
    """The (source, target) pairs in the installed plugins' entry points."""
    from importlib.metadata import entry_points

    return [(point.value, point.name) for point in entry_points(group=ENTRY_POINTS)]


def bootstrap_default_aliases() -> None:
    """Inject the aliases that installed plugins declare, for the libraries that are installed."""
    inject_module_aliases_batch(
        (source, target)
        for source, target in declared_aliases()
        if "." not in target or imports.exists(target.partition(".")[0])
    )
