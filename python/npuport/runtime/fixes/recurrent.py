"""torch_npu leaves out the dropout between recurrent layers, and packs sequences with padding."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import torch

from .switch import _fix


def _pack(original: Any, x: Any, lengths: Any, batch_first: bool) -> Any:
    places = torch.arange(x.shape[0] * x.shape[1], device="cpu").view(x.shape[:2])
    order, sizes = original(places, lengths, batch_first)
    return x.flatten(0, 1).index_select(0, order.to(x.device)), sizes


def _pad(original: Any, x: Any, sizes: Any, batch_first: bool, value: Any, total: int) -> Any:
    order, lengths = original(torch.arange(len(x), device="cpu"), sizes, batch_first, len(x), total)
    rows = torch.cat([x, x.new_full((1, *x.shape[1:]), value)])
    return rows.index_select(0, order.flatten().to(x.device)).unflatten(0, order.shape), lengths


def _one_direction(run: Any, spans: Any, state: Any, backwards: bool) -> Any:
    """Each span is [time, batch, width], with fewer sequences than the one before."""
    outputs = []
    for x in (x.flip(0) for x in reversed(spans)) if backwards else spans:
        count = x.shape[1]
        first = [part[:, :count] for part in state]
        y, *last = run(x, first if len(first) > 1 else first[0])
        state = [torch.cat([last[n], part[:, count:]], 1) for n, part in enumerate(state)]
        outputs.append(y)
    return [y.flip(0) for y in reversed(outputs)] if backwards else outputs, state


def _layer_by_layer(original: Any, spans: Any, *args: Any) -> Any:
    first, weights, biases, layers, rate, training, both_ways = args
    first, ways = [first] if torch.is_tensor(first) else first, 2 if both_ways else 1
    each, lasts = len(weights) // (layers * ways), []

    def run(row: int, x: Any, state: Any) -> Any:
        own = weights[row * each : (row + 1) * each]
        return original(x, state, own, biases, 1, 0.0, training, False, False)

    for layer in range(layers):
        inputs = [torch.dropout(x, rate, training) for x in spans] if layer else spans
        outputs = []
        for row in range(layer * ways, (layer + 1) * ways):
            state = [part[row : row + 1] for part in first]
            y, last = _one_direction(functools.partial(run, row), inputs, state, row % ways == 1)
            outputs.append(y)
            lasts.append(last)
        spans = [torch.cat(halves, -1) for halves in zip(*outputs)]  # noqa: B905
    return spans, [torch.cat(rows) for rows in zip(*lasts)]  # noqa: B905


def _recurrent(original: Any, x: Any, *args: Any) -> Any:
    if isinstance(args[2], bool):  # A packed input has its batch sizes second.
        *options, batch_first = args
        layers, rate, training = options[3:6]
        if not (layers > 1 and rate and training):
            return original(x, *args)
        [y], last = _layer_by_layer(original, [x.transpose(0, 1) if batch_first else x], *options)
        return (y.transpose(0, 1) if batch_first else y, *last)
    sizes, *options = args
    shapes = [(len(list(steps)), count) for count, steps in itertools.groupby(sizes.tolist())]
    parts = x.split([length * count for length, count in shapes])
    spans = [part.unflatten(0, shapes[n]) for n, part in enumerate(parts)]
    spans, last = _layer_by_layer(original, spans, *options)
    y = torch.cat([span.flatten(0, 1) for span in spans])
    # torch_npu's LSTM module moves the sizes, and then joins the first two dimensions.
    return (y if sizes.is_cpu else y[:, None], *last)


def _on_npu_alone(name: str, fixed: Any) -> None:
    original = getattr(torch._VF, name)

    @functools.wraps(original)
    def call(x: Any, *args: Any) -> Any:
        if torch.overrides.has_torch_function((x,)):  # To a mode it is still one call.
            return torch.overrides.handle_torch_function(call, (x,), x, *args)
        return fixed(original, x, *args) if x.device.type == "npu" else original(x, *args)

    torch.jit._builtins._register_builtin(call, f"aten::{name}")
    setattr(torch._VF, name, call)


@_fix("recurrent")
def _fix_recurrent() -> None:
    _on_npu_alone("_pack_padded_sequence", _pack)
    _on_npu_alone("_pad_packed_sequence", _pad)
    _on_npu_alone("lstm", _recurrent)
    _on_npu_alone("gru", _recurrent)
