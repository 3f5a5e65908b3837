"""The folder of C++ headers that a port's ported files include."""

import hashlib
import re

from npuport.chips import rows
from npuport.port import RUNTIME
from npuport.port.bundle import bundle_script

FOLDER = "npu_include/"

_ASCEND_NAME = re.compile(r"acl|ACL_|Hccl|HCCL_|asc_|bfloat16|\w+x2$")


def header_files() -> dict[str, bytes]:
    """Each file's content, by its path in the folder."""
    source = RUNTIME / "include"
    paths = sorted(path for path in source.rglob("*") if path.suffix in (".h", ".py"))
    files = {path.relative_to(source).as_posix(): path.read_bytes() for path in paths}
    del files["routed/launcher.py"], files["routed/scalars.py"]
    launcher = _as_header(bundle_script(source / "routed" / "launcher.py"))
    return files | {"cuda/names.h": _names_on_cuda().encode(), "routed/launcher.h": launcher}


def _as_header(python: bytes) -> bytes:
    """So that an extension carries the launcher, wherever it is installed."""
    name = f"npu_launcher_{hashlib.sha256(python).hexdigest()[:8]}"
    return (
        "// What launches a kernel on a chip with no SIMT mode. Written by npuport.\n"
        "#pragma once\n\nnamespace npu_port::routed {\n"
        f'constexpr char launcher_name[] = "{name}";\n'
        f'constexpr char launcher_source[] = R"python({python.decode()})python";\n'
        "}\n"
    ).encode()


def _names_on_cuda() -> str:
    """Macros that undo the table, so that a ported file still compiles for a GPU."""
    macros: dict[str, str] = {}
    wrapped = []  # `npu_port::aclrtFree` becomes `npu_port::cudaFree`.
    for row in rows("scan/cuda_names"):
        form = row["npu"].removeprefix("npu_port::")
        name, _, arguments = form.removesuffix(")").partition("(")
        if _ASCEND_NAME.match(name) and name not in macros:  # The first row is the plainest.
            macros[name] = _undo(row["name"], arguments) if arguments else f" {row['name']}"
            wrapped += [row["name"]] * (form != row["npu"])
    lines = [f"#define {name}{rest}\n" for name, rest in macros.items()]
    lines += ["\nnamespace npu_port {\n", *(f"using ::{name};\n" for name in wrapped), "}\n"]
    return f"// Ascend's names, on CUDA. Written by npuport.\n#pragma once\n\n{''.join(lines)}"


def _undo(cuda_name: str, arguments: str) -> str:
    if arguments.endswith("..."):  # A shuffle or a vote, which lost its mask.
        return f"(...) {cuda_name}(0xffffffff, __VA_ARGS__)"
    given = arguments.split(", ")
    passed = {}
    for index, argument in enumerate(given):
        if found := re.search(r"(&?)\$(\d)", argument):
            passed[found[2]] = f"*(a{index})" if found[1] else f"a{index}"
    parameters = ", ".join(f"a{index}" for index in range(len(given)))
    return f"({parameters}) {cuda_name}({', '.join(passed[key] for key in sorted(passed))})"
