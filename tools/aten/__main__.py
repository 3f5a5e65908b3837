"""npuport run python -m tools.aten OP_PLUGIN"""

import argparse
from collections import Counter
from pathlib import Path

import torch
from packaging.version import Version

from ..checkouts import REPOSITORY, revision, write_table
from .routes import DECLARATIONS, Route, all_routes

HEADER = """\
What torch_npu does for each ATen operator. docs/limits.md explains the columns.
Written by `python -m tools.aten` for torch {}.{} from the torch_npu wheel and this checkout:"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.aten")
    parser.add_argument("op_plugin", type=Path, help="a checkout of Ascend/op-plugin")
    parser.add_argument("--output", type=Path, default=REPOSITORY / "data/operators/aten.tsv")
    args = parser.parse_args()
    if not (args.op_plugin / DECLARATIONS).is_file():
        parser.error(f"{args.op_plugin} has no {DECLARATIONS}")
    if not hasattr(torch, "npu"):
        parser.error("torch_npu is not loaded: start this under `npuport run`")

    installed = Version(torch.__version__)
    release = (installed.major, installed.minor)
    routes = list(all_routes(args.op_plugin, release))
    comments = [HEADER.format(*release), revision(args.op_plugin)]
    write_table(args.output, comments, Route._fields, routes)
    counts = Counter(route for _, route in {route[:2] for route in routes})
    print(", ".join(f"{route}: {count} operators" for route, count in sorted(counts.items())))


main()
