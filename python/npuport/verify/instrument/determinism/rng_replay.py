"""RNG replay: both runs get the same random numbers from torch's operators.

No two devices share a generator, so every draw is made on the host, from the state that the
reference had for that call. The reference thus draws what the program would draw on a CPU.
"""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..patching import Arguments, Function, Keywords, argument
from ..record import settings, values
from ..record.recorder import Recorder
from ..record.values import is_plain, modes_disabled, overwrite, plain, to_host
from . import batch_draws
from .seeds_and_clocks import first_seed
from .trial import Trials

_FACTORIES = {"rand", "randn", "randint", "randperm"}
_FILLS = {
    *_FACTORIES,
    *("rand_like", "randn_like", "randint_like", "normal", "bernoulli", "binomial"),
    *("uniform_", "normal_", "random_", "bernoulli_", "exponential_", "geometric_"),
    *("cauchy_", "log_normal_", "_standard_gamma", "_sample_dirichlet"),
}
_DROPOUTS = {
    f"{kind}dropout{suffix}"
    for kind in ("", "feature_", "alpha_", "feature_alpha_")
    for suffix in ("", "_")
}
_UNSEEDED = 67280421310721  # c10::default_rng_seed_val
_DEVICE_OPTIONS = {"device", "out", "pin_memory", "requires_grad", "memory_format"}

COMPOSITES = {
    *("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout", "feature_alpha_dropout"),
    *("uniform_", "normal_", "kaiming_uniform_", "gumbel_softmax", "rrelu"),
    *("fractional_max_pool2d", "fractional_max_pool2d_with_indices"),
    *("fractional_max_pool3d", "fractional_max_pool3d_with_indices"),
    *("multi_head_attention_forward", "svd_lowrank", "pca_lowrank", "lobpcg"),
}
"""torch's functions that are written in Python and draw inside."""


class RngReplay:
    """Handlers for torch's random operators, by name."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._left: dict[bool, bytes] = {}
        """The state after the last draw that both runs made, in workers and in other threads."""
        self._seeds: set[int] = set()
        self._trials = Trials(recorder)
        recorder.at_new_task += [self._left.clear, self._seeds.clear]
        self.handlers: dict[str, Function] = {
            **dict.fromkeys(_FILLS, self._fill),
            **dict.fromkeys(_DROPOUTS, self._dropout),
            **dict.fromkeys(("multinomial", "poisson"), self._sample),
            **dict.fromkeys(("rrelu", "rrelu_"), self._random_relu),
        }

    @contextmanager
    def _generator(self, name: str, args: Arguments, kwargs: Keywords) -> Iterator[torch.Generator]:
        """The host generator for one draw, in the state that the reference had for it."""
        place = _place(name, args)
        lane = threading.current_thread().daemon
        with self._recorder.lock:
            generator = kwargs.get("generator") or torch.default_generator
            self._record_seed(place, generator.initial_seed())
            host = _on_the_host(generator)
            # A state is 5 kB, so it is shared only where something has changed it since last time.
            own = _state(host)
            shared = self._recorder.share(
                place, lambda: b"" if own == self._left.get(lane) else own
            )
            if shared is not None and (state := shared or self._left.get(lane, own)) != own:
                _set_state(host, state)
            yield host
            if (self._recorder.is_reference and self._recorder.active) or shared is not None:
                self._left[lane] = _state(host)

    def _record_seed(self, place: tuple[object, ...], seed: int) -> None:
        """Compare each seed at its first draw, however the generator came by it."""
        new = seed not in self._seeds and seed not in {first_seed(), _UNSEEDED}
        settings.record_seed(self._recorder, place, seed, wanted=new)
        if self._recorder.is_reference and self._recorder.active:
            self._seeds.add(seed)

    def _fill(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
        with self._generator(name, args, kwargs) as host:
            state = _state(host)
            # The device's own operator is called too, so that it fails if it would.
            result = func(*args, **kwargs)
            with modes_disabled():
                if is_plain(result) and values.can_read_back() and not _as_the_host_draws(result):
                    _set_state(host, state)
                    options = {**kwargs, "generator": host} if kwargs.get("generator") else kwargs
                    overwrite(result, _draw_on_host(name, func, args, options, result))
                if is_plain(result) and (part := batch_draws.exchange(result)) is not result:
                    overwrite(result, part)
        return result

    def _dropout(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
        x = argument(args, kwargs, 0, "input")
        p, train = argument(args, kwargs, 1, "p"), argument(args, kwargs, 2, "train")
        if not train or p == 0 or not is_plain(x) or not values.can_read_back():
            return func(*args, **kwargs)
        # Every kind of dropout is `x * scale + shift`, and only the alpha kinds have a shift.
        drop = getattr(torch, name.rstrip("_"))
        self._trials.make(name, drop, (x, p, True), {})
        with self._generator(name.rstrip("_"), (x,), {}) as host, modes_disabled():
            state = _state(host)
            scale, shift = drop(torch.ones(x.shape, dtype=torch.float32), p, True), None
            if "alpha" in name:
                _set_state(host, state)
                shift = drop(torch.zeros(x.shape, dtype=torch.float32), p, True)
                scale, shift = scale - shift, batch_draws.exchange(shift).to(x.dtype).to(x.device)
            scale = batch_draws.exchange(scale).to(x.dtype).to(x.device)
        result = x.mul_(scale) if name.endswith("_") else x * scale
        return result if shift is None else result.add_(shift)

    def _random_relu(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
        x = argument(args, kwargs, 0, "input")
        if not argument(args, kwargs, 3, "training") or not is_plain(x):
            return func(*args, **kwargs)
        bounds = (
            argument(args, kwargs, 1, "lower", 1 / 8),
            argument(args, kwargs, 2, "upper", 1 / 3),
        )
        with self._generator("rrelu", (x,), kwargs) as host, modes_disabled():
            slopes = torch.empty(x.shape, dtype=torch.float32).uniform_(*bounds, generator=host)
            slopes = batch_draws.exchange(slopes).masked_fill(to_host(x) > 0, 1)
            slopes = slopes.to(x.dtype).to(x.device)
        return x.mul_(slopes) if name.endswith("_") else x * slopes

    def _sample(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
        """Rounding can tip a sample whatever the seed, so compare the odds and share the sample."""
        result = func(*args, **kwargs)
        odds = plain(argument(args, kwargs, 0, "input"))
        if odds is None or not values.can_read_back():
            return result
        site = self._recorder.project.nearest_site()
        place = _place(name, (odds,))
        label = f"{name} at {site.file}:{site.line}"
        values.record(self._recorder, place, odds, kind="read", name=label, required=False)
        with modes_disabled():
            shared = self._recorder.share(("sample", *place), lambda: values.pack(result))
            if shared is not None and (sample := values.unpack(shared)).shape == result.shape:
                overwrite(result, sample)
            if (part := batch_draws.exchange(result)) is not result:
                overwrite(result, part)
        return result


def _place(name: str, args: Arguments) -> tuple[object, ...]:
    with modes_disabled():
        shape = tuple(args[0].shape) if args and isinstance(args[0], torch.Tensor) else None
    return "draw", name, shape, threading.current_thread().daemon


def _on_the_host(generator: torch.Generator) -> torch.Generator:
    # The shim's generators are on the host whatever their `device` says.
    if vars(torch._C.Generator)["device"].__get__(generator).type == "cpu":
        return generator
    return torch.Generator().manual_seed(zlib.crc32(_state(generator)))


def _state(generator: torch.Generator) -> bytes:
    with modes_disabled():
        return generator.get_state().numpy().tobytes()


def _set_state(generator: torch.Generator, state: bytes) -> None:
    with modes_disabled():
        generator.set_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))


def _as_the_host_draws(result: torch.Tensor) -> bool:
    ordinary = result.dtype == torch.float32 or not result.is_floating_point()
    return ordinary and result.is_cpu and result.is_contiguous()


def _draw_on_host(
    name: str, func: Function, args: Arguments, kwargs: Keywords, result: torch.Tensor
) -> torch.Tensor:
    """Draw in float32 and in row order, so that a port may change a dtype or a layout."""

    def on_host(item: object) -> object:
        if not isinstance(item, torch.Tensor):
            return item
        host = to_host(item)
        dtype = torch.float32 if host.is_floating_point() else host.dtype
        return host.to(dtype, copy=True, memory_format=torch.contiguous_format)

    options = {key: on_host(item) for key, item in kwargs.items() if key not in _DEVICE_OPTIONS}
    if name in _FACTORIES or "dtype" in options:
        options["dtype"] = torch.float32 if result.is_floating_point() else result.dtype
    drawn: torch.Tensor = func(*map(on_host, args), **options)
    if name in {"rand", "rand_like"} and result.is_floating_point():
        return drawn.clamp_max(1 - torch.finfo(result.dtype).eps / 2)  # must not round up to 1
    return drawn
