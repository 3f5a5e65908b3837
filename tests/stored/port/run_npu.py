#!/usr/bin/env python3
"""Run this project's NPU port without applying it. Written by npuport.

    python run_npu.py SCRIPT [ARGS...]      a Python or shell script
    python run_npu.py -m MODULE [ARGS...]   a module
    python run_npu.py PROGRAM [ARGS...]     any other program, such as torchrun
    python run_npu.py --model PATH --input PATH [--output PATH]

The command runs in an overlay: a mirror of the project with each FILE.npu in FILE's place.
Files that it writes there are moved into the project when it ends.
"""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import hashlib
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parent
OVERLAYS = ROOT / ".npu_overlay"
# A folder with no twin and more files than this (a data set) is linked whole.
MIRROR_LIMIT = 2000


def fail(message: str) -> NoReturn:
    print(f"run_npu.py: {message}", file=sys.stderr)
    sys.exit(2)


def find_twins() -> set[Path]:
    """The originals that have a twin. Refuses a twin that is older than its original."""
    try:
        recorded = json.loads((ROOT / "npu_port.json").read_bytes())["twins"]
    except (OSError, ValueError, KeyError) as error:
        fail(f"cannot read npu_port.json ({error}); run `npuport review` again")
    originals = set()
    for name, origin in recorded.items():
        original = ROOT / name
        if original.is_file() and twin_of(original).is_file():
            if hashlib.sha256(original.read_bytes()).hexdigest() != origin["original"]:
                fail(f"{name} has changed since its twin was made; run `npuport review` again")
            originals.add(original)
    return originals


def twin_of(original: Path) -> Path:
    return original.with_name(original.name + ".npu")


def is_bulky(folder: Path) -> bool:
    count = 0
    for _, subfolders, files in os.walk(folder):
        count += len(subfolders) + len(files)
        if count > MIRROR_LIMIT:
            return True
    return False


def identity(path: Path) -> list[int]:
    """What changes when a file is written or replaced."""
    status = path.lstat()
    return [status.st_ino, status.st_mtime_ns, status.st_size]


class Overlay:
    """A mirror of the path from / to the project, so that ../data is found as before.

    Files are hard links: they cost no space, and unlike symbolic links they do not lead
    `Path(__file__).resolve()` back to the originals. A scratch overlay holds copies.
    """

    def __init__(self, folder: Path, scratch: bool = False) -> None:
        self.folder = folder
        self.scratch = scratch
        self.tree = folder / "tree"
        self.manifest = folder / "manifest.json"
        self.twins: set[Path] = set()
        self.placed: dict[str, list[int]] = {}

    def inside(self, path: Path) -> Path:
        return self.tree / path.relative_to("/")

    def outside(self, path: Path) -> Path:
        return "/" / path.relative_to(self.tree)

    def build(self, twins: set[Path]) -> None:
        self.twins = twins
        needed = {folder for path in (*twins, ROOT / "npu_port.json") for folder in path.parents}
        self._mirror(Path("/"), needed)
        manifest = {
            "format": 1,
            "root": str(ROOT),
            "twins": [str(path) for path in twins],
            "placed": self.placed,
        }
        if not self.scratch:
            self.manifest.write_text(json.dumps(manifest))

    def _mirror(self, folder: Path, needed: set[Path]) -> None:
        self.inside(folder).mkdir()
        in_project = folder == ROOT or ROOT in folder.parents
        entries = {path for path in needed if path.parent == folder != path}
        with contextlib.suppress(PermissionError):
            entries.update(folder.iterdir())
        for path in entries:
            if path in (OVERLAYS, self.folder) or path.name == "__pycache__":
                continue
            if path in needed:
                self._mirror(path, needed)
                continue
            target = self.inside(path)
            if in_project and path.is_symlink() and path not in self.twins:
                link = Path(os.readlink(path))  # noqa: PTH115 (Path.readlink needs Python 3.9)
                target.symlink_to(self.inside(link) if ROOT in link.parents else link)
            elif in_project and path.is_file():
                self._place(path, target)
                continue
            elif in_project and path.is_dir() and self._is_mirrored(path):
                self._mirror(path, needed)
                continue
            else:
                target.symlink_to(path)
            self.placed[str(path)] = identity(target)

    def _is_mirrored(self, folder: Path) -> bool:
        if folder.name == ".git" or (folder / "pyvenv.cfg").exists():
            return False
        return self.scratch or (folder / "__init__.py").exists() or not is_bulky(folder)

    def _place(self, path: Path, target: Path) -> None:
        source = twin_of(path) if path in self.twins else path
        if not self.scratch:
            with contextlib.suppress(OSError):  # another file system, or another user's file
                os.link(source.resolve(), target)
                # Writes go straight through a link, so only its replacement is news.
                self.placed[str(path)] = identity(target)[:1]
                return
        if not os.access(source, os.R_OK):
            target.symlink_to(source)
        else:
            shutil.copy2(source, target)
        self.placed[str(path)] = identity(target)

    def close(self) -> None:
        """Move what was written into the project, and remove the overlay."""
        if self.manifest.exists():
            manifest = json.loads(self.manifest.read_text())
            if manifest["root"] != str(ROOT):
                return  # It came along with a copy of another project, whose files these are.
            self.twins = {Path(name) for name in manifest["twins"]}
            self.placed = manifest["placed"]
            try:
                self._keep(self.tree)
            except OSError as error:
                kept = self.inside(ROOT)
                fail(f"cannot move the program's output into the project ({error}); see {kept}")
        shutil.rmtree(self.folder)

    def _keep(self, folder: Path) -> None:
        for path in list(folder.iterdir()):
            home = self.outside(path)
            placed = self.placed.get(str(home))
            if path.name == "__pycache__" or (placed and placed == identity(path)[: len(placed)]):
                continue
            if path.is_dir() and not path.is_symlink():
                home.mkdir(exist_ok=True)
                self._keep(path)
                continue
            if home in self.twins:
                home = twin_of(home)
            if path.is_symlink():
                link = Path(os.readlink(path))  # noqa: PTH115
                if self.tree in link.parents:
                    path.unlink()
                    path.symlink_to(self.outside(link))
                if home.is_symlink():
                    home.unlink()
            shutil.move(str(path), str(home))


@contextlib.contextmanager
def overlay_of_project(scratch: bool) -> Iterator[tuple[Overlay, int]]:
    """An overlay, and a lock that marks it as in use for as long as any process holds it."""
    twins = find_twins()
    for manifest in OVERLAYS.glob("*/manifest.json"):
        with contextlib.suppress(BlockingIOError), locked(manifest.parent):
            Overlay(manifest.parent).close()  # Its run was killed: rescue what it wrote.
    beside = not scratch and os.access(ROOT, os.W_OK)
    if beside:
        OVERLAYS.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=OVERLAYS if beside else None)).resolve()
    overlay = Overlay(folder, scratch)
    with locked(folder) as lock:
        try:
            overlay.build(twins)
            yield overlay, lock
        finally:
            overlay.close()
            with contextlib.suppress(OSError):  # Another run is using it.
                OVERLAYS.rmdir()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)


def redirected(word: str, overlay: Overlay) -> str:
    """A command-line word, pointed into the overlay if it names a file that has a twin."""
    option, equals, value = word.rpartition("=")
    if Path(os.path.realpath(value)) in overlay.twins:
        return f"{option}{equals}{overlay.inside(Path(value).resolve())}"
    return word


def command_for(words: list[str], overlay: Overlay) -> list[str]:
    first, rest = words[0], [redirected(word, overlay) for word in words[1:]]
    if first in ("-m", "-c"):
        return [sys.executable, first, *rest]
    if "/" not in first and not first.endswith((".py", ".sh")) and shutil.which(first):
        return [first, *rest]
    for script in (Path(first), ROOT / first):
        if script.is_file():
            runner = {".py": [sys.executable], ".sh": ["bash"]}.get(script.suffix, [])
            path = script.parent.resolve() / script.name
            return [*runner, str(overlay.inside(path) if ROOT in path.parents else path), *rest]
    fail(f"no such script or program: {first}")


def import_path(overlay: Overlay) -> str:
    """PYTHONPATH, such that a ported package is found before an installed copy of it."""
    given = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    folders = [
        str(overlay.inside(Path(entry).resolve()))
        if ROOT in (Path(entry).resolve() / "entry").parents
        else entry
        for entry in given
    ]
    for twin in sorted(overlay.twins):
        top = next(folder for folder in twin.parents if not (folder / "__init__.py").exists())
        if top != twin.parent:
            folders.append(str(overlay.inside(top)))
    return os.pathsep.join(dict.fromkeys(folders))


def run(words: list[str], scratch: bool) -> int:
    """Run a command in an overlay and return its exit status, as a shell would."""
    with overlay_of_project(scratch) as (overlay, lock):
        command = command_for(words, overlay)
        cwd = overlay.inside(Path.cwd())
        environment = {**os.environ, "PYTHONPATH": import_path(overlay), "PWD": str(cwd)}
        child = subprocess.Popen(command, cwd=cwd, env=environment, pass_fds=[lock])
        # The terminal sends Ctrl-C to the child too. We outlive it, to keep what it wrote.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda received, _: child.send_signal(received))
        status = child.wait()
    return status if status >= 0 else 128 - status


def load_model(path: Path, device: str) -> Any:
    import zipfile

    import torch

    if path.is_dir():
        import transformers

        config = transformers.AutoConfig.from_pretrained(path)
        kind = (config.architectures or ["AutoModel"])[0]
        return getattr(transformers, kind).from_pretrained(path).to(device).eval()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                return torch.jit.load(str(path), map_location="cpu").to(device).eval()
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


def infer(model_path: Path, input_path: Path, output_path: Path | None) -> None:
    """One forward pass. This runs inside the overlay, where a pickled model finds its classes."""
    import npu_compat
    import torch
    from torch.utils._pytree import tree_map_only

    device = npu_compat.get_device()
    try:
        model = load_model(model_path, device)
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
    add("--scratch", action="store_true", help="run in a copy, and discard what is written")
    add("--model", type=Path, help="a pickled module, TorchScript, or a transformers folder")
    add("--input", type=Path, help="a .pt, .npy or .json file, or .txt for transformers")
    add("--output", type=Path, help="save the model's result here, with torch.save")
    add("--in-overlay", action="store_true", help=argparse.SUPPRESS)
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
        if args.in_overlay:
            infer(args.model, args.input, args.output)
            return 0
        words = [str(Path(__file__).resolve()), "--in-overlay", *sys.argv[1:]]
    if not words:
        fail("nothing to run; name a script, or give --model and --input (see --help)")
    if importlib.util.find_spec("torch_npu") is None:
        print("run_npu.py: torch_npu is not installed, so no NPU is used", file=sys.stderr)
    try:
        return run(words, args.scratch)
    except OSError as error:
        fail(str(error))


if __name__ == "__main__":
    sys.exit(main())
