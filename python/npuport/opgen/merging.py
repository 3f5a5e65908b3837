"""Three-way merges of text, by `git merge-file`."""

import ast
import re
import subprocess
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from npuport.errors import UsageError
from npuport.language import tr

_MARKER_SIZE = 31  # Longer than the markers of a conflict that the text itself may hold.
_CONFLICT = re.compile(
    r"^<{N} .*?\n(?P<yours>.*?)^\|{N} .*?\n(?P<base>.*?)^={N}\r?\n(?P<new>.*?)^>{N} .*?\n".replace(
        "N", str(_MARKER_SIZE)
    ),
    re.MULTILINE | re.DOTALL,
)


class ConflictError(Exception):
    """Both sides changed the same lines. The message shows them."""


def merge(file: str, base: str, yours: str, new: str) -> str:
    """The changes from `base` to `yours` and to `new` together. `file` gives the language."""
    if yours in (base, new):
        return new
    if new == base:
        return yours

    def resolve(conflict: re.Match[str]) -> str:
        # Two tests or paragraphs may be added at one place. In a kernel, their order matters.
        if conflict["base"] or not file.endswith((".py", ".md")):
            sides = (textwrap.indent(conflict[side], "    ") for side in ("yours", "new"))
            raise ConflictError(tr("  yours:\n{}  from the spec:\n{}").format(*sides).rstrip())
        return conflict["new"] + conflict["yours"]

    merged = _CONFLICT.sub(resolve, _merge_file(base, yours, new))
    if file.endswith(".py"):
        twice = _redefined(merged) - _redefined(yours) - _redefined(new)
        if twice:
            raise ConflictError(tr("  both define {twice}", twice=", ".join(sorted(twice))))
    return merged


def _merge_file(base: str, yours: str, new: str) -> str:
    texts = {"yours": yours, "base": base, "new": new}
    with tempfile.TemporaryDirectory(prefix="npuport-") as folder:
        for name, text in texts.items():
            Path(folder, name).write_bytes(text.encode())
        command = ["git", "merge-file", "-p", "--diff3", f"--marker-size={_MARKER_SIZE}", *texts]
        try:
            result = subprocess.run(command, cwd=folder, capture_output=True)
        except FileNotFoundError:
            raise UsageError(tr("merging your edits needs git, which is not on PATH")) from None
    if not 0 <= result.returncode < 128:  # Up to 127, it counts the conflicts.
        raise UsageError(
            tr(
                "git merge-file failed: {stderr}",
                stderr=result.stderr.decode(errors="replace").strip(),
            )
        )
    return result.stdout.decode()


def _redefined(code: str) -> set[str]:
    """The functions that a later one of the same name hides."""
    try:
        tree = ast.parse(code)
    except SyntaxError as error:
        raise ConflictError(
            tr("  the result would not be valid Python: {msg}", msg=error.msg)
        ) from None
    names = Counter(
        (scope, node.name)
        for scope in (tree, *tree.body)
        if isinstance(scope, ast.Module | ast.ClassDef)
        for node in scope.body
        if isinstance(node, ast.FunctionDef)
    )
    return {name for (_, name), count in names.items() if count > 1}
