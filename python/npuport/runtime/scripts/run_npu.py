#!/usr/bin/env python3
"""Run this project's NPU port without applying it. Written by npuport.

    python run_npu.py SCRIPT [ARGS...]      a Python or shell script
    python run_npu.py -m MODULE [ARGS...]   a module
    python run_npu.py PROGRAM [ARGS...]     any other program, such as torchrun
    python run_npu.py --model PATH --input PATH [--output PATH]

The command, and each process that it starts, sees FILE.npu in FILE's place.
Everything else that it reads and writes is real, unless you give --scratch.
"""

from __future__ import annotations

import argparse
import hashlib
import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any, NoReturn

from ..sandbox.isolation import NoSandboxError, Sandbox
from ..sandbox.substitution import substitute_ported_files
from ..sandbox.supervisor import execute, supervise
from ..sandbox.temporary import temporary_folder

ROOT = Path(__file__).resolve().parent


def fail(message: str) -> NoReturn:
    print(f"run_npu.py: {message}", file=sys.stderr)
    sys.exit(2)


def ported_files() -> dict[Path, Path]:
    """Each original's ported file. Rejects one that is older than its original."""
    try:
        recorded = json.loads((ROOT / "npu_port.json").read_bytes())["twins"]
    except (OSError, ValueError, KeyError) as error:
        fail(f"cannot read npu_port.json ({error}); run `npuport review` again")
    found = {}
    for name, origin in recorded.items():
        original, port = ROOT / name, ROOT / f"{name}.npu"
        # They are one file already under an outer run_npu.py.
        if original.is_file() and port.is_file() and not original.samefile(port):
            if hashlib.sha256(original.read_bytes()).hexdigest() != origin["original"]:
                fail(f"{name} has changed since it was ported; run `npuport review` again")
            found[original] = port
    return found


def command_for(words: list[str]) -> list[str]:
    first, *rest = words
    if first == "-m":
        return [sys.executable, first, *rest]
    if "/" not in first and not first.endswith((".py", ".sh")) and shutil.which(first):
        return words
    for script in (Path(first), ROOT / first):
        if script.is_file():
            runner = {".py": [sys.executable], ".sh": ["bash"]}.get(script.suffix, [])
            return [*runner, str(script.parent.resolve() / script.name), *rest]
    fail(f"no such script or program: {first}")


def environment_for(ported: dict[Path, Path]) -> dict[str, str]:
    """Ours, with a PYTHONPATH that finds a ported package before an installed copy of it."""
    folders = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    for original in sorted(ported):
        top = next(folder for folder in original.parents if not (folder / "__init__.py").exists())
        if top != original.parent:
            folders.append(str(top))
    return {**os.environ, "PYTHONPATH": os.pathsep.join(dict.fromkeys(folders))}


def run_in_place(command: list[str], ported: dict[Path, Path]) -> NoReturn:
    try:
        substitute_ported_files(ported)
    except OSError as error:
        fail(
            f"this machine allows neither a mount namespace nor ptrace ({error}). "
            "Run `npuport apply`, and then the command itself"
        )
    execute(command, environment_for(ported))


def run_in_sandbox(command: list[str], ported: dict[Path, Path]) -> int:
    """Gives the command's exit status, as a shell would."""
    replaced = {str(path.relative_to(ROOT)): port.read_bytes() for path, port in ported.items()}
    with temporary_folder() as folder:
        sandbox = Sandbox.choose(ROOT, folder / "sandbox")
        sandbox.clear()
        environment = environment_for(ported)
        status = supervise(lambda: sandbox.start(command, Path.cwd(), environment, replaced))
    return status if status >= 0 else 128 - status


def load_model(path: Path, device: str, unpickle: bool) -> Any:
    import pickle
    import zipfile

    import torch

    if path.is_dir():
        import transformers

        config = transformers.AutoConfig.from_pretrained(path, trust_remote_code=False)
        kind = (config.architectures or ["AutoModel"])[0]
        return getattr(transformers, kind).from_pretrained(path).to(device).eval()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                return torch.jit.load(str(path), map_location="cpu").to(device).eval()
    try:
        model = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        if not unpickle:
            fail(f"{path} is a pickle, and loading it runs code. If you trust it, add --unpickle")
        model = torch.load(path, map_location="cpu", weights_only=False)
    if not isinstance(model, torch.nn.Module):
        fail(f"{path} holds weights but no model; run the project's script: run_npu.py SCRIPT")
    return model.to(device).eval()


def load_input(path: Path, model: Path) -> Any:
    """A tensor, a sequence of positional arguments or a dictionary of named ones."""
    import numpy as np
    import torch

    if path.suffix == ".txt":
        if not model.is_dir():
            fail("text input needs a transformers model folder, for its tokenizer")
        import transformers

        tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        return dict(tokenizer(path.read_text(encoding="utf-8-sig"), return_tensors="pt"))
    if path.suffix == ".npy":
        array = torch.from_numpy(np.load(path))
        return array.float() if array.dtype == torch.float64 else array
    if path.suffix == ".json":
        return torch.tensor(json.loads(path.read_bytes()))
    return torch.load(path, map_location="cpu", weights_only=True)


def infer(model_path: Path, input_path: Path, output_path: Path | None, unpickle: bool) -> None:
    """One forward pass. It runs on the port, where a pickled model finds its classes."""
    import npu_compat
    import torch
    from torch.utils._pytree import tree_map_only

    device = npu_compat.get_device()
    try:
        model = load_model(model_path, device, unpickle)
        given = load_input(input_path, model_path)
    except Exception as error:  # Unpickling can raise anything.
        fail(f"cannot load {model_path} with {input_path}: {error}")
    given = tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), given)
    with torch.no_grad():
        if isinstance(given, dict):
            result = model(**given)
        else:
            result = model(*given) if isinstance(given, (list, tuple)) else model(given)
    result = tree_map_only(torch.Tensor, torch.Tensor.cpu, result)
    print(f"Ran on {device}.\n{result}")
    if output_path:
        torch.save(result, output_path)


def main() -> int:
    parser = argparse.ArgumentParser(
        usage=argparse.SUPPRESS,
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--scratch", action="store_true", help="discard whatever the command writes")
    add("--model", type=Path, help="a pickled module, TorchScript, or a transformers folder")
    add("--unpickle", action="store_true", help="let --model run the code of a pickled module")
    add("--input", type=Path, help="a .pt, .npy or .json file, or .txt for transformers")
    add("--output", type=Path, help="save the model's result here, with torch.save")
    add("--ported", action="store_true", help=argparse.SUPPRESS)
    add("-m", dest="module", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = parser.parse_args()
    words = ["-m", *args.module, *args.command] if args.module else args.command

    if args.model or args.input:
        if words or not (args.model and args.input):
            fail("--model and --input go together, and with no script")
        for path in (args.model, args.input):
            if not path.exists():
                fail(f"no such file: {path}")
            if args.output and args.output.exists() and args.output.samefile(path):
                fail(f"--output would replace {path}")
        if args.ported:
            infer(args.model, args.input, args.output, args.unpickle)
            return 0
        words = [str(Path(__file__).resolve()), "--ported", *sys.argv[1:]]
    if not words:
        fail("nothing to run; name a script, or give --model and --input (see --help)")
    if importlib.util.find_spec("torch_npu") is None:
        print("run_npu.py: torch_npu is not installed, so no NPU is used", file=sys.stderr)
    command, ported = command_for(words), ported_files()
    try:
        return (run_in_sandbox if args.scratch else run_in_place)(command, ported)
    except (OSError, NoSandboxError) as error:
        fail(str(error))


if __name__ == "__main__":
    sys.exit(main())
