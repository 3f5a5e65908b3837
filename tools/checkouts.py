"""What the tools that derive a table from other projects' checkouts share."""

import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]


def revision(checkout: Path) -> str:
    """The folder's name, with its commit and that commit's date if it is a git checkout."""
    command = ["git", "-C", str(checkout), "log", "-1", "--format=%h %cs", "--abbrev=9"]
    commit = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return f"{checkout.resolve().name} {commit}".strip()


def write_table(
    path: Path, comments: Iterable[str], columns: Sequence[str], rows: Iterable[Sequence[str]]
) -> None:
    lines = [f"# {line}" for comment in comments for line in comment.splitlines()]
    lines += ["\t".join(row) for row in (columns, *rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
