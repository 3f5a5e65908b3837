"""Keeps out of `git status` the added files that are no part of an applied port's change."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from npuport.fs import git
from npuport.fs.changes import Changes


def exclude_from_git(root: Path, paths: Iterable[str]) -> None:
    """Makes `paths` this project's block of the repository's info/exclude, if it is in one."""
    answers = git.ask(root, "rev-parse", "--git-path", "info/exclude", "--show-prefix").split(b"\n")
    if len(answers) != 3:
        return
    file, prefix = (root / os.fsdecode(answers[0])).absolute(), answers[1]
    if file.is_symlink() or not os.access(file.parent.parent, os.W_OK):
        return

    start, end = b"# npuport: not to commit, in /%b\n" % prefix, b"# npuport: end\n"
    old = file.read_bytes() if file.is_file() else b""
    new = re.sub(re.escape(start) + rb"(?:/.*\n)*" + end, b"", old)
    patterns = [re.sub(rb"[\\*?[ ]", rb"\\\g<0>", prefix + os.fsencode(p)) for p in sorted(paths)]
    if patterns:
        new += b"\n" * (new[-1:] not in b"\n") + start
        new += b"".join(b"/%b\n" % pattern for pattern in patterns) + end
    if new != old:
        changes = Changes()
        changes.write(file.parent.resolve() / file.name, new)
        changes.commit()
