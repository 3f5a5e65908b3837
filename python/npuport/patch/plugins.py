"""Activates installed plugins when their library is imported.

A plugin declares `LIBRARY = "module:function"` among its entry points, and installs a .pth file
(templates/hook.pth.j2). That file imports nothing. It adds a finder, which calls
`find_spec_v1` if Python ever looks for the library.
"""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.metadata import EntryPoint, entry_points

from npuport.language import tr
from npuport.patch import aliases, imports, summary
from npuport.patch.errors import PatchError

ENTRY_POINTS = "npuport.plugins"

hooked: set[str] = set()
"""The libraries that a plugin's .pth file has reported."""

_plugins: dict[tuple[str, str], "Plugin"] = {}


class Plugin:
    """One entry point: a library, and the function that patches it."""

    def __init__(self, point: EntryPoint) -> None:
        self.point = point
        self.library = point.name
        self.name = point.dist.name if point.dist else point.module
        self.version = point.dist.version if point.dist else ""
        self.started = False
        self.error = ""
        self.owners: list[object] = []
        """The keys of its entries in the summary."""

    def activate(self) -> None:
        """Call the plugin's function, once, as soon as the library has been imported."""
        if self.started:
            return
        # The function imports the plugin's modules and the gate imports torch_npu. If one of those
        # is what imported the library, it has to finish first.
        needed = {self.library, self.point.module.partition(".")[0], "torch", "torch_npu"}
        loaded = [name for name in list(sys.modules) if name.partition(".")[0] in needed]
        running = list(filter(imports.is_running, loaded))
        if running or self.library not in sys.modules:
            imports.after_import([self.library, *running], self.activate)
            return
        imports.cancel(self.activate)
        self.started = True
        before = set(summary.entries)
        try:
            self.point.load()()
        except Exception as error:
            self.error = f"{type(error).__name__}: {error}"
            raise PatchError(
                tr(
                    "the plugin {name} failed to patch {library} ({error}). Set "
                    "NPUPORT_PLUGINS=off to run without plugins.",
                    name=self.name,
                    library=self.library,
                    error=self.error,
                )
            ) from error
        finally:
            self.owners = [owner for owner in summary.entries if owner not in before]
        summary.print_news(first=True)


def installed() -> list[Plugin]:
    for point in entry_points(group=ENTRY_POINTS):
        _plugins.setdefault((point.name, point.value), Plugin(point))
    return sorted(_plugins.values(), key=lambda plugin: (plugin.name, plugin.library))


def find_spec_v1(
    library: str, path: Sequence[str] | None = None, target: object = None
) -> ModuleSpec | None:
    """What a plugin's .pth file calls. Installed plugins depend on this name and signature."""
    if library not in hooked:
        hooked.add(library)
        if os.environ.get("NPUPORT_PLUGINS") != "off":
            # These come first, since the library's own __init__ may import them.
            for source, alias in aliases.declared_aliases():
                aliases.offer(source, alias)
            for plugin in installed():
                if plugin.library == library:
                    plugin.activate()
    return imports.Watcher.find_spec(library, path)
