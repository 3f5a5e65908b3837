"""What a project's files, as they will be once it is ported, take from the runtime modules."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from npuport.fs.project import MAX_NOTEBOOK_BYTES, language_at

_PYTHON = ("Python", "Notebook")
_CODE = (*_PYTHON, "Shell", "TOML", "INI", "YAML")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_NAME = r"npu_compat(?<!\wnpu_compat)"  # With the word first, a search is as quick as for text.
_MEMBER = re.compile(_NAME + r"\s*\.\s*(?!py\b)(\w+)")
_IMPORTED = re.compile(_NAME + r"\s+import\s*(\([^)]*\)|(?:\\\r?\n|[^\n;#])*)")
_RENAMED = re.compile(_NAME + r"\s+(?:as\b|import\s*\*)")
_ALONE = re.compile(_NAME + r"[\"']?\s*[,)\n#]")
_TAKER = re.compile(r"[(=]\s*[\"']?\Z")


class Uses:
    """A search of the text: too much only makes the runtime longer, and too little breaks it."""

    def __init__(self, root: Path, names: Iterable[str], ported: Mapping[str, bytes]) -> None:
        self._texts: dict[str, str] = {}
        self._python: set[str] = set()
        for name in names:
            with suppress(OSError):  # The scan lists a file that cannot be read.
                if (language := language_at(root, name)) in _CODE or name.endswith(".pyi"):
                    content = ported.get(name) or _read(root / name)
                    self._texts[name] = content.decode(errors="replace")
                if language in _PYTHON:
                    self._python.add(name)

    def mentions(self, pattern: str, holding: str = "") -> bool:
        """`holding` is a text that every match has, which spares most files the search."""
        search = re.compile(pattern).search
        return any(search(text) for text in self._texts.values() if holding in text)

    def compat_names(self) -> set[str] | None:
        """The names taken from npu_compat; None if the module is passed on or renamed."""
        names: set[str] = set()
        for name, text in self._texts.items():
            if "npu_compat" not in text:
                continue
            if name in self._python and _is_taken_whole(text):
                return None
            names.update(_MEMBER.findall(text))
            for listed in _IMPORTED.findall(text):
                names.update(re.findall(r"(\w+)(?:\s+as\s+\w+)?", re.sub("#.*", "", listed)))
        return names

    def needs_at_root(self, module: str) -> bool:
        """Whether anything imports this module by its bare name, or a build file lists it."""
        bare = re.compile(rf"\b(?:import|from)\s+(?:[\w.]+\s*,\s*)*{module}\b")
        return any(
            PurePosixPath(name).name in _BUILD_FILES
            or bare.search(re.sub(r"\bfrom\s+\S+\s+import\b", lambda m: m[0][:-6], text))
            for name, text in self._texts.items()
            if module in text
        )


def _is_taken_whole(text: str) -> bool:
    starts = (found.start() for found in _ALONE.finditer(text))
    return bool(_RENAMED.search(text)) or any(
        _TAKER.search(text, max(start - 200, 0), start) for start in starts
    )


def _read(path: Path) -> bytes:
    is_code = path.is_file() and path.stat().st_size <= MAX_NOTEBOOK_BYTES
    return path.read_bytes() if is_code else b""
