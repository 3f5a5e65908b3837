"""Runs a module under the C++ recorder, and gives what it recorded as plain objects."""

import functools
import linecache
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NotRequired, TypedDict

import torch

from npuport.graph.exec_observer.garbage import collection_paused
from npuport.graph.exec_observer.recorder import record
from npuport.language import tr

_HIDDEN_FRAMES = (__name__, "npuport.graph.known_values", "torch.nn.modules.module")


class Frame(TypedDict):
    filename: str
    lineno: int
    module: str
    function: str
    code_context: str


@dataclass
class TensorInfo:
    """A tensor as one operator took or gave it."""

    id: int
    """New for each output. An input has its latest source's, or -1 if its values are not read."""
    varname: str
    """Its place in the call: `args[1]`, `kwargs['out']`, `output[0]`."""
    dtype: torch.dtype
    shape: torch.Size
    stride: tuple[int, ...] = ()
    device: str = "cpu"
    sources: tuple[int, ...] = ()
    """The ids of the outputs that an input reads: several, after a write to a part of it."""

    @property
    def type_text(self) -> str:
        """Such as `float32[2, 8]`."""
        return f"{str(self.dtype).removeprefix('torch.')}{list(self.shape)}"


@dataclass
class OperatorRecord:
    """One call of an operator, or a tensor's way into or out of the graph."""

    op_name: str = ""
    """Such as `addmm.default`; or `input`, `parameter`, `buffer`, `constant`, `output`."""
    inputs: list[TensorInfo] = field(default_factory=list)
    outputs: list[TensorInfo] = field(default_factory=list)
    traceback: list[Frame] = field(default_factory=list)
    """Outermost first. Records from one place share the list."""
    namespace: str = "aten"
    """`graph` for the ways in and out."""
    scalars: dict[str, Any] = field(default_factory=dict)
    """The other arguments, by name, where they differ from their defaults."""
    module: str = ""
    """The innermost module's path, as `named_modules` has it."""
    backward: bool = False
    """If so, `traceback` and `module` are those of its forward."""
    composite: int = -1
    """The call that it is a part of, as `addmm` is of `linear`, in the trace's `composites`."""

    @property
    def is_boundary(self) -> bool:
        return self.namespace == "graph"

    @property
    def base_name(self) -> str:
        """`op_name` without the overload."""
        return self.op_name.partition(".")[0]

    @property
    def label(self) -> str:
        """What a picture shows: the operator, or the name of the tensor that comes or goes."""
        return (self.outputs or self.inputs)[0].varname if self.is_boundary else self.base_name

    @property
    def source_frame(self) -> Frame | None:
        """The innermost frame outside torch and torch_npu; failing that, the innermost."""
        for frame in reversed(self.traceback):
            if frame["module"].partition(".")[0] not in ("torch", "torch_npu"):
                return frame
        return self.traceback[-1] if self.traceback else None


class Composite(TypedDict):
    """A call that torch computed by other operators. Which those are depends on the device."""

    op_name: str
    namespace: str
    inputs: list[tuple[str, str, Sequence[int]]]
    """Each tensor's `varname`, `type_text` and `sources`."""
    layouts: NotRequired[list[list[Any]]]
    """Each tensor's `stride` and `device`."""
    scalars: dict[str, Any]


@dataclass
class ExecutionTrace:
    operators: list[OperatorRecord] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    """Each module's class, by its path."""
    composites: list[Composite] | None = None


@collection_paused()
def trace_module(
    model: torch.nn.Module,
    *,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    backward: bool = False,
) -> ExecutionTrace:
    """Call `model` once, in the mode that it is in, and record its operators.

    With `backward`, gradients are then taken of the output's `loss`, or else of all the outputs.
    No tensor's `grad` changes.
    """
    keywords = dict(kwargs or {})
    modules = dict(model.named_modules())
    sources = [(t, "input", name, 0) for name, t in _tensors_in((tuple(args), keywords))]
    sources += _state_of(modules)

    def program() -> dict[str, torch.Tensor]:
        result = model(*args, **keywords)
        outputs = dict(_tensors_in([result], ["output"]))
        if backward:
            loss = result.get("loss") if isinstance(result, Mapping) else None
            roots = list(outputs.values()) if loss is None else [loss]
            outputs |= _gradients(roots, {name: tensor for tensor, _, name, _ in sources})
        return outputs

    call_code = torch.nn.Module._call_impl.__code__
    operators, calls, raw_types, frames = record(
        program, sources, call_code, [*map(id, modules.values())]
    )

    types = [
        (getattr(torch, dtype), torch.Size(shape), tuple(stride), device)
        for dtype, shape, stride, device in raw_types
    ]
    paths = [*modules, ""]  # The index -1, no module, is the root's.
    traceback = functools.cache(functools.partial(_traceback, frames))
    records = [
        OperatorRecord(
            name,
            [TensorInfo(value, slot, *types[kind], reads) for value, slot, kind, reads in inputs],
            [TensorInfo(value, slot, *types[kind]) for value, slot, kind, _ in outputs],
            traceback(stack),
            namespace,
            scalars,
            paths[module],
            in_backward,
            call,
        )
        for name, namespace, inputs, outputs, scalars, stack, module, in_backward, call in operators
    ]
    texts = [f"{dtype}{shape}" for dtype, shape, _, _ in raw_types]
    layouts = [[stride, device] for _, _, stride, device in raw_types]
    composites: list[Composite] = [
        {
            "op_name": name,
            "namespace": namespace,
            "inputs": [(slot, texts[kind], reads) for _, slot, kind, reads in inputs],
            "layouts": [layouts[kind] for _, _, kind, _ in inputs],
            "scalars": scalars,
        }
        for name, namespace, inputs, scalars in calls
    ]
    classes = {path: type(module).__name__ for path, module in modules.items()}
    return ExecutionTrace(records, classes, composites)


def _state_of(modules: dict[str, torch.nn.Module]) -> list[tuple[torch.Tensor, str, str, int]]:
    """Parameters and buffers as the recorder's sources. A tied one keeps its first name."""
    state: dict[int, tuple[torch.Tensor, str, str, int]] = {}
    for index, (path, module) in enumerate(modules.items()):
        for kind, tensors in (("parameter", module._parameters), ("buffer", module._buffers)):
            for name, tensor in tensors.items():
                if tensor is not None:
                    full_name = f"{path}.{name}" if path else name
                    state.setdefault(id(tensor), (tensor, kind, full_name, index))
    return list(state.values())


def _tensors_in(
    values: Sequence[object], names: Sequence[str] = ("args", "kwargs")
) -> Iterator[tuple[str, torch.Tensor]]:
    """Each tensor in containers and in objects such as a KV cache, by the expression for it."""
    seen: set[int] = set()
    pending = list(zip(names, values, strict=True))[::-1]
    while pending:
        name, value = pending.pop()
        if isinstance(value, torch.Tensor):
            yield name, value
        elif id(value) not in seen and not callable(value):
            seen.add(id(value))
            if isinstance(value, Mapping):
                items = [(f"{name}[{key!r}]", item) for key, item in value.items()]
            elif isinstance(value, list | tuple):
                items = [(f"{name}[{index}]", item) for index, item in enumerate(value)]
            else:
                attributes = getattr(value, "__dict__", {}).items()
                items = [(f"{name}.{key}", item) for key, item in attributes if key[:1] != "_"]
            pending += reversed(items)


def _gradients(
    roots: list[torch.Tensor], tensors: dict[str, torch.Tensor]
) -> dict[str, torch.Tensor]:
    roots = [root for root in roots if root.requires_grad]
    leaves = {name: tensor for name, tensor in tensors.items() if tensor.requires_grad}
    if not roots or not leaves:
        raise ValueError(tr("there is no backward to trace: no output of the model requires grad"))
    seeds = [torch.ones_like(root) for root in roots]
    gradients = torch.autograd.grad(roots, list(leaves.values()), seeds, allow_unused=True)
    named = zip(leaves, gradients, strict=True)
    return {f"{name}.grad": gradient for name, gradient in named if gradient is not None}


def _traceback(frames: list[tuple[int, CodeType, dict[str, Any], int]], index: int) -> list[Frame]:
    """The stack that ends in `frames[index]`, less our frames and those that only call a module."""
    stack = []
    while index >= 0:
        index, code, namespace, line = frames[index]
        module = str(namespace.get("__name__", ""))
        if module not in _HIDDEN_FRAMES:
            text = linecache.getline(code.co_filename, line, namespace).strip()
            stack.append(
                Frame(
                    filename=code.co_filename,
                    lineno=line,
                    module=module,
                    function=code.co_name,
                    code_context=text,
                )
            )
    return stack[::-1]
