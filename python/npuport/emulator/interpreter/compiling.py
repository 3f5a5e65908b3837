"""Has Huawei's compiler check a launch, in compiler_process.py, and reports what it says."""

import ast
import json
import math
import os
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import triton
import triton.language as tl

from .ascend import runs_any_grid
from .patching import plain
from .running import Launch

_BUFFERS = {"ub": "Unified Buffer", "cbuf": "L1 buffer", "cc": "L0C buffer"}
_MOST_HALVINGS = 8


class _UnwritableError(Exception):
    """A kernel reads a value that cannot be handed to another process."""


@dataclass(frozen=True)
class Verdict:
    result: str
    """compiled, overflow, rejected or unfinished."""
    detail: str = ""
    code: str = ""
    buffer: str = ""
    needed: int = 0
    available: int = 0
    single_element_loops: int = 0


def _sizes(constants: dict[str, Any]) -> dict[str, int]:
    return {name: value for name, value in constants.items() if type(value) is int}


def sizes_of(constants: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in _sizes(constants).items())


def _in_release(module: str) -> str:
    """Where triton-ascend 3.2.0 has one of Triton's modules."""
    if module.startswith("triton.language.extra.cann"):
        is_extension = module.endswith(".extension")
        return "triton.language" if is_extension else module.replace("cann", "ascend")
    if module in ("triton.language.core", "triton.language.standard", "triton.language.random"):
        return "triton.language"  # It replaces some functions there alone.
    return module


class _Source:
    """A module that has a kernel and all that it reads, and imports only Triton."""

    def __init__(self, kernel: Any) -> None:
        self._parts = ["import triton", "import triton.language as tl"]
        self._names: dict[int, str] = {}
        self.kernel = self.expression(kernel)

    @property
    def text(self) -> str:
        return "\n".join(self._parts) + "\n"

    def expression(self, value: Any) -> str:
        value = plain(value)
        while isinstance(value, triton.runtime.Autotuner | triton.runtime.Heuristics):
            value = value.fn
        if isinstance(value, tl.dtype):
            return f"tl.dtype({value.name!r})"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if isinstance(value, tuple | list):
            return f"({''.join(f'{self.expression(each)}, ' for each in value)})"
        if id(value) not in self._names:
            self._define(value)
        return self._names[id(value)]

    def _define(self, value: Any) -> None:
        own = getattr(value, "__name__", type(value).__name__)
        name = self._names[id(value)] = f"{own.rpartition('.')[2]}_{len(self._names)}"
        module = own if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        if module.partition(".")[0] == "triton":
            if isinstance(value, ModuleType):
                self._parts.append(f"import {_in_release(module)} as {name}")
            else:
                self._parts.append(f"from {_in_release(module)} import {own} as {name}")
        elif isinstance(value, triton.JITFunction):
            tree = _Globals(self, value).visit(value.parse().body[0])
            tree.name = name
            self._parts.append(f"@triton.jit\n{ast.unparse(tree)}")
        else:
            raise _UnwritableError(f"it reads {own}, which the compiler cannot be given")


class _Globals(ast.NodeTransformer):
    """Writes out each global that a kernel reads, since its module cannot be imported."""

    def __init__(self, source: _Source, kernel: Any) -> None:
        self._source = source
        own = kernel.fn.__code__.co_varnames
        self._scope = {k: v for k, v in kernel.get_capture_scope().items() if k not in own}

    def _resolved(self, node: ast.AST) -> list[Any]:
        """The global that `node` names, through modules that are not Triton's."""
        if isinstance(node, ast.Name):
            return [self._scope[node.id]] if node.id in self._scope else []
        if isinstance(node, ast.Attribute):
            for owner in self._resolved(node.value):
                if isinstance(owner, ModuleType) and owner.__name__.partition(".")[0] != "triton":
                    return [getattr(owner, node.attr)]
        return []

    def visit(self, node: ast.AST) -> Any:
        for value in self._resolved(node):
            text = "tl" if value is tl else self._source.expression(value)
            return ast.parse(text, mode="eval").body
        if isinstance(node, ast.arg) and node.annotation:
            is_constant = "constexpr" in ast.unparse(node.annotation)
            return ast.arg(
                node.arg, ast.parse("tl.constexpr", mode="eval").body if is_constant else None
            )
        return self.generic_visit(node)


def _is_compiled_as_one(parameter: Any, value: Any) -> bool:
    """Triton compiles a kernel anew for an integer that is 1."""
    is_one = value.dtype == tl.int32 and value.handle.data.item() == 1
    return is_one and not parameter.do_not_specialize


def _job(launch: Launch, constants: dict[str, Any]) -> dict[str, Any]:
    source, signature, known = _Source(launch.kernel), {}, dict(constants)
    for parameter in launch.kernel.params:
        name, value = parameter.name, launch.arguments[parameter.name]
        if name in constants:
            continue
        if value is None:
            signature[name], known[name] = "*i8", None
        elif isinstance(value, tl.tensor):
            signature[name] = _type_name(value.dtype)
            if _is_compiled_as_one(parameter, value):
                known[name] = 1
        else:
            raise _UnwritableError(f"its argument {name} is no number and no tensor")
    return {
        "constants": {name: source.expression(value) for name, value in known.items()},
        "signature": signature,
        "options": {k: v for k, v in launch.options.items() if isinstance(v, bool | int | str)},
        "any_grid": runs_any_grid(),
        "kernel": source.kernel,
        "source": source.text,
    }


def _type_name(dtype: Any) -> str:
    if dtype.is_ptr():
        return f"*{_type_name(dtype.element_ty)}"
    return str(dtype.name.replace("uint", "u").replace("int", "i"))


class Compiler:
    def __init__(self, settings: dict[str, Any], soc: str) -> None:
        script = Path(__file__).with_name("compiler_process.py")
        self._command = [settings["python"], "-I", str(script), settings["folder"], soc]
        self._name = settings["name"]
        self._verdicts: dict[object, Verdict] = {}
        self._forget_process()
        os.register_at_fork(after_in_child=self._forget_process)

    def verdict(self, launch: Launch, changes: dict[str, int] | None = None) -> Verdict:
        key = self._key(launch), repr(changes)
        if key not in self._verdicts:
            try:
                verdict = self._ask(_job(launch, launch.constants | (changes or {})))
            except _UnwritableError as error:
                verdict = Verdict("unfinished", str(error))
            self._verdicts[key] = verdict
        return self._verdicts[key]

    def report(self, launch: Launch) -> None:
        verdict, report = self.verdict(launch), launch.device.report
        about: dict[str, Any] = {
            "kernel": launch.name,
            "sizes": sizes_of(launch.constants),
            "compiler": self._name,
        }
        if verdict.result == "overflow":
            about |= {"needed": verdict.needed, "available": verdict.available}
            about |= {"buffer": _BUFFERS.get(verdict.buffer, f"buffer {verdict.buffer}")}
            report("triton-overflow", rejects=True, fits=self._size_that_fits(launch), **about)
        elif verdict.result == "rejected":
            about |= {"detail": verdict.detail, "code": verdict.code}
            report("triton-unsupported", rejects=True, case="compiler", **about)
        else:
            report("triton-compilation", case=verdict.result, detail=verdict.detail, **about)
        if count := verdict.single_element_loops:
            report("triton-single-elements", kernel=launch.name, count=count)

    def _size_that_fits(self, launch: Launch) -> str:
        """Halves the largest block size until the kernel compiles."""
        sizes = {name: n for name, n in _sizes(launch.constants).items() if n > 1}
        blocks = {name: n for name, n in sizes.items() if "BLOCK" in name.upper()}
        sizes, changes = blocks or {name: n for name, n in sizes.items() if n.bit_count() == 1}, {}
        for _ in range(_MOST_HALVINGS if sizes else 0):
            name = max(sizes, key=sizes.__getitem__)
            changes[name] = sizes[name] = max(sizes[name] // 2, 1)
            result = self.verdict(launch, changes).result
            if result != "overflow":
                return sizes_of(changes) if result == "compiled" else ""
        return ""

    @staticmethod
    def _key(launch: Launch) -> object:
        kinds = [
            (value.dtype.name, _is_compiled_as_one(parameter, value))
            if isinstance(value := launch.arguments[parameter.name], tl.tensor)
            else repr(value)
            for parameter in launch.kernel.params
        ]
        return launch.kernel.fn, launch.kernel.src, repr((kinds, sorted(launch.options.items())))

    def _forget_process(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    def _ask(self, job: dict[str, Any]) -> Verdict:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                # It has a Triton of its own, and ends when its input does.
                ours = ("NPUPORT_", "TRITON_", "ASCEND_", "LD_LIBRARY_PATH")
                environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(
                    self._command, stdin=pipe, stdout=pipe, text=True, env=environment
                )
            assert self._process.stdin and self._process.stdout
            print(json.dumps(job), file=self._process.stdin, flush=True)
            answer = self._process.stdout.readline()
        if not answer:
            return Verdict("unfinished", "the compiler's process ended")
        return Verdict(**json.loads(answer))
