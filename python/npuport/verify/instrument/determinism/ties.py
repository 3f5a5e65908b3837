"""Tie-breaking: a near tie in argmax, sort, topk or a comparison goes as in the reference run.

Rounding decides which of two all but equal scores is the greater, and everything after that
choice differs. So where its own numbers allow the reference's choice, the port is given it.
"""

from typing import Any

import torch

from ..patching import Arguments, Function, Keywords, argument
from ..record import values
from ..record.recorder import Recorder
from ..record.tolerance import tolerance
from ..record.values import is_plain, modes_disabled, overwrite, pack, to_host, unpack

# The position of each operator's `dim`, and its default.
_RANKINGS = {
    **dict.fromkeys(("argmax", "argmin", "max", "min"), (1, None)),
    **dict.fromkeys(("sort", "argsort"), (1, -1)),
    "topk": (2, -1),
}
_COMPARISONS = {form.format(name) for name in ("lt", "le", "gt", "ge") for form in ("{}", "__{}__")}
_LARGEST = 2**20
# A tolerance is for the average over a tensor. One score may be off by more.
_SPREAD = 4


class Ties:
    """Handlers for the operators that rank or compare, by name."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.handlers: dict[str, Function] = {
            **dict.fromkeys(_RANKINGS, self._rank),
            **dict.fromkeys(_COMPARISONS, self._compare),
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
            if not ((mine == other) | ((mine - other).abs() <= self._slack(scores, host))).all():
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
            if not is_plain(result) or not left.is_floating_point():
                return result
        theirs = self._other_choice(name, left, result)
        if theirs is not None:
            with modes_disabled():
                host, own = to_host(left).double(), to_host(result)
                bound = to_host(right) if isinstance(right, torch.Tensor) else right
                tied = (own != theirs) & ((host - bound).abs() <= self._slack(left, host))
                if tied.any():
                    self._recorder.plan.log("ties", 1)
                    overwrite(result, own ^ tied)
        return result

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

    def _slack(self, scores: torch.Tensor, host: torch.Tensor) -> float:
        """How far apart two of these scores may be and still tie."""
        if not scores.is_floating_point():
            return 0.0
        # Masked scores are hugely negative, and say nothing about the rounding of the others.
        sizes = host.abs()[(host > -1e4) & host.isfinite()]
        largest = float(sizes.max()) if sizes.numel() else 0.0
        return _SPREAD * tolerance("output", self._recorder.precision) * largest


def _picked(scores: torch.Tensor, dim: int | None, indices: torch.Tensor) -> torch.Tensor:
    if dim is None:
        return scores.reshape(-1)[indices]
    if indices.dim() < scores.dim():
        return scores.gather(dim, indices.unsqueeze(dim)).squeeze(dim)
    return scores.gather(dim, indices)
