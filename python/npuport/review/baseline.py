"""The blockers that a project has accepted for now, so that only new ones fail its CI."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from npuport.errors import UsageError
from npuport.language import tr
from npuport.port.manifest import digest
from npuport.review.blocker_list import ListedBlocker
from npuport.scan import Blocker

FORMAT = 1


class Key(NamedTuple):
    """What a statement is known by. It has no line, so that it survives edits around it."""

    file: str
    rule: str
    fingerprint: str

    @classmethod
    def of(cls, entry: ListedBlocker) -> Self:
        """That of its first place."""
        return cls.of_statement(entry.blocker)

    @classmethod
    def of_statement(cls, blocker: Blocker) -> Self:
        text = "".join(blocker.before.split()).encode(errors="replace")
        return cls(blocker.finding.file, blocker.finding.rule, digest(text)[:16])


@dataclass(frozen=True)
class Baseline:
    counts: Counter[Key] = field(default_factory=Counter)

    @classmethod
    def of(cls, entries: Iterable[ListedBlocker]) -> Self:
        return cls(Counter(key for entry in entries for key in _keys(entry)))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            if type(stored["format"]) is not int:
                raise ValueError(tr("its format is not a whole number"))
            if stored["format"] != FORMAT:
                raise UsageError(
                    tr(
                        "{path} is a baseline of format {format}, and this npuport reads format "
                        "{known}; upgrade npuport",
                        path=path,
                        format=stored["format"],
                        known=FORMAT,
                    )
                )
            counts: Counter[Key] = Counter()
            for row in stored["accepted"]:
                counts[Key(row["file"], row["rule"], row["fingerprint"])] += row["count"]
        except FileNotFoundError:
            raise UsageError(
                tr("there is no baseline {path}; --update-baseline writes it", path=path)
            ) from None
        except KeyError as error:
            raise UsageError(
                tr("{path} is not a baseline: it lacks the key {error}", path=path, error=error)
            ) from None
        except (ValueError, TypeError, RecursionError) as error:
            raise UsageError(
                tr("{path} is not a baseline: {error}", path=path, error=error)
            ) from None
        return cls(counts)

    def to_bytes(self) -> bytes:
        rows = [{**key._asdict(), "count": count} for key, count in sorted(self.counts.items())]
        return json.dumps({"format": FORMAT, "accepted": rows}, indent=2).encode() + b"\n"

    def accept(self, entries: Iterable[ListedBlocker]) -> None:
        """Mark those whose every place it holds. Of too many copies, the last are new."""
        if not self.counts:
            return
        left = self.counts.copy()
        for entry in sorted(entries, key=lambda entry: entry.finding.line):
            keys = _keys(entry)
            left.subtract(keys)
            entry.accepted = all(left[key] >= 0 for key in keys)


def _keys(entry: ListedBlocker) -> list[Key]:
    return [Key.of_statement(statement) for statement in entry.blocker.statements]
