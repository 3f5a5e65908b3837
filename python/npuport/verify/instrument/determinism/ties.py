"""Tie-breaking: a near tie in a ranking, a comparison or a rounding goes as in the reference run.

Rounding decides which of two all but equal scores is the greater, and everything after that
choice differs. So where its own numbers allow the reference's choice, the port is given it.
"""

from collections.abc import Callable
from typing import Any

import torch

from ..patching import Arguments, Function, Keywords, argument
from ..record import values
from ..record.projection import HUGE
from ..record.recorder import Recorder
from ..record.tolerance import tolerance
from ..record.values import Packed, is_plain, modes_disabled, overwrite, pack, to_host, unpack

# The position of each operator's `dim`, and its default.
_RANKINGS = {
    **dict.fromkeys(("argmax", "argmin", "max", "min"), (1, None)),
    **dict.fromkeys(("sort", "argsort"), (1, -1)),
    "topk": (2, -1),
}
_COMPARISONS = {form.format(name) for name in ("lt", "le", "gt", "ge") for form in ("{}", "__{}__")}
_ROUNDINGS = {"round", "floor", "ceil", "trunc"}
_CASTS = {"long", "int", "short", "char", "byte", "to", "type", "type_as"}
_INTEGERS = {torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
_LARGEST = 2**20
_LARGEST_ELEMENTWISE = 2**23
_MOST_TIES = 2**14  # in one call
_SAMPLE = 4096
# A tolerance is for the average over a tensor. One score may be off by more.
_SPREAD = 4


class Ties:
    """Handlers for the operators that rank, compare or round, by name."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.handlers: dict[str, Function] = {
            **dict.fromkeys(_RANKINGS, self._rank),
            **dict.fromkeys(_COMPARISONS, self._compare),
            **dict.fromkeys(_ROUNDINGS | _CASTS, self._round),
        }

    def _rank(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
        result = func(*args, **kwargs)
        scores = argument(args, kwargs, 0, "input")
        paired = isinstance(result, tuple)
        if "out" in kwargs or not is_plain(scores) or not (paired or "arg" in name):
            return result
        own = result[1] if paired else result
        theirs = self._other_choice(name, scores, own)
        if theirs is None:
            return result
        position, default = _RANKINGS[name]
        dim = argument(args, kwargs, position, "dim", kwargs.get("axis", default))
        with modes_disabled():
            host = to_host(scores).double()
            mine, other = _picked(host, dim, to_host(own)), _picked(host, dim, theirs)
            if name == "topk" and not argument(args, kwargs, 4, "sorted", default=True):
                mine, other = mine.sort(dim).values, other.sort(dim).values
            slack = self._slack(mine, other, _typical(host)) if scores.is_floating_point() else 0
            if not ((mine == other) | ((mine - other).abs() < slack)).all():
                return result
            indices = theirs.to(own.device)
        self._recorder.plan.log("ties", 1)
        if paired:
            return type(result)(
                (_picked(scores, dim, indices), torch.empty_like(own).copy_(indices))
            )
        with modes_disabled():
            overwrite(own, theirs)
        return own

    def _compare(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
        result = func(*args, **kwargs)
        left, right = argument(args, kwargs, 0, "input"), argument(args, kwargs, 1, "other")
        with modes_disabled():
            if not self._can_tie(left, result) or "out" in kwargs:
                return result
            bound = to_host(right) if isinstance(right, torch.Tensor) else _as_tensor(right)
            ours, bound = (x.expand(result.shape).reshape(-1) for x in (to_host(left), bound))
            typical = _typical(ours)
            # A Python number has no neighbours whose rounding could have gone into it.
            scales = typical, typical if isinstance(right, torch.Tensor) else 0.0
            self._settle(
                (name, tuple(result.shape)),
                result,
                [*zip((ours, bound), scales, strict=True)],
                lambda: (ours.double() - bound.double()).abs() / self._slack(ours, bound, typical),
            )
        return result

    def _round(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
        result = func(*args, **kwargs)
        x = argument(args, kwargs, 0, "input")
        with modes_disabled():
            if not isinstance(result, torch.Tensor) or "out" in kwargs or "decimals" in kwargs:
                return result
            cast = name in _CASTS
            if cast and result.dtype not in _INTEGERS:
                return result
            if not self._can_tie(x, result) or self._recorder.in_background:
                return result
            ours = to_host(x).reshape(-1)
            typical = _typical(ours)

            def distance() -> torch.Tensor:
                shifted = ours.double() + (0.5 if name == "round" else 0)
                return (shifted - shifted.round()).abs() / self._slack(ours, ours, typical)

            place = ("cast" if cast else name, tuple(result.shape))
            self._settle(place, result, [(ours, typical)], distance)
        return result

    def _can_tie(self, x: Any, result: Any) -> bool:
        return (
            is_plain(x)
            and is_plain(result)
            and x.is_floating_point()
            and x.element_size() > 1
            and 0 < result.numel() <= _LARGEST_ELEMENTWISE
            and self._recorder.active
            and values.can_read_back()
        )

    def _settle(
        self,
        place: tuple[object, ...],
        result: torch.Tensor,
        operands: list[tuple[torch.Tensor, float]],
        distance: Callable[[], torch.Tensor],
    ) -> None:
        """Take the reference's result where only rounding tells the two runs' operands apart.

        Each operand is flat, and comes with its typical magnitude. `distance` says how far each
        element is from another result, in slacks.
        """

        def near_ties() -> list[Packed]:
            far = distance()
            where = (far <= 1).nonzero()[:, 0]
            if len(where) > _MOST_TIES:
                where = where[far[where].topk(_MOST_TIES, largest=False).indices]
            flat = to_host(result).reshape(-1)
            return [pack(where), *(pack(x[where]) for x in (flat, *(x for x, _ in operands)))]

        shared = self._recorder.share(("near", *place), near_ties)
        if shared is None:
            return
        where, choices, *theirs = map(unpack, shared)
        own = to_host(result).reshape(-1)
        tied = (own[where].double() - choices.double()).abs() == 1
        rounded = torch.zeros_like(tied)
        for (flat, typical), packed in zip(operands, theirs, strict=True):
            mine, other = flat[where].double(), packed.double()
            tied &= (mine - other).abs() <= self._slack(mine, other, typical)
            # In float32, two whole numbers that differ do not do so by rounding.
            whole = (mine == mine.round()) & (other == other.round())
            rounded |= (mine != other) & ~(whole & (self._recorder.precision == "float32"))
        tied &= rounded
        if tied.any():
            self._recorder.plan.log("ties", 1)
            settled = own.clone()
            settled[where[tied]] = choices[tied].to(own.dtype)
            overwrite(result, settled.view(result.shape))

    def _other_choice(
        self, name: str, scores: torch.Tensor, own: torch.Tensor
    ) -> torch.Tensor | None:
        """What the reference chose at this turn, if that is not what this run chose."""
        with modes_disabled():
            if not 0 < own.numel() <= _LARGEST or not values.can_read_back():
                return None
            place = ("choice", name, tuple(scores.shape), tuple(own.shape))
            shared = self._recorder.share(place, lambda: pack(own))
            if shared is None or torch.equal(theirs := unpack(shared), to_host(own)):
                return None
            return theirs

    def _slack(self, one: torch.Tensor, other: torch.Tensor, typical: float) -> torch.Tensor:
        """How far apart two numbers may be and still tie.

        One near zero is a difference of larger terms, for which the `typical` element stands.
        """
        larger = torch.maximum(one.double().abs(), other.double().abs()).nan_to_num(0, 0)
        return tolerance("output", self._recorder.precision) * (_SPREAD * larger + typical) + 1e-300


def _as_tensor(number: float) -> torch.Tensor:
    return torch.tensor(float(number), dtype=torch.float64)


def _typical(host: torch.Tensor) -> float:
    """The median magnitude, without zeros and masked scores, which say nothing of rounding."""
    sample = host.reshape(-1)[:: host.numel() // _SAMPLE | 1].double()
    sizes = sample[(sample > -1e3) & (sample != 0) & (sample < HUGE)].abs()
    return float(sizes.median()) if sizes.numel() else 0.0


def _picked(scores: torch.Tensor, dim: int | None, indices: torch.Tensor) -> torch.Tensor:
    if dim is None:
        return scores.reshape(-1)[indices]
    if indices.dim() < scores.dim():
        return scores.gather(dim, indices.unsqueeze(dim)).squeeze(dim)
    return scores.gather(dim, indices)
