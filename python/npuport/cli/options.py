"""Options that several commands share."""

import argparse
import re

from npuport.chips import Chip, all_chips, find_chip
from npuport.language import tr


def chip_named(name: str) -> Chip:
    """An argparse type for chips."""
    try:
        return find_chip(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive(text: str) -> int:
    """An argparse type for counts."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(tr("'{text}' is not a whole number above 0", text=text))
    return int(text)


def size(text: str) -> int:
    """An argparse type for bytes: 512M, 1.5GB, 32GiB. Every unit is a power of 1024."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?", text.strip().upper())
    count = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if not 1 << 20 <= count <= 1 << 42:
        raise argparse.ArgumentTypeError(
            tr("'{text}' is not a size from 1M to 4T, such as 32G", text=text)
        )
    return count


def add_chip(parser: argparse.ArgumentParser) -> None:
    """Add `--chip`, whose value is a Chip."""
    chips = all_chips()
    parser.add_argument(
        "--chip",
        type=chip_named,
        default=chips[0],
        help=tr(
            "{chips} or a SoC name (default: {name})",
            chips=", ".join(chip.name for chip in chips),
            name=chips[0].name,
        ),
    )


def add_machine(parser: argparse.ArgumentParser) -> None:
    """Add `--chip`, `--devices` and `--memory`, which describe the machine to emulate."""
    from npuport.emulator import Options  # A scan does not wait for it.

    add_chip(parser)
    parser.add_argument(
        "--devices",
        type=positive,
        default=Options.devices,
        metavar="N",
        help=tr("how many devices there are (default: %(default)s)"),
    )
    parser.add_argument(
        "--memory", type=size, metavar="SIZE", help=tr("each device's memory, such as 512M or 32G")
    )


def add_compile_kernels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compile-kernels",
        action="store_true",
        help=tr(
            "have Huawei's compiler check each Triton launch; the first use fetches it (0.8 GB)"
        ),
    )
