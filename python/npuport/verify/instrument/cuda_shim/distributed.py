"""NCCL backend mapped to Gloo."""

from typing import Any

import torch.distributed as dist
from torch.distributed import distributed_c10d
from torch.distributed.device_mesh import DeviceMesh
from torch.nn.parallel import DistributedDataParallel

from ..patching import Function, argument, patch, with_argument
from .caller_filter import caller_sees_gpu

_FOR_GPUS = {"device_id", "device_ids", "pg_options"}


def install() -> None:
    for module in (dist, distributed_c10d):
        for name, position in (("init_process_group", 0), ("new_group", 2)):

            @patch(module, name)
            def on_gloo(original: Function, *args: Any, _at: int = position, **kwargs: Any) -> Any:
                args, kwargs = with_argument(args, _for_the_cpu(kwargs), _at, "backend", "gloo")
                return original(*args, **kwargs)

    @patch(dist, "barrier")
    def barrier(original: Function, *args: Any, **kwargs: Any) -> Any:
        return original(*args[:2], **_for_the_cpu(kwargs))

    @patch(dist, "is_nccl_available")
    def is_nccl_available(original: Function) -> Any:
        return caller_sees_gpu() or original()

    @patch(DistributedDataParallel, "__init__")
    def data_parallel(original: Function, *args: Any, **kwargs: Any) -> None:
        args, kwargs = with_argument(args, kwargs, 2, "device_ids", None)
        args, kwargs = with_argument(args, kwargs, 3, "output_device", None)
        original(*args, **kwargs)

    @patch(DeviceMesh, "__init__")
    def mesh(original: Function, *args: Any, **kwargs: Any) -> None:
        if argument(args, kwargs, 1, "device_type") == "cuda":
            args, kwargs = with_argument(args, kwargs, 1, "device_type", "cpu")
        original(*args, **kwargs)


def _for_the_cpu(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _FOR_GPUS}
