"""What a patch costs: for each call of a replaced function, and to import."""

import subprocess
import sys
import timeit

from npuport.patch import NPUPatchHelper, conditional


class Plain:
    def double(self, x: int) -> int:
        return x + x


class Target:
    def double(self, x: int) -> int:
        return 2 * x


@conditional.only(lambda: True)
class Replacement(NPUPatchHelper, target=Target):
    def double(self, x: int) -> int:
        return x + x


def call_seconds(thing: object) -> float:
    return timeit.timeit("thing.double(1)", globals={"thing": thing}, number=1_000_000)


def import_seconds(module: str) -> float:
    code = f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def main() -> None:
    Replacement.apply_patch()
    calls = [(call_seconds(Target()), call_seconds(Plain())) for _ in range(15)]
    patched, plain = map(min, zip(*calls, strict=True))
    print(f"A call of a replaced method: {patched / plain:.2f} times a plain one's time")
    imports = [(import_seconds("npuport.patch"), import_seconds("numpy")) for _ in range(15)]
    ours, numpy = map(min, zip(*imports, strict=True))
    print(f"import npuport.patch: {ours / numpy:.2f} times import numpy's time")


if __name__ == "__main__":
    main()
