"""`nn.DataParallel` as on several GPUs: each replica gets a part of the batch.

The whole batch runs first, as it does in a port, so that the layers inside can be compared. Where
the replicas give something else, such as a loss each, the program goes on with theirs.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_flatten, tree_unflatten

from ..determinism.batch_draws import Draws
from ..patching import Arguments, Function, Keywords, argument, patch
from ..record.recorder import Recorder
from ..record.tolerance import tolerance
from ..record.values import can_read_back, modes_disabled


def install(recorder: Recorder) -> None:
    @patch(nn.DataParallel, "__init__")
    def create(original: Function, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        ids = argument(args, kwargs, 1, "device_ids")
        self._shim_replicas = recorder.plan.shim_devices if ids is None else len(ids)
        self.dim = argument(args, kwargs, 3, "dim", 0)

    @patch(nn.DataParallel, "forward")
    def forward(original: Function, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        count = getattr(self, "_shim_replicas", 1)
        if count < 2 or recorder.is_paused or not can_read_back():
            return original(self, *args, **kwargs)
        draws = Draws()
        # A hook that collects features would be given them twice.
        if any(module._forward_hooks for module in self.module.modules()):
            recorder.remark("data-parallel-unsplit")
            return original(self, *args, **kwargs)
        parts = list(_scatter(args, kwargs, count, self.dim))
        replicas = [_replica(self.module, {}) for _ in parts]
        with draws.taken(part=False):
            whole = original(self, *args, **kwargs)
        if not parts:
            return whole
        outputs = []
        with recorder.paused():
            for replica, (inputs, options) in zip(replicas, parts, strict=True):
                with draws.taken(part=True):
                    outputs.append(replica(*inputs, **options))
            if not draws.matched:
                recorder.remark("data-parallel-unsplit")
                return whole
            return _gather(outputs, whole, self.dim, tolerance("output", recorder.precision))


def _scatter(args: Arguments, kwargs: Keywords, count: int, dim: int) -> Iterator[Any]:
    leaves, structure = tree_flatten((args, kwargs))
    chunks = {
        index: leaf.chunk(count, dim)
        for index, leaf in enumerate(leaves)
        if isinstance(leaf, torch.Tensor) and leaf.dim()
    }
    for part in range(min(map(len, chunks.values()), default=0)):
        own = [chunks[n][part].clone() if n in chunks else leaf for n, leaf in enumerate(leaves)]
        yield tree_unflatten(own, structure)


def _replica(module: Any, made: dict[int, Any]) -> Any:
    """It shares the parameters. What it does to its buffers and attributes is lost."""
    if module is None or isinstance(module, torch.jit.ScriptModule):
        return module
    if id(module) not in made:
        replica = made[id(module)] = object.__new__(type(module))
        vars(replica).update(
            vars(module),
            _parameters=dict(module._parameters),
            _buffers={key: b if b is None else b.clone() for key, b in module._buffers.items()},
            _modules={key: _replica(child, made) for key, child in module._modules.items()},
        )
    return made[id(module)]


def _gather(outputs: list[Any], whole: Any, dim: int, allowed: float) -> Any:
    """The replicas' outputs joined, but `whole` for each that is the same."""
    leaves, structure = tree_flatten(whole)
    columns = zip(leaves, *(tree_flatten(output)[0] for output in outputs), strict=True)
    gathered, changed = [], False
    for leaf, *parts in columns:
        joined = leaf
        if isinstance(leaf, torch.Tensor):
            joined = torch.cat(parts, dim) if leaf.dim() else torch.stack(parts)
        same = joined is leaf or _is_close(joined, leaf, allowed)
        gathered.append(leaf if same else joined)
        changed |= not same
    return tree_unflatten(gathered, structure) if changed else whole


def _is_close(one: torch.Tensor, other: torch.Tensor, allowed: float) -> bool:
    with modes_disabled(), torch.no_grad():
        if one.shape != other.shape:
            return False
        one, other = (
            x.to(torch.complex128 if x.is_complex() else torch.float64) for x in (one, other)
        )
        one, other = one.nan_to_num(0, 0, 0), other.nan_to_num(0, 0, 0)
        return bool((one - other).norm() <= allowed * other.norm())
