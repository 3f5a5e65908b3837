"""The start-up script of each Python in a session. It imports neither npuport nor torch.

It makes the private torch_npu importable. Under the emulator it also offers CANN's module `acl`,
waits for the import of torch_npu, and loads the observer (src/emulator/observer) just before.
"""

from __future__ import annotations

import ctypes
import importlib.abc
import json
import os
import sys
import sysconfig
import warnings
from pathlib import Path


def _release(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _inductor_cache() -> str:
    """torch._inductor's default_cache_dir(), which takes a second to import."""
    import getpass
    import tempfile

    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = f"uid_{os.getuid()}"
    return str(Path(tempfile.gettempdir(), f"torchinductor_{user}"))


def _attach() -> None:
    import torch

    toolkit = Path(os.environ["NPUPORT_TOOLKIT"])
    built_for = toolkit.parent.name.removeprefix("torch").replace("_", ".")
    if _release(torch.__version__) != built_for:
        raise ImportError(
            f"npuport was started beside torch {built_for}, and {sys.executable} has torch "
            f"{torch.__version__}. Install npuport in that environment, and start it there."
        )
    libraries: list[str | Path] = [
        Path(__file__).parents[1],
        Path(torch.__file__).parent,
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
        *(entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")),
        *filter(None, [os.environ.get("NPUPORT_TORCH_NPU")]),
        sysconfig.get_path("scripts"),
        # Triton's own functions, and the code that torch.compile generates.
        *filter(None, [json.loads(os.environ.get("NPUPORT_INTERPRETER") or "{}").get("folder")]),
        os.environ.get("TORCHINDUCTOR_CACHE_DIR") or _inductor_cache(),
    ]
    # torch_npu says this of a plain copy too. A call that asks for a format, such as
    # npu_format_cast, comes through torch._ops, and keeps the warning.
    warnings.filterwarnings(
        "ignore", "Cannot create tensor with internal format", module=r"(?!torch\._ops)"
    )
    observer = ctypes.PyDLL(str(toolkit / "lib64" / "libnpuport_observer.so"))
    folders = [os.fsencode(f"{Path(folder)}{os.sep}") for folder in libraries]
    observer.npuport_observe((ctypes.c_char_p * (len(folders) + 1))(*folders, None))


class _BeforeTorchNpu(importlib.abc.MetaPathFinder):
    """Finds nothing. torch_npu imports its extension after torch, whichever was asked for first."""

    attached = False

    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname == "torch_npu._C" and not self.attached:
            _attach()
            self.attached = True


if private_copy := os.environ.get("NPUPORT_TORCH_NPU"):
    sys.path.append(private_copy)
if os.environ.get("NPUPORT_DEVICE") == "emulator":
    sys.path.append(str(Path(__file__).with_name("offered")))
    sys.meta_path.insert(0, _BeforeTorchNpu())
