"""The ready patches, which are turned on and off by name. See docs/patch.md."""

import functools
import os
import sys

from npuport.language import tr
from npuport.patch import conditions, imports
from npuport.patch.errors import PatchError
from npuport.patch.ready.base import ReadyPatch, tell
from npuport.patch.ready.fixes import TransferToNpu, run_time_fixes
from npuport.patch.ready.libraries import LIBRARIES
from npuport.patch.ready.models import MODEL_PATCHES

__all__ = ["disable", "enable", "patches", "select"]

_TORCH = ("torch", "torch_npu")
_waiting: list[ReadyPatch] = []
_disabled: set[str] = set()


@functools.cache
def patches() -> dict[str, ReadyPatch]:
    """By name, in the order in which they are applied. Each has its `reason`."""
    found = [TransferToNpu(), *run_time_fixes(), *MODEL_PATCHES, *LIBRARIES]
    return {patch.name: patch for patch in found}


def select(*lists: str) -> list[str]:
    """The patches that a list such as "all,-gelu" names, less those in NPUPORT_NO_PATCHES."""
    words = _words(*lists)
    wanted = _named([word for word in words if not word.startswith("-")])
    off = [word[1:] for word in words if word.startswith("-")]
    if not wanted:
        raise PatchError(tr("no patch is named; `all,-NAME` is all but one"))
    off += _words(os.environ.get("NPUPORT_NO_PATCHES", ""))
    unwanted = set(patches()) if "all" in off else _named(off) | _disabled
    return [name for name in patches() if name in wanted - unwanted]


def enable(*lists: str) -> None:
    """Turn patches on. They wait for the import of torch, and apply only where it has an NPU."""
    for name in select(*lists):
        if (patch := patches()[name]).status in (None, "skipped") and patch not in _waiting:
            patch.record("waiting", tr("until torch is imported"))
            patch.prepare()
            _waiting.append(patch)
    _apply_once_torch_is_loaded()


def disable(*lists: str) -> None:
    """Take patches back, and keep them off. Raises PatchError for one that cannot be taken back."""
    chosen = [patches()[name] for name in _named(_words(*lists))]
    if stuck := sorted(patch.name for patch in chosen if not patch.can_undo()):
        raise PatchError(
            tr(
                "it is too late to turn off {stuck}: disable it before it applies, or name it in "
                "NPUPORT_NO_PATCHES",
                stuck=", ".join(stuck),
            )
        )
    for patch in chosen:
        _disabled.add(patch.name)
        if patch in _waiting:
            _waiting.remove(patch)
        patch.undo()


def _words(*lists: str) -> list[str]:
    return ",".join(lists).replace(",", " ").split()


def _named(words: list[str]) -> set[str]:
    """A library's name may be spelt as for pip, or as for `import`."""
    known = {name.replace("_", "-"): name for name in patches()}
    names = set()
    for word in words:
        if word == "all":
            names |= {patch.name for patch in patches().values() if patch.is_in_all}
        elif name := known.get(word.replace("_", "-")):
            names.add(name)
        else:
            raise PatchError(
                tr(
                    "there is no patch '{word}'; there are: all, {patches}",
                    word=word,
                    patches=", ".join(patches()),
                )
            )
    return names


def _apply_once_torch_is_loaded() -> None:
    if "torch" not in sys.modules or any(map(imports.is_running, _TORCH)):
        imports.after_import(_TORCH, _apply_once_torch_is_loaded)
        return
    imports.cancel(_apply_once_torch_is_loaded)
    due, _waiting[:] = list(_waiting), []
    no_npu = conditions.default_gate() if due else None
    outcomes: dict[str, list[str]] = {}
    for patch in due:
        if why_not := no_npu or patch.why_not():
            patch.record("skipped", why_not)
        else:
            _apply(patch)
        outcomes.setdefault(f"Skipped ({why_not})" if why_not else "On", []).append(patch.name)
    for outcome, names in outcomes.items():
        tell(f"{outcome}: {', '.join(names)}")


def _apply(patch: ReadyPatch) -> None:
    try:
        patch.apply()
    except Exception as error:
        patch.record("failed", f"{type(error).__name__}: {error}")
        raise PatchError(
            tr(
                "the patch {name} failed ({kind}: {error}). Set NPUPORT_NO_PATCHES={name} to run "
                "without it.",
                name=patch.name,
                kind=type(error).__name__,
                error=error,
            )
        ) from error
