"""`npuport apply`: replace each original with its ported file, or bring the originals back."""

import argparse
from collections.abc import Sequence

from npuport.fs.project import KEPT_FOLDER
from npuport.language import plural, tr
from npuport.port.apply import apply
from npuport.port.undo import undo
from npuport.report.escaping import visible
from npuport.review.source import project_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help=tr("a project that has been reviewed"))
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--force",
        action="store_true",
        help=tr("apply a port that is broken or failed verification"),
    )
    add(
        "--undo",
        action="store_true",
        help=tr("bring the originals back; later edits go to FILE.npu"),
    )


def run(args: argparse.Namespace) -> int:
    root = project_folder(args.folder)
    if args.undo:
        if restored := undo(root):
            _list(restored)
            print(tr("Restored {count} original{s}.", count=len(restored), s=plural(len(restored))))
            print(tr("What stood in each one's place, with any later edits, is now FILE.npu."))
        else:
            print(tr("Nothing to undo: no original is replaced."))
        return 0

    applied = apply(root, force=args.force)
    if applied.resumed:
        print(tr("Finished the changes of a command that was killed."))
    if applied.replaced:
        _list(applied.replaced)
        count = len(applied.replaced)
        print(tr("Replaced {count} original{s}.", count=count, s=plural(count)))
        if applied.copied:
            print(
                tr(
                    "Kept {count} that git does not hold in {folder}/.",
                    count=len(applied.copied),
                    folder=KEPT_FOLDER,
                )
            )
        print(tr("`npuport apply --undo` brings the originals back."))
    elif not applied.resumed:
        print(tr("Nothing to apply: no ported file is waiting."))
    return 0


def _list(names: Sequence[str]) -> None:
    for name in names:
        print(f"  {visible(name)}")
