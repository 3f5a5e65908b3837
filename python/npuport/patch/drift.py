"""Fingerprints, which notice that the code a patch replaces has changed upstream."""

from collections.abc import Callable
from typing import Any, TypeVar

from npuport.language import tr
from npuport.patch.body import mark
from npuport.patch.errors import PatchError

_Member = TypeVar("_Member")
_FORMAT = "v1"


class Expected(tuple[str, ...]):
    """The fingerprints that a member was written against."""


def expects(*fingerprints: str) -> Callable[[_Member], _Member]:
    """Apply the patch only if what this member replaces has one of these fingerprints."""
    if not fingerprints or not all(isinstance(text, str) for text in fingerprints):
        raise TypeError(
            tr("@expects takes one or more fingerprints; `npuport patch list` shows them")
        )
    return lambda member: mark(member, Expected(fingerprints), "expects")


def fingerprint(thing: object) -> str:
    """A digest of a function's, property's or class's source, or of a plain value.

    Comments, docstrings and layout do not count.
    """
    import hashlib

    return f"{_FORMAT}-{hashlib.sha256(_text(thing).encode()).hexdigest()[:12]}"


def _text(thing: Any) -> str:
    import ast
    import functools
    import inspect

    if isinstance(thing, property):
        return "\n".join(_text(part) for part in (thing.fget, thing.fset, thing.fdel) if part)
    if isinstance(thing, functools.cached_property):
        return _text(thing.func)
    if thing is None or isinstance(thing, int | float | str | bytes):
        return repr(thing)
    try:
        source = inspect.getsource(thing)
        # Unlike dedenting, this leaves the lines inside a string alone.
        tree: Any = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    except (OSError, TypeError, SyntaxError):
        raise PatchError(
            tr("{thing!r} has no Python source to take a fingerprint of", thing=thing)
        ) from None
    return outline(tree.body[0].body if source[0].isspace() else tree.body)


def outline(node: Any) -> str:
    """Unlike `ast.dump` and `ast.unparse`, this gives the same text in each version of Python."""
    import ast

    if isinstance(node, list):
        return f"[{','.join(map(outline, node))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = {name: value for name, value in ast.iter_fields(node) if value not in (None, [])}
    documentable = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    if isinstance(node, documentable) and ast.get_docstring(node) is not None:
        fields["body"] = node.body[1:]
    elif isinstance(node, ast.JoinedStr):  # Python 3.12 pads some with empty strings.
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    parts = (f"{name}={outline(value)}" for name, value in sorted(fields.items()))
    return f"{type(node).__name__}({','.join(parts)})"
