from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any, TypeAlias

import torch

_Use: TypeAlias = tuple[int, str, int, tuple[int, ...]]
_Operator: TypeAlias = tuple[str, str, list[_Use], list[_Use], dict[str, Any], int, int, bool]
_Type: TypeAlias = tuple[str, list[int], list[int], str]
_Frame: TypeAlias = tuple[int, CodeType, dict[str, Any], int]

def record(
    program: Callable[[], dict[str, torch.Tensor]],
    sources: Sequence[tuple[torch.Tensor, str, str, int]],
    call_code: CodeType,
    modules: Sequence[int],
    /,
) -> tuple[list[_Operator], list[_Type], list[_Frame]]:
    """Run `program`, which returns its outputs by name. Import torch first.

    A source is a tensor, its kind, its name and its module's index. The results are the structs of
    src/graph/trace.h and src/graph/call_sites.h as tuples.
    """
