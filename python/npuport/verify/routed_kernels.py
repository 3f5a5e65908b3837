"""Which lines of a ported C++ file ran, where its kernels run as Triton or as torch."""

import re
from collections.abc import Collection

_TOKEN = re.compile(
    rb"""(?P<route>\bNPU_(?:TRITON|SLOT)\s*\((?=\s*R"))
    | R"(?P<mark>\w*)\(.*?\)(?P=mark)" | //[^\n]* | /\*.*?\*/
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])'
    | \b__global__\b | [{};]""",
    re.VERBOSE | re.DOTALL,
)


def lines_that_ran(content: bytes, launched: Collection[int]) -> set[int]:
    """Of a file that was built. `launched` has a line of each route that a launch took.

    A kernel that has a route counts only if it was launched, and only up to the route's end:
    the C++ after that is for other chips.
    """
    ran = set(range(1, len(content.splitlines()) + 1))
    line, counted = 1, 0
    start = route = route_end = depth = 0
    for token in _TOKEN.finditer(content):
        line += content.count(b"\n", counted, token.start())
        counted = token.start()
        if token["route"]:
            route, route_end, depth = line, 0, 1
        elif not route:
            start = line if token[0] == b"__global__" else start
        elif token[0] == b";":
            route_end = route_end or line
        elif token[0] in (b"{", b"}"):
            depth += 1 if token[0] == b"{" else -1
            if not depth:
                was_launched = any(route <= each <= route_end for each in launched)
                ran -= set(range(route_end + 1 if was_launched else start or route, line + 1))
                start = route = 0
    return ran
