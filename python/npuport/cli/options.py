"""Options that several commands share."""

import argparse

from npuport.chips import Chip, all_chips, find_chip


def chip_named(name: str) -> Chip:
    """An argparse type for chips."""
    try:
        return find_chip(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive(text: str) -> int:
    """An argparse type for counts."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def add_chip(parser: argparse.ArgumentParser) -> None:
    """Add `--chip`, whose value is a Chip."""
    chips = all_chips()
    parser.add_argument(
        "--chip",
        type=chip_named,
        default=chips[0],
        help=f"{', '.join(chip.name for chip in chips)} or a SoC name (default: {chips[0].name})",
    )
