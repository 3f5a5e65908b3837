"""Keeps a project that is installed in editable mode from running in place of its copy."""

import sys
from pathlib import Path

from .plan import Plan


class CopyFirst:
    """Points the import paths that lead into the project, as `pip install -e` makes, at the copy.

    It acts at each import, since `.pth` files may be read after the instrumentation starts.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._seen: list[str] = []

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if path is not None:
            return
        if sys.path != self._seen:
            sys.path[:] = self._seen = [self._moved(entry) for entry in sys.path]
        for finder in sys.meta_path:
            # setuptools keeps a table of packages beside its finder for editable installs.
            module = getattr(finder, "__module__", "")
            if module.startswith("__editable__"):
                places = getattr(sys.modules.get(module), "MAPPING", {})
                if name in places:
                    places[name] = self._moved(places[name])

    def _moved(self, entry: str) -> str:
        path = Path(entry)
        if (
            not path.is_relative_to(self._plan.source)
            or path.is_relative_to(self._plan.root)
            or path.is_relative_to(sys.base_prefix)
            or "site-packages" in path.parts
        ):
            return entry
        return str(self._plan.root / path.relative_to(self._plan.source))
