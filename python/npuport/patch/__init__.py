"""Adapt a library to the NPU at run time, without editing it. See docs/patch.md."""

import os

from npuport.patch import calls
from npuport.patch.aliases import (
    bootstrap_default_aliases,
    inject_module_alias,
    inject_module_aliases_batch,
    remove_module_alias,
)
from npuport.patch.calls import never_called, track_calls
from npuport.patch.conditions import ConditionalPatch, conditional, is_torch_npu_available
from npuport.patch.drift import expects, fingerprint
from npuport.patch.errors import PatchConflict, PatchError
from npuport.patch.members import NPUPatchHelper, original, wrapper
from npuport.patch.operations import D, DictMode, DictPatch, L, ListMode, ListPatch, PatchOperation
from npuport.patch.summary import get_patch_summary, print_patch_summary, record_patch_entry
from npuport.patch.variables import NPUVariablePatcher

__all__ = [
    "ConditionalPatch",
    "D",
    "DictMode",
    "DictPatch",
    "L",
    "ListMode",
    "ListPatch",
    "NPUPatchHelper",
    "NPUVariablePatcher",
    "PatchConflict",
    "PatchError",
    "PatchOperation",
    "bootstrap_default_aliases",
    "conditional",
    "expects",
    "fingerprint",
    "get_patch_summary",
    "inject_module_alias",
    "inject_module_aliases_batch",
    "is_torch_npu_available",
    "never_called",
    "original",
    "print_patch_summary",
    "record_patch_entry",
    "remove_module_alias",
    "track_calls",
    "wrapper",
]

if os.environ.get("NPUPORT_TRACK_CALLS") == "1":
    calls.report_at_exit()
