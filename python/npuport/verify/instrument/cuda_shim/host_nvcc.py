"""Stands between GCC's preprocessor and its compiler, and takes out what only nvcc reads.

GCC runs each of its programs through this one, as `-wrapper` asks.
"""

import os
import re
import sys
from pathlib import Path

_MARKER = re.compile(r'^(# \d+ "(.*)"[ \d]*\n)', re.M)
_LAUNCH = re.compile(
    r"(?P<kernel>\(\s*)?[\w:]+\s*(?:<(?:[^<>;]|<[^<>;]*>)*>\s*)?(?(kernel)\)\s*)<<<(?P<shape>[^;]*?)>>>"
)
_KERNEL = re.compile(r"\b__global__\b[\w\s]*?(\w+)\s*\(")
_ADDRESS = re.compile(
    r"\(\s*(?:const\s+)?void\s*\*\s*\)\s*&?\s*((\w+)(?:\s*<(?:[^<>;]|<[^<>;]*>)*>)?)"
)
_DYNAMIC = re.compile(
    r"extern\s+__shared__\s+(?:__attribute__\s*\(\(.*?\)\)\)\s*)?([^;\[]*?)(\w+)\s*\[\s*\]"
)
# The reference's tensors are the host's.
_ON_THE_HOST = {
    r"(?:\.type\(\)\s*)?\.is_cuda\(\)": ".is_cpu()",
    # Older releases of torch dispatched on this, and its authors built the project with one.
    r"(\bthe_type\s*=[^;]*)\.type\(\)\s*;": r"\1.scalar_type();",
    r"\bkCUDA\b": "kCPU",
    r"\b(DispatchKey|DeviceType)::(\s*(?:Autograd)?)CUDA\b": r"\1::\2CPU",
    r"\b__shared__\b": "thread_local",
    r"\b__global__\b": "",
}


def _launch(found: re.Match[str]) -> str:
    kernel = found[0].partition("<<<")[0]
    return f"host_cuda::launch([=](auto... all) {{ {kernel}(all...); }}, {found['shape']})"


def for_the_host(preprocessed: str, libraries: tuple[str, ...]) -> str:
    """Changes all but the headers under the folders `libraries`."""
    first, *rest = _MARKER.split(preprocessed)
    runs: list[list[str]] = [[first]]
    is_own = False
    for marker, file, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if is_own == file.startswith(libraries):
            is_own = not is_own
            runs.append([])
        # A marker may stand in the middle of a launch.
        runs[-1].append(text if is_own and runs[-1] else marker + text)
    texts = ["".join(run) for run in runs]
    kernels = set(_KERNEL.findall("".join(texts[1::2])))

    def address(cast: re.Match[str]) -> str:
        return f"host_cuda::address_of({cast[1]})" if cast[2] in kernels else cast[0]

    for index in range(1, len(texts), 2):
        text = _LAUNCH.sub(_launch, texts[index]) if "<<<" in texts[index] else texts[index]
        text = _DYNAMIC.sub(r"auto* \2 = npu_port::dynamic_ubuf<\1>()", text)
        text = _ADDRESS.sub(address, text)
        for pattern, replacement in _ON_THE_HOST.items():
            text = re.sub(pattern, replacement, text)
        texts[index] = text
    return "".join(texts)


def main(torch_headers: str, *command: str) -> None:
    if "-fpreprocessed" in command:
        source = Path(command[command.index("-fpreprocessed") + 1])
        libraries = (torch_headers, "/usr/include", "/usr/lib", "<")
        source.write_text(for_the_host(source.read_text("latin-1"), libraries), "latin-1")
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
