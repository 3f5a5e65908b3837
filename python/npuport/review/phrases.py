"""What the report and the terminal say, in each language (templates/report/LANG.toml)."""

import tomllib
from functools import cache
from typing import Any

from npuport.review import TEMPLATES


@cache
def phrases(lang: str) -> dict[str, Any]:
    return tomllib.loads((TEMPLATES / "report" / f"{lang}.toml").read_text(encoding="utf-8"))
