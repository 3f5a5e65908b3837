"""Finds the one layout that a port keeps from installing: single modules, built by setuptools.

A package carries its own npu_compat.py. A single module's lies beside it, where `py_modules` does
not list it, and where automatic discovery refuses to choose among several modules.
"""

import re
from contextlib import suppress

from npuport.fs.project import text_of
from npuport.port.plan import Port

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_MODULE_LIST = re.compile(r"\bpy[_-]modules\b")
_NO_DISCOVERY = re.compile(
    r"""\b(packages|ext[_-]modules|package[_-]dir)\b|build-backend\s*=\s*["'](?!setuptools)"""
)
_BUILDS = re.compile(r"^\[project\]|\bsetup\(", re.MULTILINE)


def unlisted_modules(port: Port) -> tuple[str, int] | None:
    """The build file and the line where the added modules must be listed, if they must."""
    ported = port.files()
    texts = {}
    for name in _BUILD_FILES:
        with suppress(OSError, ValueError):  # The scan names a file that cannot be read.
            texts[name] = text_of(name, ported.get(name) or (port.root / name).read_bytes())
    everything = "\n".join(texts.values())
    modules = {
        path.stem for path in port.root.glob("*.py") if path.name not in port.manifest.generated
    }
    modules -= {"setup", "conftest"}

    if _MODULE_LIST.search(everything):
        words = set(re.findall(r"\w+", everything))
        needy = any(
            f"{name}.py" in (*port.ported_files, *port.manifest.applied) for name in modules & words
        )
        return _first(_MODULE_LIST, texts) if needy and "npu_compat" not in words else None
    packages = [path for path in port.root.glob("*/__init__.py") if path.parent.name != "tests"]
    if packages or (port.root / "src").is_dir() or _NO_DISCOVERY.search(everything):
        return None
    return _first(_BUILDS, texts) if len(modules) == 1 else None


def _first(pattern: re.Pattern[str], texts: dict[str, str]) -> tuple[str, int] | None:
    for name, text in texts.items():
        if match := pattern.search(text):
            return name, text.count("\n", 0, match.start()) + 1
    return None
