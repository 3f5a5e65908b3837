"""Proves a port: runs one command as the original and as the port, and compares the two.

`harness.verify` does it. It needs numpy and the emulator, which a scan alone should not wait for.
"""

from npuport.verify.result import (
    Cause,
    Difference,
    Divergence,
    Failure,
    Note,
    Output,
    Raised,
    Remark,
    Stage,
    Verification,
)

__all__ = [
    "Cause",
    "Difference",
    "Divergence",
    "Failure",
    "Note",
    "Output",
    "Raised",
    "Remark",
    "Stage",
    "Verification",
]
