"""Whether the NPU's values are the CPU's."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

# An element may be off by this share of its own size, and a tenth of that of its tensor's largest.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def on_host(values: Any) -> list[torch.Tensor]:
    """Each tensor and number of a result, as a dense tensor on the CPU."""
    tensors = [
        leaf.detach().cpu().to_dense() if torch.is_tensor(leaf) else torch.tensor(leaf)
        for leaf in tree_leaves(values)
        if isinstance(leaf, torch.Tensor | int | float | complex | torch.Size)
    ]
    return [tensor.resolve_conj().resolve_neg() for tensor in tensors]


def _error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """The largest difference, each measured against the size of what was expected."""
    if expected.dtype == torch.complex32:  # torch can hardly compute with it.
        actual, expected = actual.to(torch.complex64), expected.to(torch.complex64)
    if torch.equal(actual, expected):
        return 0
    if not (expected.is_floating_point() or expected.is_complex()):
        return torch.inf
    wide = torch.complex128 if expected.is_complex() else torch.float64
    actual, expected = actual.to(wide), expected.to(wide)
    size = expected.abs().nan_to_num(0, 0, 0)
    errors = (actual - expected).abs() / (size + max(size.max().item(), 1) / 10)
    errors[(actual == expected) | (actual.isnan() & expected.isnan())] = 0
    return errors.nan_to_num(torch.inf, torch.inf).max().item()


def check_forms(actual: list[torch.Tensor], expected: list[torch.Tensor]) -> None:
    """Raises AssertionError unless the shapes and dtypes are the same."""
    if len(actual) != len(expected):
        raise AssertionError(f"there are {len(actual)} values, not {len(expected)}")
    for index, pair in enumerate(zip(actual, expected, strict=True)):
        ours, theirs = (f"{tensor.dtype}{list(tensor.shape)}" for tensor in pair)
        if ours != theirs:
            raise AssertionError(f"value {index} is {ours}, not {theirs}".replace("torch.", ""))


def check_values(
    actual: list[torch.Tensor],
    expected: list[torch.Tensor],
    tolerance: float,
    precise: Callable[[], list[torch.Tensor]],
) -> None:
    """Raises AssertionError unless the values agree.

    The CPU rounds too. So a value also passes if it is within the tolerance of the one that
    `precise` computes in a wider dtype, or at most twice as far from it as the CPU's is. Where
    the CPU has lost every digit, as when two terms cancel, it must be no farther than the CPU's.
    """
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if (error := _error(ours, theirs)) <= tolerance:
            continue
        if (better := precise()) and better[index].shape == ours.shape:
            cpu_error = _error(theirs, better[index])
            slack = 2 * cpu_error if cpu_error < 1 else cpu_error if cpu_error < torch.inf else 0
            allowed = max(tolerance, slack)
            if _error(ours, better[index]) <= allowed:
                continue
        raise AssertionError(f"value {index} is off by {error:.2g}")
