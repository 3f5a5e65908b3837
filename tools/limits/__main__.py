"""python -m tools.limits OPS_MATH OPS_NN OPS_CV OPS_TRANSFORMER"""

import argparse
from operator import itemgetter
from pathlib import Path

from ..checkouts import REPOSITORY, revision, write_table
from .table import Absence, Attention, Limit, Tables

ORIGIN = """\
docs/limits.md explains the columns. Written by `python -m tools.limits` from these checkouts:"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.limits")
    parser.add_argument("checkouts", nargs="+", type=Path, help="CANN's operator repositories")
    parser.add_argument("--output", type=Path, default=REPOSITORY / "data/operators")
    args = parser.parse_args()

    called = set((REPOSITORY / "src/emulator/ops/names.txt").read_text().splitlines())
    tables = Tables()
    for checkout in args.checkouts:
        before = len(tables.limits)
        tables.read(checkout.resolve(), called)
        if len(tables.limits) == before:
            parser.error(f"{checkout} has no CLASS/OPERATOR/docs/aclnn*.md that states a new limit")

    origin = [ORIGIN, *map(revision, args.checkouts)]
    for name, title, columns, rows in (
        ("limits", "What each tensor argument may be.", Limit._fields, tables.limits),
        ("absent", "The chips that lack a fused operator.", Absence._fields, tables.absent),
        ("attention", "A fused attention's largest axes.", Attention._fields, tables.attention),
    ):
        ordered = sorted(rows, key=itemgetter(0))
        write_table(args.output / f"{name}.tsv", [title, *origin], columns, ordered)
        print(f"{name}.tsv: {len(rows)} rows for {len({row[0] for row in rows})} operators")


main()
