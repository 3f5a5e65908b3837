"""Decides which runs a verification needs, and what they add up to."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import cast

from npuport.diagnostics import Diagnostic
from npuport.emulator import Options, Results, Session, is_not_emulated, is_rejection
from npuport.errors import UsageError
from npuport.language import tr
from npuport.runtime.sandbox.isolation import NoSandboxError, Sandbox
from npuport.runtime.sandbox.temporary import temporary_folder
from npuport.verify import compiling, endings, leftovers, precisions
from npuport.verify.command import ending_cleanly
from npuport.verify.compare import Comparison, compare
from npuport.verify.cuda_uses import left_in_the_port
from npuport.verify.files.comparing import FileComparison
from npuport.verify.instrument.record.coverage import WHOLE_FILE
from npuport.verify.plain_cpu import may_do_without_cuda
from npuport.verify.printed.runs import compare_runs
from npuport.verify.result import (
    UNCOMPARED,
    Cause,
    Failure,
    Note,
    Output,
    Raised,
    Reference,
    Remark,
    Stage,
    Verification,
)
from npuport.verify.routed_kernels import lines_that_ran
from npuport.verify.runs import Run, Runner, Side, gpu_count


def verify(
    root: Path,
    port: Mapping[str, bytes],
    command: str,
    *,
    chip: str = Options.chip,
    steps: int | None = None,
    timeout: float | None = None,
    emulate: bool = False,
    compile_kernels: bool = False,
    progress: Callable[[Stage], None] | None = None,
    watched: Collection[str] = (),
    on_cpu_too: bool = False,
    tiny: bool = False,
) -> Verification:
    """Run a shell command as the original and as the port, and compare what they compute.

    `port` holds the files that the port adds or replaces, by their paths from `root`. No file
    of the user's is changed. `steps` ends each run after that many optimiser steps, and `timeout`
    is how many seconds each may take. `progress` is told as each run starts. `watched` names
    files other than the ported ones whose reached lines are wanted. `on_cpu_too` also checks the
    port on a plain CPU, if the original runs there. `tiny` builds library models small.
    """
    if not root.is_dir():
        raise UsageError(tr("{root} is not a folder", root=root))
    if not command.strip():
        raise UsageError(tr("the command to verify is empty"))
    options = Options(chip=chip, keep_going=True, emulate=emulate, compile_kernels=compile_kernels)
    with ending_cleanly(), temporary_folder() as folder, Session(options) as session:
        try:
            sandbox = Sandbox.choose(root.resolve(), folder / "sandbox")
        except NoSandboxError as error:
            raise UsageError(str(error)) from None
        for name in filter(sandbox.leads_outside, port):
            raise UsageError(
                tr("cannot verify the port of {name}: it lies outside the project", name=name)
            )
        runner = Runner(
            sandbox, port, command, folder, options.devices, steps, timeout, progress, watched
        )
        runner.tiny = tiny
        result = _Verifier(runner, options, gpus=gpu_count(), on_cpu_too=on_cpu_too).verify(session)
    return replace(result, failures=tuple(replace(f, command=command) for f in result.failures))


class _Verifier:
    def __init__(self, runner: Runner, options: Options, *, gpus: int, on_cpu_too: bool) -> None:
        self._runner = runner
        self._options = options
        self._gpus = gpus
        self._on_cpu_too = on_cpu_too
        self._notes: list[Note] = []
        self._files: dict[Stage, FileComparison] = {}

    def verify(self, session: Session) -> Verification:
        reference, original = self._run_reference()
        if reference.side != "cuda":
            return self._run_port(reference, original, session)
        # The port must see as many devices as the reference did.
        self._options = replace(self._options, devices=self._gpus)
        with Session(self._options) as alike:
            return self._run_port(reference, original, alike)

    def _run_port(self, reference: Run, original: Run, session: Session) -> Verification:
        result = Verification(cast("Reference", reference.side), session.device)
        if reference.outcome.timed_out:
            return replace(result, failures=(_failure(Cause.TIMED_OUT, reference),))

        # Even with nothing to compare it with, the port's run shows what the chip rejects.
        port = self._runner.run(Stage.PORT, "port", reference=reference, session=session)
        results = session.results()
        launches = sum(results.launches.values())
        if session.device == "npu":  # NPU hardware keeps no count, so use the instrumentation's
            launches = sum(calls for [calls] in port.plan.logged("calls"))
        result = replace(
            result,
            launches=launches,
            findings=tuple(map(self._in_the_project, results.findings)),
            failures=tuple(_failures_of_the_port(port, results)),
            reached=self._reached(port),
            raised=tuple(dict.fromkeys(Raised(*entry) for entry in port.plan.logged("raised"))),
            used_float8=any(run.plan.has_logged("float8") for run in (reference, port)),
            cuda_uses=left_in_the_port(original.plan, port.plan),
            outputs=tuple(
                Output(self._runner.command, run.stage, run.outcome.exit_code, run.outcome.output)
                for run in (reference, port)
            ),
        )
        if not reference.outcome.succeeded:
            failure = _failure(Cause.REFERENCE_FAILED, original)
            side = cast("Reference", original.side)
            return replace(result, reference=side, failures=(failure, *result.failures))

        if reference is not original:
            self._note(Remark.ORIGINAL_DID_NOT_RUN, error=original.outcome.error)
        result = self._judge(result, reference, port)
        result = leftovers.with_endings(result, reference, port)
        if result.verified:
            result = self._with_torch_compile(result, reference)
        if self._on_cpu_too and result.verified:
            result = self._on_a_plain_cpu(result, reference)
        files = self._files.get(Stage.PORT, FileComparison())
        if files.uncompared:
            self._note(Remark.FILES_UNCOMPARED, files=shorten(", ".join(files.uncompared), 300))
        self._note_remarks(reference, port)
        return replace(
            result,
            files_compared=files.compared,
            notes=tuple(note for note in self._notes if note.code not in UNCOMPARED),
            uncompared=tuple(note for note in self._notes if note.code in UNCOMPARED),
        )

    def _run_reference(self) -> tuple[Run, Run]:
        """The best reference that runs, and the last attempt to run the original."""

        def will_do(run: Run) -> bool:
            return run.outcome.succeeded or run.outcome.timed_out

        def attempt(side: Side) -> Run:
            run = self._runner.run(Stage.REFERENCE, side)
            if (not will_do(run) or endings.crash(run)) and _was_sampled(run):
                # On a sample of its gradients a model learns little, which a program may check.
                self._runner.samples = False
                return self._runner.run(Stage.REFERENCE, side)
            return run

        if self._gpus and will_do(on_gpu := attempt("cuda")):
            return on_gpu, on_gpu
        original = attempt("cpu")
        if will_do(original):
            return original, original
        return self._runner.run(Stage.PORT_ON_CPU, "port-on-cpu"), original

    def _judge(self, result: Verification, reference: Run, port: Run) -> Verification:
        own = self._compare(reference, port)
        float32 = (
            self._float32_pass(reference) if own.in_16_bits and port.outcome.succeeded else None
        )
        # The float32 pass sees a fault sooner, so where it finds one, its word stands.
        if float32 and (float32.divergence or float32.unrepeatable):
            decisive, stage = float32, Stage.PORT_FLOAT32
        else:
            own = self._without_noise(own, reference, port, Stage.CONTROL)
            if float32 and float32.compared:
                # The program repeats. In 16 bits rounding alone can reorder what it sorts.
                own.unrepeatable = False
            decisive, stage = own, Stage.PORT
        passes = [own, float32] if float32 else [own]

        failures = list(result.failures)
        if decisive.unrepeatable:
            failures.append(Failure(Cause.UNREPEATABLE, Stage.CONTROL))
        elif decisive.divergence:
            failures.append(Failure(Cause.DIVERGED, stage))
        if port.outcome.succeeded and not result.launches:
            failures.append(_failure(Cause.NOTHING_LAUNCHED, port))
        if not failures and not own.compared:
            failures.append(_failure(Cause.NOTHING_COMPARED, port))
        is_original = reference.side != "port-on-cpu"
        if not failures and is_original and (note := precisions.other_precision(reference, port)):
            self._notes.append(note)
        # A loss scaler's first steps overflow, and in float32 they do not.
        if name := passes[-1].not_finite:
            self._note(Remark.NOT_FINITE, name=name)
        if noisy := sum(comparison.noisy for comparison in passes):
            self._note(Remark.NOISY_VALUES, count=noisy)
        return replace(
            result,
            compared=sum(comparison.compared for comparison in passes),
            max_diff=own.max_diff,
            failures=tuple(failures),
            divergence=None if decisive.unrepeatable else decisive.divergence,
            differences=tuple(row for comparison in passes for row in comparison.differences),
        )

    def _with_torch_compile(self, result: Verification, first: Run) -> Verification:
        """Both sides again, the port with torch.compile on."""
        places, has_others = compiling.places(first)
        if has_others:
            self._note(Remark.COMPILE_OFF)
        if not places:
            return result
        last = reference = self._runner.run(Stage.REFERENCE_COMPILED, first.side, compiled=places)
        if reference.outcome.succeeded:
            with Session(self._options) as session:
                last = self._runner.run(
                    Stage.PORT_COMPILED, "port", reference=reference, session=session
                )
                findings = tuple(map(self._in_the_project, session.results().findings))
            result = replace(result, findings=(*result.findings, *findings))
            if any(map(is_rejection, findings)):
                return replace(result, failures=(Failure(Cause.REJECTED, last.stage),))
        if not last.outcome.succeeded:
            self._note(Remark.COMPILED_PASS_SKIPPED, error=last.outcome.error)
            return result
        there = self._without_noise(self._compare(reference, last), reference, last, Stage.CONTROL)
        if there.unrepeatable:
            return replace(result, failures=(Failure(Cause.UNREPEATABLE, Stage.CONTROL),))
        if there.divergence:
            failure = Failure(Cause.DIVERGED, last.stage)
            return replace(result, failures=(failure,), divergence=there.divergence)
        self._note(Remark.COMPILED_PASS, max_diff=there.max_diff or 0.0)
        return replace(result, compared=result.compared + there.compared)

    def _on_a_plain_cpu(self, result: Verification, reference: Run) -> Verification:
        """Where the original runs with no GPU and no shim, the port must agree with it there."""
        ran = [name for name in self._runner.ported_files if name in result.reached]
        originals = {name: (self._runner.source / name).read_bytes() for name in ran}
        # The files that the port adds are in the project too, and are no originals.
        if not may_do_without_cuda(
            text for name, text in originals.items() if text != self._runner.content(name)
        ):
            return result
        if _was_sampled(reference) and self._agrees_on_the_cpu(reference):
            return result
        original = self._runner.run(Stage.PLAIN_CPU, "plain-cpu")
        if not original.outcome.succeeded or endings.crash(original):
            return result
        port = self._runner.run(Stage.PORT_ON_CPU, "port-on-cpu", reference=original)
        if not port.outcome.succeeded:
            cause = Cause.TIMED_OUT if port.outcome.timed_out else Cause.PORT_FAILED
            return replace(result, failures=(_failure(cause, port),))
        there = self._without_noise(self._compare(original, port), original, port, Stage.CONTROL)
        if there.divergence and not there.unrepeatable:
            failure = Failure(Cause.DIVERGED, port.stage)
            result = replace(result, failures=(failure,), divergence=there.divergence)
        result = leftovers.with_endings(result, original, port)
        if result.passed and not there.unrepeatable:
            self._note(Remark.RUNS_ON_CPU)
        return result

    def _agrees_on_the_cpu(self, reference: Run) -> bool:
        """Whether the port computes on the CPU what the original does on a GPU. It saves a run."""
        if reference.plan.has_logged("dtypes"):  # On a CPU programs do without 16 bits.
            return False
        port = self._runner.run(Stage.PORT_ON_CPU, "port-on-cpu", reference=reference)
        ends_well = port.outcome.succeeded and not endings.worse_ending(reference, port)
        return ends_well and not self._compare(reference, port).divergence

    def _compare(self, reference: Run, port: Run, control: Run | None = None) -> Comparison:
        """The values that the runs computed, what they printed, and the files that they left."""
        values = _compare_traces(reference, port, control)
        if not port.outcome.succeeded:
            return values
        printed = compare_runs(reference, port, control)
        values.noisy += printed.noisy
        values.differences += [divergence.difference for divergence in printed.divergences]
        values.divergence = (
            values.divergence
            or leftovers.extra_step(reference, port, control)
            or next(iter(printed.divergences), None)
        )
        if values.divergence is None:
            files = self._files[port.stage] = leftovers.files(reference, port, control, values)
            values.divergence = files.divergence
        return values

    def _float32_pass(self, first: Run) -> Comparison | None:
        """Both sides again in float32, since 16 bits can round a fault away."""
        last = reference = self._runner.run(Stage.REFERENCE_FLOAT32, first.side, float32=True)
        if reference.outcome.succeeded:
            with Session(self._options) as session:
                last = self._runner.run(
                    Stage.PORT_FLOAT32, "port", reference=reference, session=session, float32=True
                )
        if not last.outcome.succeeded:
            self._note(Remark.FLOAT32_PASS_SKIPPED, error=last.outcome.error)
            return None
        float32 = self._without_noise(
            self._compare(reference, last), reference, last, Stage.CONTROL_FLOAT32
        )
        if note := precisions.other_cast(reference, last):
            self._notes.append(note)
        self._note(Remark.FLOAT32_PASS, max_diff=float32.max_diff or 0.0)
        return float32

    def _without_noise(
        self, first: Comparison, reference: Run, port: Run, stage: Stage
    ) -> Comparison:
        """Where numbers diverge, see whether the reference diverges from itself as much."""
        found = first.divergence
        if not found or (
            found.how in {"missing", "device", "autocast"} and found.difference.kind != "file"
        ):
            return first
        float32 = reference.plan.float32
        control = self._runner.run(stage, reference.side, reference=reference, float32=float32)
        return self._compare(reference, port, control)

    def _note(self, code: Remark, **values: str | int | float) -> None:
        self._notes.append(Note(code, values))

    def _note_remarks(self, reference: Run, port: Run) -> None:
        remarks = reference.plan.logged("remarks") + port.plan.logged("remarks")
        for code in dict.fromkeys(Remark(code) for code, *_ in remarks):
            libraries = sorted(
                {details[0] for kind, *details in remarks if kind == code and details}
            )
            self._note(code, **({"libraries": ", ".join(libraries)} if libraries else {}))
        # `plan.log("notes", code, name, value, ...)` gives a remark any values. The first stands.
        for code, *pairs in reference.plan.logged("notes") + port.plan.logged("notes"):
            if all(note.code != code for note in self._notes):
                self._note(Remark(code), **dict(zip(pairs[::2], pairs[1::2], strict=True)))
        if crash := endings.crash(reference):
            self._note(Remark.PROCESS_FAILED, process=crash[0], error=crash[1])
        if reference.stopped and self._runner.steps:
            self._note(Remark.STOPPED_AT_STEPS, steps=self._runner.steps)
        if full := reference.plan.logged("full"):
            self._note(Remark.RECORDING_FULL, step=full[0][0])
        if ties := port.plan.logged("ties"):
            self._note(Remark.TIES, count=len(ties))

    def _in_the_project(self, finding: Diagnostic) -> Diagnostic:
        path = Path(os.path.normpath(finding.file))
        if not path.is_relative_to(self._runner.root):
            return finding
        return finding.replace(file=path.relative_to(self._runner.root).as_posix())

    def _reached(self, port: Run) -> dict[str, frozenset[int]]:
        lines: dict[str, set[int]] = defaultdict(set)
        # A shell or a compiler has no instrumentation, but the sandbox sees what it read.
        read = (left.read if (left := port.left) else frozenset()) & set(self._runner.ported_files)
        outside_python = [[file, WHOLE_FILE] for file in read - self._runner.python_files]
        for file, line in port.plan.logged("reached") + outside_python:
            lines[file].add(line)
        for file, reached in lines.items():
            if WHOLE_FILE in reached:
                lines[file] = lines_that_ran(self._runner.content(file), reached)
        return {file: frozenset(reached) for file, reached in lines.items()}


def _was_sampled(run: Run) -> bool:
    return any(code == Remark.SAMPLED_GRADIENTS for code, *_ in run.plan.logged("notes"))


def _compare_traces(reference: Run, port: Run, control: Run | None) -> Comparison:
    # A run that was cut short owes the rest only where the cut is the same in both.
    complete = (reference.stopped or None) if port.outcome.succeeded else ()
    return compare(
        reference.folder,
        port.folder,
        control=control.folder if control else None,
        complete=complete,
        original=reference.side == "plain-cpu" or "port-on-cpu" not in (reference.side, port.side),
        float32_pass=reference.plan.float32,
    )


def _failure(cause: Cause, run: Run) -> Failure:
    return Failure(cause, run.stage, run.outcome.exit_code, run.outcome.output)


def _failures_of_the_port(port: Run, results: Results) -> Iterator[Failure]:
    if any(map(is_rejection, results.findings)):
        yield Failure(Cause.REJECTED, port.stage)
    if any(map(is_not_emulated, results.findings)):
        yield _failure(Cause.NOT_EMULATED, port)
    elif port.outcome.timed_out:
        yield _failure(Cause.TIMED_OUT, port)
    elif not port.outcome.succeeded:
        yield _failure(Cause.PORT_FAILED, port)
