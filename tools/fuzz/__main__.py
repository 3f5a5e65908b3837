"""Fuzzes one target with Atheris. It stops at the first fault, saves the input and exits with 1."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import atheris

from tools.fuzz import sanitized, targets
from tools.fuzz.sample import Sample

_SECONDS_PER_INPUT = 20


def _dictionary(words: Iterable[str]) -> str:
    pieces = sorted({piece for word in words for piece in word.split("@@") if piece})
    return "".join(
        '"\\x{}"\n'.format(piece.encode().hex(" ").replace(" ", "\\x")) for piece in pieces
    )


def _write_corpus(folder: Path, samples: Sequence[Sample], names: Sequence[str]) -> None:
    """An input's first byte chooses its name."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, data) in enumerate(samples):
        (folder / f"sample-{number}").write_bytes(bytes([names.index(name)]) + data)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    add = parser.add_argument
    add("target", choices=[module.name for module in pkgutil.iter_modules(targets.__path__)])
    add("--seconds", type=int, default=600)
    add("--seed", type=int, default=1)
    add("--build", type=Path, help="a build with -DNPUPORT_SANITIZE=ON, to use for the run")
    add("--keep", type=Path, default=Path("build/fuzz"), help="for the corpus, and what fails")
    add("--replay", type=Path, metavar="FILE", help="only check this saved input")
    args = parser.parse_args()
    if args.build:
        sanitized.use(args.build)
    with atheris.instrument_imports(include=["npuport"], enable_loader_override=False):
        target = importlib.import_module(f"{targets.__name__}.{args.target}")
    samples = target.samples()
    names = sorted({sample.name for sample in samples})

    def check(data: bytes) -> None:
        if data:
            target.check(Sample(names[data[0] % len(names)], data[1:]))

    if args.replay:
        check(args.replay.read_bytes())
        return
    keep = args.keep / args.target
    _write_corpus(keep / "corpus", samples, names)
    (keep / "words.dict").write_text(_dictionary(target.WORDS))
    options = {
        "max_total_time": args.seconds,
        "seed": args.seed,
        "timeout": _SECONDS_PER_INPUT,
        "dict": keep / "words.dict",
        "artifact_prefix": f"{keep}/",
    }
    flags = [f"-{name}={value}" for name, value in options.items()]
    atheris.Setup([sys.argv[0], *flags, str(keep / "corpus")], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
