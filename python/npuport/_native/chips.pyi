from collections.abc import Sequence
from typing import Any, Literal

class Finding:
    """One thing that a scan, a run or a graph has to say about one place in the user's code."""

    def __init__(
        self, rule: str, file: str, line: int, end_line: int, message: str, remedy: str = ""
    ) -> None: ...
    @property
    def rule(self) -> str: ...
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int: ...
    @property
    def end_line(self) -> int: ...
    @property
    def message(self) -> str: ...
    @property
    def remedy(self) -> str: ...
    def as_dict(self) -> dict[str, Any]:
        """The fields by name; `Finding(**fields)` is the inverse."""

    def replace(self, **changes: str | int) -> Finding:
        """A copy with some fields changed."""

class Chip:
    """One SoC, and what its family can do."""

    @property
    def name(self) -> str: ...
    @property
    def soc(self) -> str: ...
    @property
    def memory(self) -> int: ...
    @property
    def bfloat16(self) -> bool: ...
    @property
    def float8(self) -> bool: ...
    @property
    def simt(self) -> bool: ...

class Support:
    """What becomes of a call of an ATen operator on one chip."""

    @property
    def verdict(self) -> Literal["accepted", "refused", "cpu-fallback", "unknown"]: ...
    @property
    def kernels(self) -> list[str]:
        """The aclnn operators that torch_npu may launch for it."""

    @property
    def rule(self) -> str:
        """With `message`, the finding that a run would make. Both are empty if there is none."""

    @property
    def message(self) -> str: ...

def aten_support(
    operator: str, inputs: Sequence[tuple[int, str, Sequence[int]]] = (), chip: Chip | None = None
) -> Support:
    """`operator` is "add.Tensor" or "aten.add.Tensor". An input is its position in the schema, its
    dtype and its shape. The tensors of a list share a position, and a number has the shape ()."""

def all_chips() -> list[Chip]:
    """Each family's default SoC. The first is npuport's default."""

def find_chip(name: str) -> Chip:
    """The chip for a family or an exact SoC name; ValueError, with the choices, if none."""

def tables() -> list[str]:
    """The names of the knowledge base's tables."""

def rows(table: str, chip: Chip | None = None, *, torch: str | None = None) -> list[dict[str, str]]:
    """A table's rows; with a chip, only those that hold for it and for these releases."""
