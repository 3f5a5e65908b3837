"""Builds the original's CUDA extensions for the host, so that its own kernels are the reference.

One that needs more of CUDA than host_cuda.h has fails to build, as it would with no nvcc.
"""

import functools
import importlib.machinery
import sys
import tempfile
from pathlib import Path
from types import BuiltinFunctionType, ModuleType
from typing import Any

from ..patching import Function, after_import, patch
from ..record.recorder import Recorder

_HERE = Path(__file__).parent
_EXECUTOR = _HERE.parents[2] / "runtime" / "include"
_MARK = b"built with host_cuda.h"
_HEADERS = """cuda.h cuda_bf16.h cuda_fp16.h cuda_runtime.h cuda_runtime_api.h curand_kernel.h
    device_launch_parameters.h ATen/cuda/Atomic.cuh ATen/cuda/CUDAApplyUtils.cuh
    ATen/cuda/CUDAContext.h ATen/cuda/Exceptions.h c10/cuda/CUDAException.h c10/cuda/CUDAGuard.h
    c10/cuda/CUDAStream.h THC/THCAtomics.cuh""".split()  # noqa: SIM905


@functools.cache
def _toolkit() -> Path:
    """A folder in which each of CUDA's headers is empty: host_cuda.h comes first in every file."""
    folder = Path(tempfile.mkdtemp(prefix="host_cuda"))
    for name in _HEADERS:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def _flags(for_nvcc: list[str]) -> list[str]:
    torch_headers = Path(sys.modules["torch"].__path__[0], "include")
    wrapper = f"{sys.executable},-IS,{_HERE / 'host_nvcc.py'},{torch_headers}"
    return [
        *(flag for flag in for_nvcc if flag.startswith(("-D", "-U", "-I"))),
        *("-no-integrated-cpp", "-wrapper", wrapper, "-include", str(_HERE / "host_cuda.h")),
        *("-O1", "-fno-strict-aliasing", "-w"),
    ]


def _folders() -> list[str]:
    return [str(_toolkit()), str(_EXECUTOR)]


def _as_cpp(sources: Any) -> list[str]:
    """torch gives a .cu file to nvcc."""
    names = []
    for source in map(Path, [sources] if isinstance(sources, str) else sources):
        if source.suffix == ".cu":
            including = _toolkit() / f"{source.stem}_{abs(hash(str(source)))}.cpp"
            including.write_text(f'#include "{source.absolute()}"\n')
            source = including
        names.append(str(source))
    return names


def _as_kernels(module: Any) -> Any:
    """So that the shim sees each call, and takes its results to be on the GPU."""
    from ..reference._common import kernel

    for name, member in list(getattr(module, "__dict__", {}).items()):
        if isinstance(member, BuiltinFunctionType):
            setattr(module, name, kernel(member))
    return module


def _patch_builder(builder: Any, recorder: Recorder) -> None:
    builder.CUDA_HOME = builder.CUDA_HOME or str(_HERE)

    def extension(name: str, sources: Any, *args: Any, **options: Any) -> Any:
        recorder.remark("kernels-on-host")
        given = options.get("extra_compile_args") or []
        by_compiler = given if isinstance(given, dict) else {"cxx": given}
        flags = [*by_compiler.get("cxx", []), *_flags(by_compiler.get("nvcc", []))]
        folders = [*_folders(), *options.get("include_dirs", [])]
        options.update(extra_compile_args=flags, include_dirs=folders)
        return builder.CppExtension(name, _as_cpp(sources), *args, **options)

    builder.CUDAExtension = extension

    def for_loading(options: dict[str, Any]) -> dict[str, Any]:
        recorder.remark("kernels-on-host")
        flags = _flags(options.pop("extra_cuda_cflags", None) or [])
        return options | {
            "extra_cflags": [*(options.get("extra_cflags") or []), *flags],
            "extra_include_paths": [*_folders(), *(options.get("extra_include_paths") or [])],
            "with_cuda": False,
        }

    @patch(builder, "load")
    def load(original: Function, name: str, sources: Any, *args: Any, **options: Any) -> Any:
        if ".cu" not in str(sources) and not options.get("with_cuda"):
            return original(name, sources, *args, **options)
        module = original(name, _as_cpp(sources), *args, **for_loading(options))
        if isinstance(module, ModuleType):  # pybind11 did so before its release 3.
            sys.modules.setdefault(name, module)
        return _as_kernels(module)

    @patch(builder, "load_inline")
    def load_inline(
        original: Function, name: str, cpp_sources: Any, cuda_sources: Any = None, **options: Any
    ) -> Any:
        if not cuda_sources:
            return original(name, cpp_sources, **options)
        both = ([each] if isinstance(each, str) else each for each in (cpp_sources, cuda_sources))
        texts = [text for each in both for text in each]
        return _as_kernels(original(name, texts, **for_loading(options)))


def install(recorder: Recorder) -> None:
    after_import("torch.utils.cpp_extension", lambda builder: _patch_builder(builder, recorder))

    @patch(importlib.machinery.ExtensionFileLoader, "exec_module")
    def execute(original: Function, loader: Any, module: ModuleType) -> None:
        original(loader, module)
        if recorder.project.file(loader.path) and _MARK in Path(loader.path).read_bytes():
            _as_kernels(module)
