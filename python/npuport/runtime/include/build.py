"""Builds the port's C++ for an NPU, for the emulator or for the CPU. Written by npuport.

npu_compat offers these functions in the place of torch.utils.cpp_extension's. On CUDA they are
torch's own. As a script, `python npu_include/build.py A.cu B.cpp -o PROGRAM` builds a program.

With a 950, CANN's compiler builds the kernels. On an emulated one the host's does, which checks a
kernel's logic, and not that it compiles for Ascend. NPU_SIMT_CHECK=0 leaves out the emulator's
checks of memory, which slow a kernel down. For the other chips the host's compiler builds an
extension, and its kernels run as routed/launcher.py says.
"""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.utils import cpp_extension

HERE = Path(__file__).absolute().parent
CANN = os.environ.get("ASCEND_HOME_PATH")
# npu_compat gives the device when it loads this file.
DEVICE: str = (
    globals().get("DEVICE") or os.environ.get("NPU_COMPAT_DEVICE") or ("npu" if CANN else "cpu")
)
ON_EMULATOR = DEVICE == "npu" and Path(CANN or "", "lib64", "libnpuport_simt.so").exists()
ON_CARD = DEVICE == "npu" and not ON_EMULATOR

CUDA_HOME = CANN if DEVICE == "npu" else cpp_extension.CUDA_HOME

_CHECKS = [
    "-DNPU_SIMT_CHECK",
    "-fsanitize=kernel-address,bounds",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-stack=0",
    "--param=asan-globals=0",
]
_CUDA_LIBRARY = re.compile(
    r"cu(da|blas|dnn|fft|file|libos|pti|rand|solver|sparse|tensor)|nccl|npp|"
    r"nv(cuvid|idia|infer|JitLink|jpeg|rtc|shmem|ToolsExt)"
)
# What bisheng adds to a link of its own. The first is static, and packs a launch's arguments.
_KERNEL_LIBRARIES = (
    "ascendc_runtime",
    "runtime",
    "profapi",
    "unified_dlog",
    "mmpa",
    "ascend_dump",
    "c_sec",
    "error_manager",
)


def _is_routed() -> bool:
    """Whether an extension is for an NPU with no SIMT mode."""
    if DEVICE != "npu":
        return False
    with contextlib.suppress(OSError):
        soc_name = ctypes.CDLL(f"{CANN}/lib64/libascendcl.so").aclrtGetSocName
        soc_name.restype = ctypes.c_char_p
        if name := soc_name():
            return not name.startswith(b"Ascend950")
    # An image is often built on a host with no card. The port then tells which chip it is for.
    sources = (path for path in HERE.parent.rglob("*.cu*") if path.is_file())
    return any(re.search(rb"NPU_(TRITON|SLOT)\(", path.read_bytes()) for path in sources)


def _torch_npu() -> Path:
    spec = importlib.util.find_spec("torch_npu")
    if spec is None or spec.origin is None:
        raise RuntimeError("building for an NPU needs torch_npu; see requirements-npu.txt")
    return Path(spec.origin).parent


def _include_folders() -> list[str]:
    if DEVICE != "npu":
        return [str(HERE)]
    headers = _torch_npu() / "include"
    folders = [HERE, headers, *(headers / "third_party" / name / "inc" for name in ("acl", "hccl"))]
    return [str(folder) for folder in [Path(CANN or "", "include")] * ON_CARD + folders]


def _compile_flags(nvcc_flags: list[str], *, with_torch: bool = True) -> list[str]:
    """nvcc's own options mean nothing to another compiler, but its macros and folders do."""
    kept, words = ("-D", "-U", "-I"), iter(nvcc_flags)
    whole = (word + next(words, "") if word in kept else word for word in words)
    flags = [flag for flag in whole if flag.startswith(kept)]
    flags += ["-DNPU_PORT_TORCH"] * with_torch
    is_routed = with_torch and _is_routed()
    if ON_CARD and not is_routed:
        return [*flags, "-DNPU_PORT_ASCEND"]
    # Kernels read one type's memory as another's.
    flags += ["-O2", "-fopenmp", "-fno-strict-aliasing", "-Wno-unknown-pragmas"]
    if is_routed:
        return [*flags, "-DNPU_PORT_ROUTED"]
    if not ON_EMULATOR:
        return [*flags, "-DNPU_PORT_CPU"]
    return [*flags, "-DNPU_PORT_EMULATOR", *_CHECKS * (os.environ.get("NPU_SIMT_CHECK") != "0")]


def _link_flags(objects: list[str], *, with_torch: bool = True) -> list[str]:
    """`objects` are those of CANN's compiler, where the host's links them."""
    flags = [] if ON_CARD and not (with_torch and _is_routed()) else ["-fopenmp"]
    if DEVICE == "npu":
        flags += [f"-L{CANN}/lib64", *(f"-l{name}" for name in _KERNEL_LIBRARIES if objects)]
        flags += [*["-lnpuport_simt"] * ON_EMULATOR, "-lascendcl"]
        if with_torch:
            flags += [f"-L{_torch_npu() / 'lib'}", "-ltorch_npu", "-lhccl"]
    return flags


def _bisheng() -> list[str]:
    compiler = shutil.which("bisheng") or shutil.which("bisheng", path=f"{CANN}/bin")
    if compiler is None:
        raise RuntimeError("CANN's compiler, bisheng, is not on PATH; source CANN's set_env.sh")
    return [compiler, "--npu-arch=dav-3510", "--enable-simt", "-std=c++20", "-O2", "-fPIC"]


def _prepare(
    sources: Any, folder: Path, flags: list[str], includes: list[str]
) -> tuple[list[str], list[str]]:
    """The sources for the host's compiler, and the objects that CANN's has made of the others.

    Compilers go by a file's suffix, so each .cu file is included by a file with the right one.
    """
    plain, objects, for_cann = [], [], "-DNPU_PORT_ASCEND" in flags
    for source in map(str, [sources] if isinstance(sources, str) else sources):
        if not source.endswith(".cu"):
            plain.append(source)
            continue
        path = Path(source).absolute()
        name = f"{path.stem}_{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}"
        wrapper = folder / f"{name}{'.asc' if for_cann else '.cpp'}"
        if '"' in str(path) or "\n" in str(path):
            raise ValueError(f"C++ cannot include a path with a quote or a line break: {path}")
        # On a card, no header of the project's may see Ascend C's own float3.
        text = "#include <npu_runtime.h>\n" * for_cann + f'#include "{path}"\n'
        if not wrapper.is_file() or wrapper.read_text("utf-8") != text:
            folder.mkdir(parents=True, exist_ok=True)
            wrapper.write_text(text, "utf-8")
        if for_cann:
            objects.append(str(wrapper.with_suffix(".o").absolute()))
            search = [f"-I{name}" for name in (*includes, *cpp_extension.include_paths())]
            subprocess.run(
                [*_bisheng(), *flags, *search, "-c", wrapper, "-o", objects[-1]], check=True
            )
        else:
            plain.append(str(wrapper))
    return plain, objects


def _builds_for_an_absent_gpu() -> bool:
    """An image or a wheel for GPUs is often built on a host that has none."""
    names_gpus = os.environ.get("TORCH_CUDA_ARCH_LIST") and not os.environ.get("NPU_COMPAT_DEVICE")
    return bool(DEVICE == "cpu" and names_gpus and torch.version.cuda)


def CUDAExtension(name: str, sources: Any, *args: Any, **options: Any) -> Any:
    if DEVICE == "cuda" or _builds_for_an_absent_gpu():
        return cpp_extension.CUDAExtension(name, sources, *args, **options)
    given = options.get("extra_compile_args") or []
    by_compiler = given if isinstance(given, dict) else {"cxx": given}
    flags = _compile_flags(by_compiler.get("nvcc", []))
    includes = [*map(str, options.get("include_dirs", [])), *_include_folders()]
    defined = options.get("define_macros", [])
    macros = [f"-D{key}" if value is None else f"-D{key}={value}" for key, value in defined]
    plain, objects = _prepare(sources, Path("build", "npu_sources"), flags + macros, includes)
    options.update(
        include_dirs=includes,
        extra_compile_args=[*flags, *by_compiler.get("cxx", [])],
        extra_objects=[*options.get("extra_objects", []), *objects],
        extra_link_args=[*options.get("extra_link_args", []), *_link_flags(objects)],
        libraries=[name for name in options.get("libraries", []) if not _CUDA_LIBRARY.match(name)],
        # The same sources build differently for each device, so an earlier build never stands.
        depends=[*options.get("depends", []), "build/npu_sources/always"],
    )
    return cpp_extension.CppExtension(name, plain, *args, **options)


def _for_loading(name: str, sources: Any, options: dict[str, Any]) -> list[str]:
    """Changes the options of torch's loaders, and gives the sources that are left to them."""
    flags = _compile_flags(options.pop("extra_cuda_cflags", None) or [])
    includes = [*(options.get("extra_include_paths") or []), *_include_folders()]
    plain, objects = _prepare(sources, _build_folder(name, options), flags, includes)
    options.update(
        with_cuda=False,
        extra_cflags=[*flags, *(options.get("extra_cflags") or [])],
        extra_include_paths=includes,
        extra_ldflags=[*(options.get("extra_ldflags") or []), *objects, *_link_flags(objects)],
    )
    return plain


def _build_folder(name: str, options: dict[str, Any]) -> Path:
    return Path(options.get("build_directory") or cpp_extension._get_build_directory(name, False))


def load_extension(name: str, sources: Any, **options: Any) -> Any:
    sources = [sources] if isinstance(sources, str) else sources
    if any(HERE.parent not in Path(source).absolute().parents for source in sources):
        # A copy of a ported file still names the headers from its original's folder.
        folders = sorted({str(path.parent) for path in HERE.parent.rglob("*.cu")})
        options["extra_include_paths"] = [*(options.get("extra_include_paths") or []), *folders]
    if DEVICE != "cuda":
        sources = _for_loading(name, sources, options)
    module = cpp_extension.load(name, sources, **options)
    # Programs written for older releases import it by name, which pybind11 3 no longer allows.
    if isinstance(module, ModuleType):
        sys.modules.setdefault(name, module)
    return module


def load_inline(name: str, cpp_sources: Any, cuda_sources: Any = None, **options: Any) -> Any:
    if DEVICE == "cuda":
        options["extra_include_paths"] = [*(options.get("extra_include_paths") or []), str(HERE)]
        return cpp_extension.load_inline(name, cpp_sources, cuda_sources, **options)

    def listed(texts: Any) -> list[str]:
        return ["#include <npu_torch.h>", *([texts] if isinstance(texts, str) else texts or [])]

    text = "\n".join(["#include <torch/types.h>", *listed(cuda_sources), ""]).encode()
    # Named by its content, since torch builds again only if the sources' text has changed.
    kernels = _build_folder(name, options) / f"inline_{hashlib.sha256(text).hexdigest()[:8]}.cu"
    if not kernels.is_file() or kernels.read_bytes() != text:
        kernels.write_bytes(text)
    included = [f'#include "{path}"' for path in _for_loading(name, [kernels], options)]
    return cpp_extension.load_inline(name, [*listed(cpp_sources), *included], **options)


def _build_program(words: list[str]) -> int:
    """`words` are a compiler's: sources, `-o PROGRAM` and other options."""
    flags, includes = _compile_flags([], with_torch=False), _include_folders()
    with tempfile.TemporaryDirectory() as folder:
        plain, objects = _prepare(words, Path(folder), flags, includes)
        compiler = _bisheng() if ON_CARD else [os.environ.get("CXX", "c++"), "-std=c++17"]
        search = [f"-I{name}" for name in includes]
        command = [*compiler, *flags, *search, *plain, *objects, *_link_flags([], with_torch=False)]
        return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(_build_program(sys.argv[1:]))
