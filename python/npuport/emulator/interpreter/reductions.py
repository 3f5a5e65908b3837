"""Reductions and scans, on whole blocks. The interpreter's own visit each element in Python."""

from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from . import batches
from .patching import Function, plain, replace, semantic, tensor_of, widened, with_axes
from .syntax import BranchOnBlockError

_BY_NUMPY = (
    (tl.standard._sum_combine, np.add),
    (tl.standard._prod_combine, np.multiply),
    (tl.standard._elementwise_max, np.fmax),
    (tl.standard._elementwise_min, np.fmin),
)
_WITH_INDICES = (
    (tl.standard._argmax_combine_tie_break_left, np.maximum),
    (tl.standard._argmin_combine_tie_break_left, np.minimum),
)


def _at_once(function: Any, dtypes: list[Any], operands: list[Any]) -> list[Any]:
    results = function(*map(tensor_of, operands, dtypes * 2))
    results = results if isinstance(results, tuple | tl.tuple) else [results]
    shape = operands[0].shape
    arrays = (semantic.to_tensor(each).handle.data for each in results)
    return [np.broadcast_to(with_axes(each, len(shape)), shape) for each in arrays]


def _combine(function: Any, dtypes: list[Any], left: list[Any], right: list[Any]) -> list[Any]:
    try:
        return _at_once(function, dtypes, left + right)
    except BranchOnBlockError:
        batches.one_at_a_time()
    elements = zip(*(each.reshape(-1, 1) for each in left + right), strict=True)
    results = [_at_once(function, dtypes, list(operands)) for operands in elements]
    return [np.array(each).reshape(left[0].shape) for each in zip(*results, strict=True)]


def _reduce(function: Any, dtypes: list[Any], rows: list[Any]) -> list[Any]:
    """Along the last axis, by neighbours: the function need not be commutative."""
    while (count := rows[0].shape[-1]) > 1:
        even = count - count % 2
        left, right = ([each[..., start:even:2] for each in rows] for start in (0, 1))
        pairs = zip(_combine(function, dtypes, left, right), rows, strict=True)
        rows = [np.concatenate([new, old[..., even:]], -1) for new, old in pairs]
    return [each[..., 0] for each in rows]


def _scan(function: Any, dtypes: list[Any], rows: list[Any]) -> list[Any]:
    step = 1
    while step < rows[0].shape[-1]:
        left, right = [each[..., :-step] for each in rows], [each[..., step:] for each in rows]
        sums = zip(_combine(function, dtypes, left, right), rows, strict=True)
        rows = [np.concatenate([old[..., :step], new], -1) for new, old in sums]
        step *= 2
    return rows


def _extreme(ufunc: Any, values: Any, indices: Any) -> list[Any]:
    """It, and the least of its indices. There is no NaN among the values."""
    best = ufunc.reduce(values, -1)
    return [best, np.where(values == best[..., None], indices, indices.max()).min(-1)]


def _by_numpy(function: Any, table: Any = _BY_NUMPY) -> Any:
    # By identity, since hashing a kernel parses all that it calls.
    return next((ufunc for known, ufunc in table if known is function), None)


def _axis(operation: Any, block: Any) -> int:
    return int(1 + (plain(operation.axis) or 0) % (block.ndim - 1))


def _blocks(inputs: Any) -> list[Any]:
    """In dense memory, so that the order of a sum is the same in a batch of any size."""
    blocks = np.broadcast_arrays(*(each.handle.data for each in inputs))
    return list(map(np.ascontiguousarray, blocks))


def install() -> None:
    def reduce(self: Any, inputs: Any) -> Any:
        dtypes, blocks = [each.dtype for each in inputs], _blocks(inputs)
        if plain(self.axis) is None:
            axes = tuple(range(1, blocks[0].ndim))
            rows = [block.reshape(len(block), -1) for block in blocks]
        else:
            axes = (_axis(self, blocks[0]),)
            rows = [np.moveaxis(block, axes[0], -1) for block in blocks]
        if ufunc := _by_numpy(self.combine_fn):
            results = [ufunc.reduce(widened(rows[0]), -1)]
        elif (ufunc := _by_numpy(self.combine_fn, _WITH_INDICES)) and not np.isnan(rows[0]).any():
            results = _extreme(ufunc, widened(rows[0]), rows[1])
        else:
            results = _reduce(self.combine_fn, dtypes, rows)
        if plain(self.keep_dims):
            results = [np.expand_dims(each, axes) for each in results]
        return list(map(tensor_of, results, dtypes))

    def scan(self: Any, inputs: Any) -> Any:
        dtypes, blocks = [each.dtype for each in inputs], _blocks(inputs)
        axis, step = _axis(self, blocks[0]), -1 if plain(self.reverse) else 1
        rows = [np.moveaxis(block, axis, -1)[..., ::step] for block in blocks]
        if ufunc := _by_numpy(self.combine_fn):
            results = [ufunc.accumulate(widened(rows[0]), -1)]
        else:
            results = _scan(self.combine_fn, dtypes, rows)
        results = [np.moveaxis(each[..., ::step], -1, axis) for each in results]
        return list(map(tensor_of, map(np.ascontiguousarray, results), dtypes))

    interpreter.ReduceOps.apply_impl, interpreter.ScanOps.apply_impl = reduce, scan

    # The interpreter takes only Python's tuple for several inputs.
    @replace(interpreter.ReduceScanOpInterface, "apply")
    def apply(original: Function, self: Any, inputs: Any) -> Any:
        return original(self, tuple(inputs) if isinstance(inputs, list | tl.tuple) else inputs)
