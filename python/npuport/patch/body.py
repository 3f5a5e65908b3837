"""The body of a patch class, while it executes.

A bare `D(x) >> T` leaves nothing in a class, and a mark set on a function is lost under another
decorator. So both are written here instead, into the namespace of the body that is running.
"""

import sys
from types import FrameType
from typing import Any, TypeVar

from npuport.language import tr

_Value = TypeVar("_Value")
_CO_OPTIMIZED = 0x1  # Set on functions' code, and not on that of modules and class bodies.


def caller() -> FrameType:
    """The nearest frame outside this package."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def location(frame: FrameType) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Body(dict[str, Any]):
    """A class namespace that knows where each name was defined, and how it was decorated."""

    def __init__(self) -> None:
        super().__init__()
        self.location = location(caller())
        self.locations: dict[str, str] = {}
        self.marks: dict[str, list[object]] = {}
        self.events: list[object] = []
        """Every value assigned and every operation written, in order."""
        self.pending_marks: list[object] = []

    def __setitem__(self, name: str, value: Any) -> None:
        if self.marks.get(name) and not isinstance(value, property):
            raise TypeError(
                tr(
                    "{name} is already defined at {location}, and a class keeps only the last "
                    "definition. Put each variant in a patch class of its own.",
                    name=name,
                    location=self.locations[name],
                )
            )
        self.locations[name] = location(caller())
        self.marks.setdefault(name, []).extend(self.pending_marks)
        self.pending_marks.clear()
        self.events.append(value)
        super().__setitem__(name, value)


def running_body() -> Body | None:
    """The patch class body that is executing, directly or through functions that it called."""
    frame = caller()
    while frame.f_back and frame.f_code.co_flags & _CO_OPTIMIZED:
        frame = frame.f_back
    return frame.f_locals if isinstance(frame.f_locals, Body) else None


def mark(value: _Value, note: object, decorator: str) -> _Value:
    """Attach `note` to the name that the running body is about to define."""
    body = running_body()
    if body is None:
        raise TypeError(
            tr(
                "@{decorator} belongs in the body of a patch class; {value!r} is in none",
                decorator=decorator,
                value=value,
            )
        )
    body.pending_marks.append(note)
    return value


class PatchMeta(type):
    """Runs a patch class's body in a `Body`, which `__init_subclass__` then finds on the class."""

    _patch: Any
    """Its `lifecycle.Patch`."""

    @classmethod
    def __prepare__(cls, name: str, bases: tuple[type, ...], /, **options: Any) -> Body:
        return Body()

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any
    ) -> "PatchMeta":
        if not isinstance(body, Body):  # Made by a call of type(), not by a class statement.
            members, body = body, Body()
            for key, value in members.items():
                body[key] = value
        return super().__new__(cls, name, bases, {**body, "_body": body}, **options)
