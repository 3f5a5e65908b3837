"""The user's language, and messages in it. A message's English is its key in messages_zh.toml.

The choice is kept in the environment, where the C++ modules and child processes find it too.
Programs that use a patch plugin import this at start, so it imports little.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Literal

Lang = Literal["en", "zh"]
LANGUAGES = ("en", "zh")

_VARIABLE = "NPUPORT_LANG"


def language() -> Lang:
    """What NPUPORT_LANG says, or else the locale, by its variables in gettext's order."""
    values = map(os.environ.get, (_VARIABLE, "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return "zh" if next(filter(None, values), "").lower().startswith("zh") else "en"


def set_language(lang: str) -> None:
    os.environ[_VARIABLE] = lang


@contextmanager
def using_language(lang: str | None) -> Iterator[None]:
    """`lang`, or the present language, until the block ends. That also undoes `set_language`."""
    before = os.environ.get(_VARIABLE)
    set_language(lang or language())
    try:
        yield
    finally:
        if before is None:
            del os.environ[_VARIABLE]
        else:
            set_language(before)


@cache
def chinese() -> dict[str, str]:
    import tomllib
    from pathlib import Path

    return tomllib.loads(Path(__file__).with_name("messages_zh.toml").read_text(encoding="utf-8"))


def tr(message: str, /, **fields: object) -> str:
    """A message in the user's language, with its fields filled in as `str.format` does.

    `{s}` is for an English plural, and is the one field that the Chinese leaves out.
    """
    if language() == "zh":
        message = chinese().get(message, message)
    return message.format(**fields) if fields else message


def translatable(message: str) -> str:
    """Marks a message in a constant, which `tr` is given once the language is known."""
    return message


def plural(count: int) -> str:
    return "" if count == 1 else "s"


def any_of(items: Iterable[str]) -> str:
    return tr(" or ").join(items)


def all_of(items: Iterable[str]) -> str:
    return tr(" and ").join(items)
