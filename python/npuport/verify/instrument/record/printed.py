"""Records the printed numbers that are read-backs, which Python may have changed on the way.

A number counts only if the reference has just read it back, so times and sizes raise no alarm.
"""

import builtins
import pkgutil
import re
import zlib
from collections import deque
from decimal import Decimal
from numbers import Real
from typing import Any

import torch

from ..frames import Site, caller
from ..patching import Function
from . import values
from .recorder import Recorder
from .tolerance import tolerance

_NUMBER = re.compile(r"(?<![\w.])-?\d{1,20}(?:\.\d{1,20})?(?:e[-+]?\d{1,2})?(?![\w.])")
_LONGEST = 1000  # characters
_LEAST_DIGITS = 3  # With fewer, a number may equal a read-back by chance.


class Print:
    """Takes the place of `print`. An object, since a function would turn into a method."""

    __name__ = "print"

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._print = builtins.print
        self.read_back: deque[float] = deque(maxlen=64)
        vars(builtins)["print"] = self

    def __reduce__(self) -> tuple[Function, tuple[str]]:
        return pkgutil.resolve_name, ("builtins:print",)

    def __call__(self, *items: object, **options: Any) -> None:
        self._print(*items, **options)
        if site := self._recorder.project.site(caller()):
            text = " ".join(str(item) for item in items if isinstance(item, str | Real))
            self._record(site, text[:_LONGEST])

    def _record(self, site: Site, text: str) -> None:
        recorder = self._recorder
        wording = zlib.crc32("".join(_NUMBER.sub("#", text).split()).encode(errors="replace"))
        for index, found in enumerate(_NUMBER.findall(text)):
            place = ("printed", site, wording, index)
            _, digits, exponent = Decimal(found).as_tuple()
            number, unit = float(found), 10.0 ** int(exponent)
            telling = unit < 1 and len(digits) >= _LEAST_DIGITS
            is_read = telling and any(abs(number - x) <= unit / 2 for x in tuple(self.read_back))
            if (recorder.is_reference and not is_read) or not recorder.expects(("read", *place)):
                recorder.pass_over(("read", *place))
                continue
            with values.modes_disabled():
                tensor = torch.tensor(number, dtype=torch.float64)
            values.record(
                recorder,
                place,
                tensor,
                kind="read",
                name=f"{site.file}:{site.line} prints",
                required=False,
                site=site,
                # The last digit may round either way.
                floor=1.5 * unit / tolerance("read", recorder.precision),
            )
