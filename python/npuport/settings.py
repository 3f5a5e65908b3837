"""A project's own defaults for a review: the table [tool.npuport] of its pyproject.toml."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from npuport.chips import find_chip
from npuport.errors import UsageError
from npuport.fs.project import MAX_FILE_BYTES, text_of
from npuport.fs.toml import load_toml
from npuport.language import LANGUAGES, tr, translatable

_ANY_CASE = "".join(f"[{letter}{letter.upper()}]" for letter in "pyproject.toml")


def _is_count(value: object) -> bool:
    return type(value) is int and value > 0


def _is_text(value: object) -> bool:
    return isinstance(value, str)


# There is no key for --run: reviewing someone else's project must not run its code.
_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "chip": (_is_text, translatable('a string, such as "a2"')),
    "lang": (lambda value: value in LANGUAGES, translatable('"en" or "zh"')),
    "exclude": (
        lambda value: type(value) is list and all(map(_is_text, value)),
        translatable("a list of strings"),
    ),
    "baseline": (_is_text, translatable("a path")),
    "fuse": (lambda value: isinstance(value, bool), translatable("true or false")),
    "steps": (_is_count, translatable("a whole number above 0")),
    "timeout": (_is_count, translatable("a whole number above 0")),
}


def load_settings(root: Path) -> dict[str, Any]:
    """The settings that are there, as the options of the same names would give them."""
    # In any letter case, as the scan takes it, and as Windows and macOS would.
    path = max(root.glob(_ANY_CASE), default=root / "pyproject.toml")
    # Any other fault of the file is the scan's to report, and stops nothing.
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return {}
    try:
        text = text_of(path.name, path.read_bytes())
    except ValueError:
        return {}
    if "npuport" not in text:
        return {}
    try:
        tools = load_toml(text).get("tool", {})
        return _checked(tools.get("npuport", {}) if isinstance(tools, dict) else {}, root)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None


def _checked(settings: object, root: Path) -> dict[str, Any]:
    if not isinstance(settings, dict):
        raise ValueError(tr("tool.npuport must be a table"))
    for key, value in settings.items():
        if key not in _KEYS:
            raise ValueError(
                tr(
                    "[tool.npuport] has no key {key!r}; it takes {keys}",
                    key=key,
                    keys=", ".join(_KEYS),
                )
            )
        is_valid, wanted = _KEYS[key]
        if not is_valid(value):
            raise ValueError(
                tr(
                    "[tool.npuport] {key} must be {wanted}, not {value!r}",
                    key=key,
                    wanted=tr(wanted),
                    value=value,
                )
            )
    if "chip" in settings:
        settings["chip"] = find_chip(settings["chip"])
    if "baseline" in settings:
        settings["baseline"] = (root / settings["baseline"]).resolve()
        if not settings["baseline"].is_relative_to(root):
            raise ValueError(tr("[tool.npuport] baseline must lie inside the project"))
    return settings
