"""torch's own database of operators and sample inputs, run on the NPU and on the CPU."""

import functools
import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from unittest import mock

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import OpInfo, SampleInput

from npuport.conformance.calls import CALLS, Call, Move, mover
from npuport.conformance.compare import TOLERANCES, check_forms, check_values, on_host
from npuport.conformance.judge import Records, judge_difference, judge_error, judge_success
from npuport.conformance.outcomes import KINDS, CaseOutcome
from npuport.conformance.products import Float16Products
from npuport.conformance.supervisor import Channel, Job

_OPERATORS_A_WORKER = 40
_SEEDS_TO_SHOW_RANDOMNESS = 8


def _samples(op: OpInfo, dtype: torch.dtype, most: int) -> list[SampleInput]:
    if dtype not in op.supported_dtypes("cpu"):
        return []
    torch.default_generator.manual_seed(0)
    differentiable = dtype in op.supported_backward_dtypes("cpu")
    samples = list(op.sample_inputs("cpu", dtype, requires_grad=differentiable))
    chosen = random.Random(0).sample(range(len(samples)), min(most, len(samples)))
    return [samples[index] for index in sorted(chosen)]


def _values(run: Callable[[Move], object], move: Move, seed: int = 0) -> list[torch.Tensor]:
    """What a call gives. There are no values if it raises."""
    torch.default_generator.manual_seed(seed)
    try:
        return on_host(run(move))
    except Exception:
        return []


def _check(
    op: OpInfo,
    sample: SampleInput,
    call: Call,
    dtype: torch.dtype,
    tolerance: float,
    reference: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> bool:
    """Whether there was anything to compare. Raises AssertionError for a wrong value.

    The CPU's values are computed within `reference`.
    """
    run = functools.partial(call, op, sample)
    with reference():
        expected = _values(run, mover("cpu"))
    if not expected:
        return False
    actual = on_host(run(mover("npu")))
    check_forms(actual, expected)
    if "empty" in op.name:  # Its values are undefined.
        return True
    widen = mover("cpu", {dtype: torch.float64 if dtype == torch.float32 else torch.float32})
    try:
        check_values(actual, expected, tolerance, lambda: _values(run, widen))
    except AssertionError:
        # The NPU has a generator of its own, so only the form of a random result can agree.
        with reference():
            draws = [_values(run, mover("cpu"), 1 + n) for n in range(_SEEDS_TO_SHOW_RANDOMNESS)]
        same = functools.partial(torch.allclose, rtol=0, atol=0, equal_nan=True)
        if all(all(map(same, draw, expected)) for draw in draws):
            raise
    return True


def _agrees_in_float16(op: OpInfo, sample: SampleInput, call: Call, dtype: torch.dtype) -> bool:
    for reference in (nullcontext, Float16Products):
        with suppress(Exception):
            return _check(op, sample, call, dtype, TOLERANCES[torch.float16], reference)
    return False


def _outcome(
    op: OpInfo, dtype: torch.dtype, most: int, records: Records, verbose: bool
) -> CaseOutcome:
    outcomes, findings = [CaseOutcome(op.full_name, "skip")], []
    compared = False
    for sample in _samples(op, dtype, most):
        for call in CALLS:
            try:
                compared |= _check(op, sample, call, dtype, TOLERANCES[dtype])
            except Exception as error:
                findings += (latest := records.take())
                if isinstance(error, AssertionError):
                    # Once more, as a finding of an earlier sample must not excuse this one.
                    is_near = _agrees_in_float16(op, sample, call, dtype)
                    outcome = judge_difference(op.full_name, error, records.take(), is_near)
                else:
                    outcome = judge_error(op.full_name, error, latest)
                outcomes.append(outcome._replace(detail=f"{call.__name__}: {outcome.detail}"))
                if verbose:
                    print(op.full_name, call.__name__, sample.summary(), outcome.detail, sep="\n  ")
    findings += records.take()
    if compared:
        outcomes.append(judge_success(op.full_name, findings))
    return max(outcomes, key=lambda outcome: KINDS.index(outcome.kind))


def _run(
    ops: Sequence[OpInfo], dtype: torch.dtype, most: int, verbose: bool, channel: Channel
) -> None:
    warnings.simplefilter("ignore")
    records = Records()
    # Some entries set a seed in each call, which would hide that their results are random.
    with mock.patch("torch.manual_seed"):
        for op in ops:
            if op.full_name not in channel.done:
                channel.begin(op.full_name)
                channel.finish(_outcome(op, dtype, most, records, verbose))


def jobs(
    dtype: str, samples: int, wanted: Callable[[str], bool], verbose: bool
) -> Iterator[tuple[str, Job]]:
    ops = [op for op in op_db if wanted(op.full_name)]
    for start in range(0, len(ops), _OPERATORS_A_WORKER):
        batch = ops[start : start + _OPERATORS_A_WORKER]
        job = functools.partial(_run, batch, getattr(torch, dtype), samples, verbose)
        yield f"the operators from {batch[0].full_name}", job
