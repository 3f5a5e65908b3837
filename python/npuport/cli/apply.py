"""`npuport apply`: replace each original with its .npu twin."""

import argparse

from npuport.review.apply import apply
from npuport.review.markdown import visible
from npuport.review.source import project_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="a project that has been reviewed")


def run(args: argparse.Namespace) -> int:
    replaced = apply(project_folder(args.folder))
    for name in replaced:
        print(f"  {visible(name)}")
    if replaced:
        print(f"Replaced {len(replaced)} original{'s' * (len(replaced) > 1)}.")
    else:
        print("Nothing to apply: no twin is waiting.")
    return 0
