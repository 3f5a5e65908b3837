"""What npuport adds to the import of torch and torch_npu, in CPU time.

    python benchmarks/startup.py [--rounds N]

An import varies by more than that from run to run. So the parts are timed by themselves: the
command around a program that does nothing, and the loading of the observer within an import.
"""

import argparse
import resource
import statistics
import subprocess
import sys

RUN = [sys.executable, "-m", "npuport", "run", "--emulate"]
IMPORT = """
import sys, time
attach = sys.modules["_npuport_attach"]
load_observer = attach._attach
def timed():
    start = time.process_time()
    load_observer()
    print(time.process_time() - start)
attach._attach = timed
start = time.process_time()
import torch, torch_npu
print(time.process_time() - start)
"""


def seconds(command: list[str]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def one_round() -> tuple[float, float, float]:
    nothing = [sys.executable, "-c", ""]
    command = seconds([*RUN, *nothing]) - seconds(nothing)
    output = subprocess.check_output([*RUN, sys.executable, "-c", IMPORT])
    observer, imports = map(float, output.split())
    return command, observer, imports - observer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = [one_round() for _ in range(parser.parse_args().rounds)]
    command, observer, imports = map(statistics.median, zip(*rounds, strict=True))
    print(f"torch and torch_npu                       {imports:.3f} s")
    print(f"`npuport run`, with its start-up scripts  {command:.3f} s")
    print(f"The observer                              {observer:.3f} s")
    print(f"Added: {command + observer:.3f} s, {(command + observer) / imports:.1%} of the imports")


if __name__ == "__main__":
    main()
