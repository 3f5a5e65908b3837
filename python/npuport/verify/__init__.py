"""Proves a port: runs one command as the original and as the port, and compares the two."""

from npuport.verify.harness import verify
from npuport.verify.result import (
    Cause,
    Difference,
    Failure,
    Note,
    Parting,
    Remark,
    Stage,
    Verification,
)

__all__ = [
    "Cause",
    "Difference",
    "Failure",
    "Note",
    "Parting",
    "Remark",
    "Stage",
    "Verification",
    "verify",
]
