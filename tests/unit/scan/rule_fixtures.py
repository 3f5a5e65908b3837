"""Reads fixtures/RULE.txt, a small project for one rule. docs/scan.md describes the format."""

import re
from pathlib import Path

MARK = re.compile(r"(?:#|//) expect: (.+)")


def read_fixture(path):
    """Its files, as {path: text}."""
    parts = re.split(r"^--- (.+)\n", path.read_text(), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def marks_of(files):
    """{(path, line): states}. A mark on a line of its own is for the next line."""
    return {
        (name, number + (mark.start() == 0)): set(mark[1].split(", ")) - {"nothing"}
        for name, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := MARK.search(line))
    }


def findings_of(found):
    """Each finding of a scan, as (path, line, last line, rule, state)."""
    states = [
        *((place, blocker.state) for blocker in found.blockers for place in blocker.places),
        *((place, "advice") for advice in found.advice for place in advice.places),
        *((finding, "guarded") for finding in found.guarded),
        *((finding, "broken") for finding in found.broken),
    ]
    return sorted((f.file, f.line, f.end_line, f.rule, state) for f, state in states)


FIXTURES = {
    path.stem: read_fixture(path) for path in sorted(Path(__file__).parent.glob("fixtures/*.txt"))
}
