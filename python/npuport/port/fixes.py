"""Which run-time fixes a port needs. Each is defined in runtime/fixes."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from npuport.chips import Chip, rows
from npuport.diagnostics import Diagnostic
from npuport.port import RUNTIME
from npuport.port.uses import Uses

_MODEL_LIBRARIES = ("diffusers", "open_clip", "sentence_transformers", "timm", "transformers")


@dataclass(frozen=True)
class Fix:
    """What shows that a fix is needed."""

    code: str = ""
    """A pattern in the project's code."""
    libraries: Collection[str] = ()
    """The modules whose import shows it."""
    operators: Collection[str] = ()
    """The starts of the operators for which a run's rejection shows it."""
    rule: str = ""
    """The rule of a run's finding that shows it."""
    trait: str = ""
    """Only chips with this trait need it; all of them, if nothing else is to show it."""


FIXES = {
    "attention": Fix(
        code=r"scaled_dot_product_attention\b",
        libraries=_MODEL_LIBRARIES,
        operators=("aclnnFlashAttentionScore", "aclnnFusedInferAttention", "aclnnPromptFlash"),
    ),
    "autocast": Fix(libraries=("ultralytics",), rule="cuda-amp"),
    "channels-last": Fix(rule="memory-format"),
    "float64": Fix(rule="device-float64"),
    "gelu": Fix(code=r"gelu|GELU", libraries=_MODEL_LIBRARIES, rule="gelu-form", trait="tanh_gelu"),
    "lightning": Fix(libraries=("lightning", "lightning_fabric", "pytorch_lightning")),
    "narrow-integers": Fix(rule="missing-dtype"),
    "no-jit": Fix(trait="jit_compile"),
    "profiler-tables": Fix(code=r"\.key_averages\b"),
    "recurrent": Fix(code=r"LSTM\(|GRU\(|pack_(?:padded_)?sequence", rule="ignored-dropout"),
    "sparse": Fix(code=r"sp(?:mm\(|arse(?:_coo_tensor|\.(?:mm|\w+Tensor)|\(\)| *= *True))"),
}


def source_of(name: str) -> Path:
    return RUNTIME / "fixes" / f"{name.replace('-', '_')}.py"


def widened_kernels() -> set[str]:
    """The aclnn operators that `narrow-integers` calls in int64."""
    names = re.findall(r'"([\w.]+)"', source_of("narrow-integers").read_text("utf-8"))
    kernels = (row["kernel"] for row in rows("operators/aten") if row["operator"] in names)
    return {kernel for listed in kernels for kernel in listed.split()}


def needed_fixes(uses: Uses, chip: Chip, run_findings: Collection[Diagnostic]) -> set[str]:
    """Empty where nothing imports npu_compat, which is what turns them on."""
    if not uses.mentions("npu_compat"):
        return set()
    traits = {row["trait"] for row in rows("traits") if chip.name in row["chips"].split()}
    return {
        name
        for name, fix in FIXES.items()
        if fix.trait in ("", *traits) and _is_shown(fix, uses, run_findings)
    }


def _is_shown(fix: Fix, uses: Uses, run_findings: Collection[Diagnostic]) -> bool:
    searches = [(rf"(?:import|from) +{library}\b", library) for library in fix.libraries]
    searches += [(fix.code, "")] if fix.code else []
    return (
        not (searches or fix.rule)
        or any(uses.mentions(*search) for search in searches)
        or any(
            found.rule == fix.rule or found.field("operator").startswith(tuple(fix.operators))
            for found in run_findings
        )
    )
