"""A launch: its arguments, the device that judges it, and what its programs met."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from . import batches
from .patching import builder
from .syntax import as_python

_lock = threading.RLock()  # The interpreter has one program index for all threads.
_launches: list["Launch"] = []


class Device(Protocol):
    """Where kernels run: the emulated NPU, or the host in the place of a GPU."""

    def check_tensor(self, name: str, tensor: Any) -> None:
        """Raise unless a kernel can reach it."""

    def lacks(self, dtype: Any) -> bool: ...

    def allocation(self, address: int) -> range:
        """The addresses around this one that a kernel may touch."""

    def fits(self, launch: "Launch") -> bool:
        """Whether an autotuner may choose this launch. It changes no memory."""

    def start(self, launch: "Launch", tensors: list[Any]) -> None: ...

    def report(self, rule: str, *, rejects: bool = False, **fields: object) -> None:
        """Record a finding at the line that is running. One that `rejects` may raise."""


@dataclass
class Launch:
    """It holds addresses and no tensors, as a graph that has captured it would."""

    device: Device
    kernel: Any
    grid: tuple[int, int, int]
    arguments: dict[str, Any]
    constants: dict[str, Any]
    """The arguments that the kernel is compiled for."""
    options: dict[str, Any]

    largest_tile: int = 0
    """In bytes, of those that it has loaded."""
    uses_cube: bool = False
    _reported: set[object] = field(default_factory=set)

    @property
    def name(self) -> str:
        return str(self.kernel.__name__)

    @property
    def programs(self) -> int:
        return math.prod(self.grid)

    def as_compiled(self) -> "Launch":
        """A port's launcher names the form of a translation that a card would be given."""
        options = dict(self.options)
        kernel, sizes = options.pop("compiled_as", (self.kernel, {}))
        arguments, constants = self.arguments | sizes, self.constants | sizes
        return replace(
            self, kernel=kernel, arguments=arguments, constants=constants, options=options
        )

    @contextlib.contextmanager
    def _running(self) -> Iterator[Callable[[], object]]:
        program = functools.partial(as_python(self.kernel), **self.arguments)
        with _lock, np.errstate(all="ignore"):
            _launches.append(self)
            try:
                builder.set_grid_dim(*self.grid)
                yield program
            finally:
                _launches.pop()

    def run(self, after_first: Callable[[], None] = lambda: None) -> None:
        with self._running() as program:
            batches.run(self.grid, program, after_first)

    def try_first_program(self) -> bool:
        """Whether its static assertions hold. Memory is left as it was."""
        if not self.programs:
            return True
        trial = batches.Batch(self.grid, np.arange(1), undo=[])
        try:
            with self._running() as program:
                trial.run(program)
        except AssertionError:
            return False
        finally:
            trial.take_back()
        return True

    def unsupported(self, case: str, **fields: str) -> None:
        """The kernel has met something that does not compile for an NPU."""
        if (key := (case, *fields.values())) not in self._reported:
            self._reported.add(key)
            self.device.report(
                "triton-unsupported", rejects=True, case=case, kernel=self.name, **fields
            )

    def check_dtype(self, dtype: Any) -> None:
        if self.device.lacks(dtype):
            self.unsupported("dtype", dtype="float64" if dtype.is_fp64() else "float8")


def launch() -> Launch:
    """The launch whose program is running."""
    if not _launches:
        raise RuntimeError("Triton's language works only inside a kernel that was launched")
    return _launches[-1]
