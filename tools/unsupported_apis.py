"""Writes data/scan/unsupported.tsv from torch_npu's table of PyTorch's APIs.

Usage: python -m tools.unsupported_apis CHECKOUT, where CHECKOUT is one of Ascend/pytorch.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from npuport import chips as knowledge
from tools.checkouts import REPOSITORY, revision, write_table

PAGES = "docs/zh/api/native_api/pytorch_2-13-0"


def rejected_on(page: str) -> Iterator[tuple[str, list[str]]]:
    """Each API that the page rejects, with the chips. Its link spells the whole dotted name."""
    products = {row["name"]: row["short_product"] for row in knowledge.rows("chips")}
    for section in re.split(r"^ *#{3,} |^> *<font", page, flags=re.MULTILINE)[1:]:
        link = re.search(r"\[(.+?)\]\(https://\S*?pytorch\.org/[^)#]*(?:#([^)]*))?\)", section)
        names = (
            [name for name in reversed(link.groups()) if name and name.startswith("torch.")]
            if link
            else []
        )
        chips = [
            chip
            for chip, product in products.items()
            if re.search(f"{re.escape(product)}[^|]*\\| *✘", section)
        ]
        # Most of the 950's column is a no that means not tried yet.
        if names and chips not in ([], ["950"]):
            yield names[0], chips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    checkout = parser.parse_args().checkout
    pages = sorted((checkout / PAGES).glob("*.md"))
    if not pages:
        parser.error(f"{checkout} has no {PAGES}")
    rows = {
        name: (name, " ".join(chips), f"Ascend/pytorch {page.name}")
        for page in pages
        for name, chips in rejected_on(page.read_text("utf-8"))
    }
    comments = [
        f"The APIs that torch_npu's documentation (CC BY 4.0, {PAGES}) marks as unsupported.",
        f"Written by `python -m tools.unsupported_apis` from {revision(checkout)}.",
    ]
    table = REPOSITORY / "data/scan/unsupported.tsv"
    write_table(table, comments, ("name", "chips", "source"), sorted(rows.values()))


if __name__ == "__main__":
    main()
