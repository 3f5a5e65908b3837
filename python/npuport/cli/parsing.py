"""An argument parser that takes `--lang`, and gives its help and its errors in that language."""

import argparse
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from npuport.language import LANGUAGES, language, tr, translatable, using_language

# argparse's own texts, which it passes through gettext. Python ships no Chinese for them.
_OF_ARGPARSE = (
    translatable("usage: "),
    translatable("positional arguments"),
    translatable("options"),
    translatable("show this help message and exit"),
    translatable("%(prog)s: error: %(message)s\n"),
    translatable("argument %(argument_name)s: %(message)s"),
    translatable("the following arguments are required: %s"),
    translatable("unrecognized arguments: %s"),
    translatable("expected one argument"),
    translatable("expected at least one argument"),
    translatable("not allowed with argument %s"),
    translatable("ambiguous option: %(option)s could match %(matches)s"),
    translatable("invalid choice: %(value)r (choose from %(choices)s)"),
    translatable("invalid %(type)s value: %(value)r"),
)


class _Formatter(argparse.HelpFormatter):
    def _split_lines(self, text: str, width: int) -> list[str]:
        if text.isascii():
            return super()._split_lines(text, width)
        from npuport.report.console import wrapped

        return wrapped(text, width)

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        return "\n".join(indent + line for line in self._split_lines(text, width - len(indent)))


class Parser(argparse.ArgumentParser):
    """Its subparsers are of this class too, so `--lang` may follow any command or action."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=_Formatter, **settings)
        self.add_argument(
            "--lang",
            choices=LANGUAGES,
            default=argparse.SUPPRESS,
            help=tr("the language of messages and reports (default: NPUPORT_LANG, or the locale)"),
        )


@contextmanager
def parsing(words: Sequence[str]) -> Iterator[None]:
    """While a parser is built and used. Help is made before `--lang` is parsed, so this looks."""
    asked = re.search(r"(?:^| )--lang[ =](en|zh)\b", " ".join(words))
    gettext = vars(argparse)["_"]
    with using_language(asked[1] if asked else None):
        if language() != "en":
            vars(argparse)["_"] = lambda text: tr(text) if text in _OF_ARGPARSE else text
        try:
            yield
        finally:
            vars(argparse)["_"] = gettext
