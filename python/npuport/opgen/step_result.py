"""What a step of the checklist comes to."""

from dataclasses import dataclass, field

from npuport.language import translatable

PYTHON_BACKED = translatable(
    "the emulator lacks the aclnn operator, so the spec's reference was its body, and the adapter "
    "alone was tested"
)


@dataclass(frozen=True)
class StepResult:
    passed: bool
    summary: str
    details: list[str] = field(default_factory=list)
    records: list[dict[str, object]] = field(default_factory=list)
    """One for each test, case or mismatch, for --json."""
