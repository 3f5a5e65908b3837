"""Puts each twin in its original's place."""

from pathlib import Path

from npuport.errors import UsageError
from npuport.review.changes import Changes
from npuport.review.record import NAME, Record, digest, find_twins, merged, twin_path


def apply(root: Path) -> list[str]:
    """Replace the originals, all or none, and return their paths."""
    record = Record.load(root)
    recorded = [name for name in record.twins if twin_path(root, name).is_file()]
    names = sorted({*recorded, *find_twins(root)})
    if not names and not (root / NAME).exists():
        raise UsageError(f"{root} holds no port; `npuport review` writes one")

    refusals = [f"  {name}: {why}" for name in names if (why := _refusal(root, record, name))]
    if refusals:
        raise UsageError(
            "\n".join(
                ["nothing was applied.", *refusals, "Run `npuport review` again, then apply."]
            )
        )
    if not names:
        return []

    changes = Changes()
    for name in names:
        twin = twin_path(root, name)
        changes.write(root / name, twin.read_bytes())
        changes.remove(twin)
    record.adapters = merged(record.adapters, record.pending_adapters)
    record.twins, record.pending_adapters, record.lessons = {}, {}, []
    record.applied = sorted({*record.applied, *names})
    changes.write(root / NAME, record.to_bytes())
    changes.commit()
    return names


def _refusal(root: Path, record: Record, name: str) -> str | None:
    """Why replacing this original might lose someone's work, if it might."""
    original = root / name
    if name not in record.twins:
        return "no review has seen its twin"
    if not original.is_file():
        return "it was removed after its twin was made"
    if digest(original.read_bytes()) != record.twins[name].original:
        return "it has changed since its twin was made"
    return None
