"""Decides each ATen operator's rows of data/operators/aten.tsv."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torchgen
import yaml
from torchgen.api import cpp
from torchgen.gen import parse_native_yaml
from torchgen.model import Argument, DispatchKey, FunctionSchema

from .launches import Launch, Trace, Tracer
from .source import Function, Release, for_release, functions

DECLARATIONS = "op_plugin/config/op_plugin_functions.yaml"
SOURCES = ("op_plugin/ops/opapi/*.cpp", "op_plugin/utils/custom_functions/opapi/*.cpp")


class Route(NamedTuple):
    operator: str
    route: str
    kernel: str
    passes: str
    source: str


def covers(versions: str | list[str] | None, release: Release) -> bool:
    """Reads op-plugin's "all_version", "v2.1, v2.2" and ["v2.1", "newest"]."""
    named = [(int(a), int(b)) for a, b in re.findall(r"v(\d+)\.(\d+)", str(versions))]
    if isinstance(versions, list):
        return named[0] <= release and ("newest" in versions or release <= named[-1])
    return versions == "all_version" or release in named


def schema_kind(argument: Argument) -> str:
    if argument.type.is_tensor_like():
        return "tensors" if argument.type.is_list_like() else "tensor"
    return "scalar" if str(argument.type).rstrip("?") == "Scalar" else "other"


def declared_kind(parameter: str) -> str:
    if "Tensor" in parameter:
        return "tensors" if re.search("List|vector|ArrayRef", parameter) else "tensor"
    return "scalar" if re.search(r"\bScalar\b", parameter) and "Ref" not in parameter else "other"


def implements(function: Function, schema: FunctionSchema) -> bool:
    kinds = [schema_kind(argument) for argument in schema.schema_order_arguments()]
    return kinds == [declared_kind(parameter) for parameter in function.parameters]


def rows_of(trace: Trace, source: str) -> list[Route]:
    rows = []
    for kernel, passes in trace.launches:
        cells = " ".join("-" if at is None else str(at) for at in passes).rstrip("- ")
        rows.append(Route("", "aclnn", kernel, cells, source))
    return rows + ([Route("", "other", "", "", source)] if trace.may_skip else [])


class Plugin:
    """A checkout of op-plugin, as it is built for one release of torch."""

    def __init__(self, checkout: Path, release: Release) -> None:
        self.release = release
        declared = yaml.safe_load((checkout / DECLARATIONS).read_text(encoding="utf-8"))
        self.entries: dict[str, dict[str, Any]] = {
            entry["func"].partition("(")[0]: entry
            for entry in declared["official"]
            if covers(entry.get("op_api"), release) or covers(entry.get("acl_op"), release)
        }
        self.tracer = Tracer(
            function
            for file in sorted(file for name in SOURCES for file in checkout.glob(name))
            for function in functions(
                for_release(file.read_text(encoding="utf-8"), release),
                file.relative_to(checkout).as_posix(),
            )
        )

    def routes(self, schema: FunctionSchema) -> list[Route]:
        entry = self.entries[str(schema.name)]
        if not covers(entry.get("op_api"), self.release):
            return [Route("", "legacy", "", "", f"op-plugin {DECLARATIONS}")]
        if "gen_opapi" in entry:
            return rows_of(self.generated(entry, schema), f"op-plugin {DECLARATIONS}")
        rows = [
            row
            for name in (cpp.name(schema), f"{cpp.name(schema)}_symint")
            for function in self.tracer.by_name.get(name, [])
            if implements(function, schema)
            for row in rows_of(self.tracer.trace(function), f"op-plugin {function.file}")
        ]
        return rows or [Route("", "other", "", "", f"op-plugin {DECLARATIONS}")]

    def generated(self, entry: dict[str, Any], schema: FunctionSchema) -> Trace:
        """For a kernel that op-plugin generates from its `exec` line."""
        recipe = entry["gen_opapi"]
        if "structured_inherit" in recipe:
            recipe = self.entries[recipe["structured_inherit"]]["gen_opapi"] | recipe
        names = [argument.name for argument in schema.schema_order_arguments()]
        kernel, *given = (word.strip() for word in recipe["exec"].split(","))
        passes = tuple(names.index(name) if name in names else None for name in given or names)
        return Trace([Launch(kernel, passes)], may_skip="integral_identity_tensor" in recipe)


def all_routes(op_plugin: Path, release: Release) -> Iterator[Route]:
    """Operators that torch composes of others have no row: those others have.

    Which operators have an NPU kernel is asked of the torch_npu that is loaded, because a checkout
    is seldom of the very commit that the wheel was built from.
    """
    plugin = Plugin(op_plugin, release)
    wheel = f"torch_npu {version('torch_npu')}"
    packaged = Path(torchgen.__file__).parent / "packaged/ATen/native"
    aten = parse_native_yaml(str(packaged / "native_functions.yaml"), str(packaged / "tags.yaml"))
    by_name = {str(native.func.name): native for native in aten.native_functions}

    def routes(name: str) -> list[Route]:
        native = by_name[name]
        if torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", "PrivateUse1"):
            if name in plugin.entries:
                return plugin.routes(native.func)
            return [Route("", "other", "", "", wheel)]
        if native.structured_delegate is not None:
            return routes(str(native.structured_delegate))
        on_cpu = aten.backend_indices[DispatchKey.CPU].has_kernel(native)
        if on_cpu and not native.has_composite_kernel:
            return [Route("", "cpu", "", "", wheel)]
        return []

    for name in sorted(by_name):
        yield from dict.fromkeys(route._replace(operator=name) for route in routes(name))
