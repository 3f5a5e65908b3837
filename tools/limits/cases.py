"""What an operator's own test cases pass to it. A limit that they break is not believed."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from npuport.opgen.dtypes import ALIASES


@dataclass
class Seen:
    dtypes: set[str] = field(default_factory=set)
    ranks: set[int] = field(default_factory=set)


def seen_in_cases(operator: str, folder: Path) -> defaultdict[int, Seen]:
    """By the argument's position, over the cases that expect no error."""
    seen: defaultdict[int, Seen] = defaultdict(Seen)
    for file in sorted(folder.glob(f"tests/st/{operator}/atk_*.json")):
        try:
            cases = json.loads(file.read_bytes())
        except json.JSONDecodeError:  # A large file may be only a pointer to Git LFS.
            continue
        for case in cases:
            for position, given in enumerate(
                [] if case.get("expected_error_msg") else case["inputs"]
            ):
                for item in given if isinstance(given, list) else [given]:
                    is_given = item.get("range_values") not in ("null", ["null"])
                    shape = item.get("shape")
                    if item["type"].startswith("tensor") and is_given and shape and all(shape):
                        seen[position].dtypes.add(ALIASES.get(item["dtype"], item["dtype"]))
                        seen[position].ranks.add(len(shape))
    return seen
