"""What a verification found. Codes, not sentences: a report puts them in its own language."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Literal

from npuport.diagnostics import Diagnostic

Reference = Literal["cuda", "cpu", "port-on-cpu"]
Kind = Literal[
    "output", "gradient", "update", "read", "state", "setting", "printed", "file", "ending"
]
"""A module's output, a gradient, an optimiser's change to a weight; a value that the program
reads back, samples from or saves; a buffer, an average or an optimiser's state; a
hyperparameter, a dropout rate or a seed; a message; a file that it wrote; how a process ended."""


class Stage(StrEnum):
    """The runs of the command, in their order. Only `reference` and `port` always take place."""

    REFERENCE = "reference"
    PORT_ON_CPU = "port-on-cpu"
    PORT = "port"
    CONTROL = "control"
    """The reference again with its rounding perturbed, to tell noise from a fault."""
    REFERENCE_FLOAT32 = "reference-float32"
    PORT_FLOAT32 = "port-float32"
    CONTROL_FLOAT32 = "control-float32"
    REFERENCE_COMPILED = "reference-compiled"
    """The original again, with nothing recorded inside the code that it would compile."""
    PORT_COMPILED = "port-compiled"
    PLAIN_CPU = "plain-cpu"
    """The original on the CPU with no shim. If it runs there, `port-on-cpu` follows."""


class Cause(StrEnum):
    """Why a verification did not pass."""

    REFERENCE_FAILED = "reference-failed"
    """Neither the original nor the port runs on the reference's device."""
    PORT_FAILED = "port-failed"
    TIMED_OUT = "timed-out"
    REJECTED = "refused"
    """The chip rejects a call: see `Verification.findings`."""
    NOT_EMULATED = "not-emulated"
    """The emulator lacks an operator. That is no fault of the port's."""
    NOTHING_LAUNCHED = "nothing-launched"
    NOTHING_COMPARED = "nothing-compared"
    DIVERGED = "parted"
    """See `Verification.divergence`."""
    UNREPEATABLE = "unrepeatable"
    """The reference does not agree with itself, so it can prove nothing."""


class Remark(StrEnum):
    """What a reader must know to weigh the result. `{names}` are the keys of `Note.values`."""

    PROCESS_FAILED = "process-failed"
    """{process} ended with {error} in the reference, though the command did not fail."""
    FILES_UNCOMPARED = "files-uncompared"
    """The runs wrote {files} with different bytes, in a format that cannot be compared."""
    RUNS_ON_CPU = "runs-on-cpu"
    """The original also runs on a plain CPU, and the port agrees with it there."""
    ORIGINAL_DID_NOT_RUN = "original-did-not-run"
    """The port on the CPU is the reference, because the original ended with {error}."""
    REFERENCE_IMPLEMENTATIONS = "stand-ins"
    """In the reference, reference implementations in plain PyTorch replaced {libraries}."""
    TINY_MODELS = "tiny-models"
    """In both runs, small models with random weights replaced {libraries}."""
    KERNELS_ON_HOST = "kernels-on-host"
    """In the reference, the original's CUDA kernels were built for the host."""
    FUSED_DROPOUT_OFF = "fused-dropout-off"
    """Dropout inside fused attention and recurrent layers was off in both runs."""
    COMPILE_OFF = "compile-off"
    """torch.compile was off where a library calls it, or where it would draw random numbers."""
    COMPILED_PASS = "compiled-pass"
    """The port was also compared with torch.compile on: {max_diff}."""
    COMPILED_PASS_SKIPPED = "compiled-pass-skipped"
    """Compared with torch.compile off only, because with it the command ended with {error}."""
    FLOAT32_PASS = "float32-pass"
    """The program computes in 16 bits, so it was also compared in float32: {max_diff}."""
    FLOAT32_PASS_SKIPPED = "float32-pass-skipped"
    """Compared in 16 bits only, because in float32 the command ended with {error}."""
    STOPPED_AT_STEPS = "stopped-at-steps"
    """Both runs were ended after {steps} optimiser steps."""
    RECORDING_FULL = "recording-full"
    """Comparing ended at step {step}, where the recording reached its limit."""
    NOISY_VALUES = "noisy-values"
    """{count} values were set aside: the reference differs from itself as much there."""
    TIES = "ties"
    """At {count} near ties the port was given the reference's choice."""
    SAMPLED_GRADIENTS = "sampled-gradients"
    """From step {step}, both optimisers were given only a sample of each gradient."""
    NOT_FINITE = "not-finite"
    """The reference has no finite numbers for {name}, so agreeing with it proves nothing."""
    OTHER_PRECISION = "other-precision"
    """The port computes in {found} where the original does in {expected}."""
    TENSORS_UNCOMPARED = "tensors-uncompared"
    """A model gave a tensor of the class {name}, whose numbers cannot be read."""
    DATA_PARALLEL_UNSPLIT = "data-parallel-unsplit"
    """The reference could not split a batch as DataParallel does."""


UNCOMPARED = frozenset(
    {
        Remark.PROCESS_FAILED,
        Remark.FILES_UNCOMPARED,
        Remark.FLOAT32_PASS_SKIPPED,
        Remark.COMPILED_PASS_SKIPPED,
        Remark.RECORDING_FULL,
        Remark.NOT_FINITE,
        Remark.OTHER_PRECISION,
        Remark.TENSORS_UNCOMPARED,
        Remark.DATA_PARALLEL_UNSPLIT,
    }
)
"""The remarks that say that something went unchecked. They go to `Verification.uncompared`."""


@dataclass(frozen=True)
class Note:
    """A remark, with the values that its sentence needs."""

    code: Remark
    values: Mapping[str, str | int | float] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, **self.values}


@dataclass(frozen=True)
class Failure:
    """One reason for not passing. `output` is the end of what the command printed."""

    cause: Cause
    stage: Stage
    exit_code: int | None = None
    output: str = ""
    command: str = ""


@dataclass(frozen=True)
class Output:
    """The end of what one run printed."""

    command: str
    stage: Stage
    exit_code: int | None
    output: str


@dataclass(frozen=True)
class Raised:
    """An error from the NPU in the port's run, caught or not. The line is the original's."""

    file: str
    line: int
    error: str


@dataclass(frozen=True)
class CudaUse:
    """A call at which the original used CUDA, and the port still did. Lines are the original's."""

    file: str
    line: int
    api: str
    """A function of torch.cuda, `.cuda()`, or `"cuda"`, which is any such device."""
    call_end: str
    """`LINE:COLUMN`."""


@dataclass(frozen=True)
class Difference:
    """The worst relative error of one module, weight or line in one optimiser step."""

    process: str
    """Such as `train.py`, or `train.py, rank 1`."""
    step: int
    """How many optimiser steps the process had finished."""
    kind: Kind
    name: str
    """Such as `GPT.transformer.h.0.attn`; for a host read-back, `FILE:LINE`."""
    error: float
    tolerance: float
    float32_pass: bool


@dataclass(frozen=True)
class Divergence:
    """The first place where the port left the reference."""

    difference: Difference
    how: Literal[
        "value", "shape", "device", "autocast", "missing", "ending", "text", "unprinted", "extra"
    ]
    """`device`: the port stayed on the CPU. `missing`: it never computed the value. `text`: it
    printed something else, and `unprinted` nothing. `extra`: only the port printed or did it."""
    expected: str
    found: str
    """A few numbers, a shape, `cuda` or `cpu`, `on` or `off`; empty for `missing`."""
    file: str
    line: int
    """The project's line that made the call, in the original; `""` and 0 if there is none."""


@dataclass(frozen=True)
class Verification:
    """The outcome of running one command as the original and as the port."""

    reference: Reference
    device: Literal["emulator", "npu"]
    launches: int = 0
    compared: int = 0
    max_diff: float | None = None
    """The largest relative error in the program's own precision; None if nothing was compared."""
    failures: tuple[Failure, ...] = ()
    divergence: Divergence | None = None
    differences: tuple[Difference, ...] = ()
    notes: tuple[Note, ...] = ()
    findings: tuple[Diagnostic, ...] = ()
    """From the port's run. Files are relative to the project, and lines are the ported file's."""
    reached: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """The lines that ran in each ported Python file; all lines of any other that was read."""
    uncompared: tuple[Note, ...] = ()
    """Work on the device, or a needed pass, that was not compared. Any keeps a port from `full`."""
    files_compared: int = 0
    raised: tuple[Raised, ...] = ()
    cuda_uses: tuple[CudaUse, ...] = ()
    outputs: tuple[Output, ...] = ()
    """The reference's and the port's."""
    used_float8: bool = False
    """Whether either run made a tensor of such a dtype."""

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def verified(self) -> bool:
        """Whether the port agreed with the original, and not only with itself."""
        return self.passed and self.reference != "port-on-cpu"

    def as_json(self) -> dict[str, Any]:
        """The `verification` object of `review --json`."""
        return {
            "passed": self.passed,
            "reference": self.reference,
            "device": self.device,
            "launches": self.launches,
            "compared": self.compared,
            "max_diff": self.max_diff,
            "failures": [asdict(failure) for failure in self.failures],
            "parting": self.divergence and asdict(self.divergence),
            "notes": [note.as_json() for note in (*self.notes, *self.uncompared)],
            "uncompared": [note.as_json() for note in self.uncompared],
            "files_compared": self.files_compared,
            "raised": [asdict(error) for error in self.raised],
            "outputs": [asdict(output) for output in self.outputs],
        }
