"""Colours and columns. Rich is slow to import, so a review's log does without it."""

import re
from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from npuport.report.escaping import no_ci_command


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads nothing in a project's text as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def labelled(label: str, text: str) -> str:
    """A line whose text starts in the same column as its neighbours', in either language."""
    return f"{label}{' ' * (10 - cell_len(label))} {text}"


def wrapped(text: str, width: int) -> list[str]:
    """Lines of at most `width` columns. Chinese breaks anywhere but before its punctuation."""
    lines = [""]
    for word in re.findall(r"(?:[!-~]+|\S)[，。；：、）？]* ?", " ".join(text.split())):
        if lines[-1] and cell_len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def print_trimmed(console: Console, content: RenderableType) -> None:
    """Rich pads a grid's cells and its wrapped lines, which leaves trailing blanks in a log."""
    with console.capture() as capture:
        console.print(content)
    lines = (no_ci_command(line.rstrip()) for line in capture.get().splitlines())
    console.file.write("".join(f"{line}\n" for line in lines))


def print_headline(console: Console, status: str, colour: str, sentence: str) -> None:
    headline = Text.assemble((status, f"bold {colour}"), "  ", sentence)
    console.print("", headline, "", sep="\n", soft_wrap=True)


def print_rows(console: Console, rows: Iterable[tuple[str, str]]) -> None:
    """Labels, and beside them values that wrap at the terminal's width."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in rows:
        grid.add_row(label, Text(value))
    print_trimmed(console, Padding(grid, (0, 0, 0, 2), expand=False))
