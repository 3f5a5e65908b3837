"""What a run shows that the scan missed, as findings that the next scan acts on."""

import re
from collections.abc import Iterable, Iterator

from npuport.chips import rows
from npuport.diagnostics import Diagnostic
from npuport.port.fixes import widened_kernels
from npuport.port.plan import Port
from npuport.scan import Scan
from npuport.verify import Verification
from npuport.verify.result import CudaUse

# How torch_npu words it, in torch_npu/csrc/aten/common.
_NO_CHANNELS_LAST = re.compile(
    r"contiguous_format|MemoryFormat::Contiguous|contiguous memory format"
)
_NARROW = ("bool", "int8", "uint8", "int16")
_WIDE = ("float64", "complex128")
_FLOAT64 = "device-float64"


def missed_by_the_scan(found: Scan, run: Verification) -> Iterator[Diagnostic]:
    """The uses of CUDA in a port that failed, but for those that the scan left on purpose."""
    if run.passed:
        return
    left = [*found.guarded, *(p for b in found.blockers if b.state == "open" for p in b.places)]
    rules = {row["name"]: row["rule"] for row in rows("scan/torch_names")} | {
        ".cuda()": "cuda-call"
    }
    for use in run.cuda_uses:
        if not _holds(left, use):
            fields = {"api": use.api, "call_end": use.call_end}
            rule = rules.get(use.api, "device-string")
            yield Diagnostic(rule, use.file, use.line, use.line, fields)


def calling_for_fixes(port: Port, run: Verification) -> Iterator[Diagnostic]:
    """The faults that a run-time fix prevents, under the rule that adds it."""
    if (first := run.divergence) and first.how == "autocast":
        yield Diagnostic("cuda-amp", first.file, first.line, first.line, {})
    for raised in run.raised:
        if _NO_CHANNELS_LAST.search(raised.error):
            yield Diagnostic("memory-format", raised.file, raised.line, raised.line, {})
    for finding in map(port.in_original, run.findings):
        is_narrow = finding.rule == "refused-dtype" and finding.field("dtype") in _NARROW
        if is_narrow and finding.field("operator") in widened_kernels():
            yield Diagnostic("missing-dtype", finding.file, finding.line, finding.line, {})


def calling_for_float64(found: Scan, port: Port, run: Verification) -> Iterator[Diagnostic]:
    """Where the run computed in float64 on the device, or tried to."""
    asked = [b for b in found.blockers if b.finding.rule == _FLOAT64 and b.state == "open"]
    counting = [advice.finding for advice in found.advice if advice.finding.rule == _FLOAT64]
    places = {
        (place.file, place.line)
        for blocker in asked
        for place in blocker.places
        if port.lines_that_ran(place.file, run.reached) & {*range(place.line, place.end_line + 1)}
    }
    for finding in map(port.in_original, run.findings):
        is_rejected = finding.rule == "refused-dtype" and finding.field("dtype") in _WIDE
        is_narrowed = finding.rule == "silent-float32" and not _holds(counting, finding)
        if is_narrowed or (is_rejected and finding.field("case") != "reduction"):
            places.add((finding.file, finding.line))
    return (Diagnostic(_FLOAT64, file, line, line, {}) for file, line in sorted(places))


def _holds(places: Iterable[Diagnostic], use: Diagnostic | CudaUse) -> bool:
    return any(one.file == use.file and one.line <= use.line <= one.end_line for one in places)
