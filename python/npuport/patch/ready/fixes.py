"""The patches that an import applies: a port's run-time fixes, and `transfer_to_npu`."""

import importlib
import os
import re
from pathlib import Path

from npuport.language import tr
from npuport.patch.ready.base import ReadyPatch

_FIXES = Path(__file__).parents[2] / "runtime" / "fixes"


class _ByImport(ReadyPatch):
    def apply(self) -> None:
        importlib.import_module(self.target)
        self.record("applied")


class TransferToNpu(_ByImport):
    # It changes what every library believes about the machine.
    is_in_all = False

    def __init__(self) -> None:
        reason = tr(
            'The program says "cuda". torch_npu\'s transfer_to_npu sends that to the NPU, and '
            "also turns TorchScript off."
        )
        super().__init__("cuda", "torch_npu.contrib.transfer_to_npu", reason)


class RunTimeFix(_ByImport):
    def __init__(self, name: str, target: str, reason: str) -> None:
        super().__init__(name, target, reason)
        self.is_in_all = name != "float64"  # It slows a program that has no use for it.

    def why_not(self) -> str | None:
        """The fix obeys a port's variables here too."""
        off = os.environ.get("NPU_COMPAT_NO_FIXES", "").replace(",", " ").split()
        if self.name in off or "all" in off:
            return tr("named in NPU_COMPAT_NO_FIXES")
        device = os.environ.get("NPU_COMPAT_DEVICE") or "npu"
        return None if device == "npu" else tr("NPU_COMPAT_DEVICE is {device}", device=device)


def run_time_fixes() -> list[RunTimeFix]:
    """Read from their files, since an import would apply them."""
    fixes = []
    for path in sorted(_FIXES.glob("*.py")):
        source = path.read_text("utf-8")
        name = re.search(r'^@_fix\("([\w-]+)"', source, re.MULTILINE)
        only_changes_npu_compat = "..compat.lookup import" in source
        if name and not only_changes_npu_compat:
            reason = " ".join(source.split('"""')[1].partition("\n\n")[0].split())
            fixes.append(RunTimeFix(name[1], f"npuport.runtime.fixes.{path.stem}", reason))
    return fixes
