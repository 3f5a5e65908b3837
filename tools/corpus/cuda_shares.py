"""How much of some checkouts' CUDA C++ is carried over to the 950, and whether the ports parse.

python tools/corpus/cuda_shares.py CHECKOUT...
"""

import re
import sys
from collections import Counter
from pathlib import Path

import tree_sitter_cuda
from tree_sitter import Language, Parser

from npuport.chips import find_chip
from npuport.scan import scan

SUFFIXES = {".cu", ".cuh", ".cpp", ".cc", ".h", ".hpp"}
PARSER = Parser(Language(tree_sitter_cuda.language()))
NO_CODE = re.compile(rb'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
RUNTIME_CALL = re.compile(rb"\bcuda[A-Z]\w*(?=\s*\()")


def parses(text: bytes) -> bool:
    """The grammar is CUDA's, so Ascend C's two qualifiers are read as the ones they replace."""
    text = text.replace(b"__aicore__", b"__device__").replace(b"__ubuf__", b"__shared__")
    return not PARSER.parse(text).root_node.has_error


def body_of_kernel(lines: list[bytes], first: int) -> range:
    depth = 0
    for number, line in enumerate(lines[first - 1 :], start=first):
        depth += line.count(b"{") - line.count(b"}")
        if depth == 0 and (b"}" in line or b";" in line):
            return range(first, number + 1)
    return range(first, len(lines) + 1)


def measure(root: Path) -> Counter[str]:
    found = scan(root, find_chip("950"))
    counts = Counter({"unreadable": sum(Path(u.file).suffix in SUFFIXES for u in found.unreadable)})
    for path in root.rglob("*"):
        if path.suffix not in SUFFIXES or not path.is_file():
            continue
        name, before = path.relative_to(root).as_posix(), path.read_bytes()
        after = found.ported_files[name].content if name in found.ported_files else before
        calls, left = (len(RUNTIME_CALL.findall(NO_CODE.sub(b"", t))) for t in (before, after))
        counts.update({"calls": calls, "calls carried": calls - left})
        if after != before and parses(before) and not parses(after):
            counts["new parse errors"] += 1
            print("does not parse:", name)
        own = [blocker for blocker in found.blockers if blocker.finding.file == name]
        open_lines = {blocker.finding.line for blocker in own if blocker.state == "open"}
        for kernel in (blocker for blocker in own if "__global__" in blocker.gpu_api):
            lines = body_of_kernel(before.splitlines(), kernel.finding.line)
            counts.update({"kernels": 1, "kernels carried": int(open_lines.isdisjoint(lines))})
    return counts


if __name__ == "__main__":
    total: Counter[str] = Counter()
    for checkout in sys.argv[1:]:
        total += (measured := measure(Path(checkout)))
        print(Path(checkout).name, dict(measured))
    for what in ("calls", "kernels"):
        print(f"{what}: {total[f'{what} carried']} of {total[what]} carried over")
    sys.exit(total["unreadable"] + total["new parse errors"] > 0)
