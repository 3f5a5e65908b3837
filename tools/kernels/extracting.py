"""Takes ported kernels out of their files, each with what it names, and builds a library."""

import ctypes
import functools
import importlib.util
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch.utils import cpp_extension

from npuport.port.headers import header_files
from npuport.scan import Scan

_SUFFIXES = (".cu", ".cuh", ".h", ".hpp")
_STRING = re.compile(r'R"python\(.*?\)python"|"(?:\\.|[^"\\\n])*"', re.S)
_DEFINED = re.compile(
    r"(?:struct|enum(?: class)?|using) (?!namespace)(\w+)|typedef (?:[^;{]|\{[^}]*\})*?(\w+);"
    r"|(?<!\w)(?!__\w+__|NPU_)(\w+)\s*(?:\(|=|\[)"
)
_TEMPLATE = re.compile(r"\s*template\s*<([^{;]*?)>(?=\s*\w)")


def copy_sources(checkout: Path, found: Scan, folder: Path) -> None:
    """The ported headers and .cu files, which include only each other."""
    paths = [p for p in checkout.rglob("*") if p.suffix in _SUFFIXES and "musa" not in str(p)]
    names = {path.name for path in paths}
    for path in paths:
        name = path.relative_to(checkout).as_posix()
        content = found.ported_files[name].content if name in found.ported_files else None
        text = re.sub(
            r'#\s*include\s*[<"](.*?)[>"]',
            lambda line: line[0] if line[0].endswith('"') and Path(line[1]).name in names else "",
            (content or path.read_bytes()).decode(errors="replace"),
        )
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _declarations(text: str) -> Iterator[str]:
    """Those at the top level, or in a namespace."""
    code, depth, start = _STRING.sub(lambda string: " " * len(string[0]), text), 0, 0
    for mark in re.finditer("[{};]", code):
        is_scope = re.fullmatch(r"\s*(namespace[\w\s:]*|extern\s*)", code[start : mark.start()])
        if depth == 0 and (mark[0] == "}" or is_scope):
            start = mark.end()
            continue
        depth += (mark[0] == "{") - (mark[0] == "}")
        has_name_behind = mark[0] == "}" and code[start:].lstrip().startswith("typedef")
        if depth == 0 and not has_name_behind:
            yield text[start : mark.end()] + ";"
            start = mark.end()


@functools.cache
def _folders(root: Path) -> list[str]:
    return sorted({f"-I{path}" for path in root.rglob("*") if path.is_dir()})


@functools.cache
def _definitions(root: Path, file: str) -> list[tuple[str, str]]:
    command = ["c++", "-E", "-P", "-xc++", "-D__CUDACC__", "-DWITH_CUDA", str(root / file)]
    text = subprocess.run([*command, *_folders(root)], capture_output=True, text=True).stdout
    listed = []
    for declaration in _declarations(re.sub(r"(?m)^\s*#.*", "", text)):
        if name := _DEFINED.search(_TEMPLATE.sub("", declaration, count=1)):
            listed.append((name[name.lastindex or 0], declaration))
    return listed


def extracted(root: Path, file: str, kernel: str) -> tuple[str, str] | None:
    """The kernel's text after all that it needs, and its name with arguments for its template."""
    definitions = _definitions(root, file)
    own = [text for name, text in definitions if name == kernel and "NPU_TRITON" in text]
    if not own:
        return None
    needed = own[:1]
    for text in needed:
        words = set(re.findall(r"\w+", _STRING.sub("", text)))
        needed += [
            other
            for name, other in definitions
            if name in words and other not in needed and "__global__" not in other
        ]
    arguments = []
    if template := _TEMPLATE.match(own[0]):
        for kind, *_, name in (each.split("=")[0].split() for each in template[1].split(",")):
            is_index = re.search("int|index|idx", name, re.I)
            by_kind = dict.fromkeys(("typename", "class"), "int" if is_index else "float")
            count = 32 if "size" in name.lower() else 1 if "::" in kind or kind[0].isupper() else 3
            arguments.append(by_kind.get(kind, f"({kind}){count}"))
    instance = f"{kernel}<{', '.join(arguments)}>" if arguments else kernel
    return "".join(text for _, text in definitions if text in needed), instance


def build(
    kernels: Mapping[int, tuple[str, str]], folder: Path
) -> tuple[ctypes.CDLL, dict[int, str]]:
    """The library, with a function `kernel_N` for each, and the errors of those that it lacks."""
    for name, content in header_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    spec = importlib.util.find_spec("torch_npu")
    assert spec and spec.origin
    npu = Path(spec.origin).with_name("include")
    search = [folder, Path(__file__).parent, npu, *npu.glob("third_party/*/inc")]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-w", "-fPIC", "-DNPU_PORT_ROUTED"]
    command += [f"-I{each}" for each in (*search, *cpp_extension.include_paths())]
    errors: dict[int, str] = {}
    while True:
        source = '#include "harness.h"\n' + "".join(
            f'#line 1 "kernel_{n}"\nnamespace n{n} {{ {text}\nextern "C" harness::Kernel '
            f"kernel_{n}() {{ return harness::of<{name}>({name}); }} }}\n"
            for n, (text, name) in kernels.items()
            if n not in errors
        )
        (folder / "all.cpp").write_text(source)
        done = subprocess.run(
            [*command, "-c", "all.cpp"], cwd=folder, capture_output=True, text=True
        )
        if done.returncode == 0:
            break
        found = re.findall(r"(?m)^kernel_(\d+):.* error: (.*)", done.stderr)
        if not found:
            raise RuntimeError(done.stderr)
        errors |= {int(n): error for n, error in reversed(found)}
    libraries = [f"-L{torch.__path__[0]}/lib", "-lc10", "-ltorch_cpu", "-fopenmp"]
    subprocess.run(["c++", "-shared", "all.o", "-o", "all.so", *libraries], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "all.so")), errors
