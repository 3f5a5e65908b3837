"""The run findings that a manifest stores under `lessons`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from npuport.diagnostics import from_stored, to_stored

# Release 356eb06 stored sentences. These are its forms of `refused-dtype`, the one rule whose
# fields the rewrite reads, each with its `case`.
_CALL = r"(?P<operator>\S+) on (?P<chip>\S+) needs (?P<argument>.+?) to "
_CAME = r", and it is (?P<dtype>\w+)\."
_SENTENCES = {
    "follows": _CALL
    + r"be (?:(?P<allowed>.+), or )?(?P<other_dtype>\w+) as (?P<other>.+) is"
    + _CAME,
    "chip": _CALL + "have a dtype that the chip has" + _CAME,
    "reduction": r"HCCL on (?P<chip>\S+) has no (?P<dtype>\w+) reduction\.",
    "": _CALL + r"be (?P<allowed>.+?)" + _CAME,
}
_ENDING = r"(?: That is allowed on (?P<chips>[^.]+)\.| No chip[^.]+\.)?(?: \((?P<code>\w+)\))?"


@dataclass(frozen=True)
class StoredRunFinding:
    """A run's finding that the rewrite acted on. Kept, so that a review with no run does too."""

    original: str
    """The digest of the file that the finding is in."""
    finding: dict[str, Any]
    """As `diagnostics.to_stored` gives it."""

    @classmethod
    def load(cls, original: str, finding: Mapping[str, Any]) -> Self:
        """KeyError or TypeError if `finding` is none."""
        if "fields" not in finding:
            finding = {**finding, "fields": _fields_in(finding["message"])}
        return cls(original, to_stored(from_stored(finding)))


def _fields_in(sentence: str) -> dict[str, str | list[str]]:
    for case, form in _SENTENCES.items():
        if match := re.match(form + _ENDING, sentence):
            return {
                name: re.split(", | or | and ", value) if name in ("allowed", "chips") else value
                for name, value in {"case": case, **match.groupdict()}.items()
                if value
            }
    return {"detail": sentence}
