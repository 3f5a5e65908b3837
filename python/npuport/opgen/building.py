"""`op build`: compiles an operator's kernel, as it stands in the checkout, against the wheel."""

import hashlib
import importlib.util
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from npuport._native import opgen as native
from npuport.chips import rows
from npuport.emulator import machine, wheel
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.checkout import Checkout
from npuport.opgen.dtypes import CODES
from npuport.opgen.reading import CPP
from npuport.opgen.rendering import TEMPLATES, render

# Upstream's helpers, which the wheel has and hides. A kernel that uses one gets its file too.
_UTILITIES = ("KernelNpuOutputSize", "KernelNpuOutputDtype", "KernelNpuNewParams", "OpUtils")


class BuildError(Exception):
    """The compiler's own message."""


@dataclass(frozen=True)
class Built:
    folder: Path
    space: str
    """The operators are `torch.ops.SPACE.NAME`, so that they stand beside the wheel's."""
    names: list[str]

    @property
    def library(self) -> Path:
        return self.folder / "kernel.so"


def _package(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise UsageError(tr("building a kernel needs {name} in this environment", name=name))
    return Path(spec.origin).parent


def _wheels() -> tuple[Path, Path]:
    """The folders of torch and torch_npu."""
    torch, private = _package("torch"), wheel.fetch()
    return torch, private / "torch_npu" if private else _package("torch_npu")


def compile_flags() -> list[str]:
    torch, torch_npu = _wheels()
    others = torch_npu / "include" / "third_party"
    folders = [torch / "include", torch_npu / "include", others / "op-plugin"]
    folders += [others / "acl" / "inc", others / "hccl" / "inc"]
    return [
        *("-std=c++20", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-DNDEBUG"),
        "-DBUILD_LIBTORCH",  # Or torch_npu's headers would want Python's.
        f"-DCURRENT_VERSION=V{machine.torch_release().replace('.', 'R')}",
        f"-I{TEMPLATES / 'include'}",
        *(f"-isystem{folder}" for folder in folders),
        *shlex.split(os.environ.get("CXXFLAGS", "")),
    ]


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "")) or ["c++"]


def run_compiler(folder: Path, *arguments: str) -> None:
    result = subprocess.run([*compiler(), *arguments], cwd=folder, capture_output=True, text=True)
    if result.returncode != 0:
        raise BuildError(result.stderr.strip())


def tables_header() -> str:
    """What npuport_hidden.h needs of data/chips.tsv and data/dtypes.tsv."""
    chips = rows("chips")
    prefixes = [(p, chip["soc_version"]) for chip in chips for p in chip["test_prefixes"].split()]
    prefixes.append(("Ascend310B", "Ascend310B1"))  # torch_npu runs on it; the emulator does not.
    prefixes.sort(key=lambda pair: -len(pair[0]))
    values = {"dtypes": rows("dtypes"), "carried": CODES.values()}
    return render("tables.h", chips=chips, prefixes=prefixes, **values)


def _sources(
    checkout: Checkout, kernel: str, space: str, prototype: native.Prototype | None
) -> tuple[dict[str, str], list[str]]:
    """The files to put in the build's folder, and the operators that they register."""
    code = checkout.text(kernel)
    words = set(re.findall(r"\w+", code))
    defined = {f.name for f in native.cpp_functions(kernel, code, CPP) if f.space == "op_api"}
    symbolic = checkout.registered("symint")
    custom = checkout.registered()
    mentioned = [
        (entry.schema, name in symbolic)
        for name, entry in checkout.operators().items()
        if entry.schema.cpp_name(name in symbolic) in (words if name in custom else defined)
    ]
    own = [pair for pair in mentioned if pair[0].cpp_name(pair[1]) in defined]
    values = {"space": space, "own": own, "mentioned": mentioned, "prototype": prototype}
    files = {
        kernel: code,
        "npuport_tables.h": tables_header(),
        "binding.cpp": render("binding.cpp", kernel=kernel, code=code, **values),
        "op_plugin/OpApiInterface.h": render("interface.h", **values),
        "op_plugin/AclOpsInterface.h": '#include "op_plugin/OpApiInterface.h"\n',
    }
    for stem in (f"op_plugin/utils/{name}" for name in _UTILITIES):
        if checkout.exists(source := f"{stem}.cpp"):
            text = checkout.text(source)
            if any(function.name in words for function in native.cpp_functions(source, text, CPP)):
                files |= {source: text, f"{stem}.h": checkout.text(f"{stem}.h")}
    return files, [schema.full_name for schema, _ in own]


def build(checkout: Checkout, name: str, prototype: native.Prototype | None = None) -> Built:
    """Build, unless nothing has changed. With a prototype, `SPACE.direct` calls aclnn bare."""
    entry = checkout.entry(name)
    kernels = checkout.kernels(entry.schema)
    if not kernels:
        cause = (
            tr("upstream's generator writes it") if entry.has("gen_opapi") else tr("it has none")
        )
        raise UsageError(
            tr("there is no aclnn kernel of {name} to build: {cause}", name=name, cause=cause)
        )

    kernel = kernels[0].place.file
    folder = checkout.root.resolve() / "build" / "npuport" / name
    space = f"npuport_{name.replace('.', '_')}"
    files, names = _sources(checkout, kernel, space, prototype)
    built = Built(folder, space, names)

    flags = ["-I.", *compile_flags()]
    ours = [path.read_text() for path in sorted((TEMPLATES / "include").rglob("*.h"))]
    state = hashlib.sha256(
        repr((files, flags, ours, machine.installed("torch"))).encode()
    ).hexdigest()
    stamp = folder / "state"
    if built.library.exists() and stamp.exists() and stamp.read_text() == state:
        return built
    stamp.unlink(missing_ok=True)
    for file, text in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text, encoding="utf-8")

    units = [file for file in files if file.endswith(".cpp") and file != kernel]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda unit: run_compiler(folder, *flags, "-c", unit, f"-o{unit}.o"), units))
    run_compiler(
        folder,
        *("-shared", f"-o{built.library.name}", *(f"{unit}.o" for unit in units)),
        *(f"-L{package / 'lib'}" for package in _wheels()),
        *("-ltorch_npu", "-ltorch_cpu", "-lc10", "-ldl"),
        "-Wl,--no-undefined,--gc-sections,-Bsymbolic",
    )
    stamp.write_text(state)
    return built
