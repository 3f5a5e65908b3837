"""Adds up the verifications of several commands."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from npuport.verify.result import Reference, Verification


def combined(parts: Sequence[Verification]) -> Verification:
    """One verification that passes if all do. Its reference is the weakest of theirs."""

    def joined(field: str) -> tuple[Any, ...]:
        return tuple(item for part in parts for item in getattr(part, field))

    def distinct(field: str) -> tuple[Any, ...]:
        return tuple({repr(item): item for item in joined(field)}.values())

    return replace(
        parts[0],
        reference=max((part.reference for part in parts), key=get_args(Reference).index),
        launches=sum(part.launches for part in parts),
        compared=sum(part.compared for part in parts),
        files_compared=sum(part.files_compared for part in parts),
        max_diff=max((p.max_diff for p in parts if p.max_diff is not None), default=None),
        failures=joined("failures"),
        divergence=next((part.divergence for part in parts if part.divergence), None),
        differences=joined("differences"),
        notes=distinct("notes"),
        uncompared=distinct("uncompared"),
        findings=joined("findings"),
        raised=distinct("raised"),
        cuda_uses=distinct("cuda_uses"),
        used_float8=any(part.used_float8 for part in parts),
        outputs=joined("outputs"),
        reached={
            file: frozenset().union(*(part.reached.get(file, ()) for part in parts))
            for file in joined("reached")
        },
    )
