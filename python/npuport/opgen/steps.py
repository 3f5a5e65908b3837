"""The steps that follow the writing of an operator's files, each ticked off as it passes."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext

from npuport.diagnostics import Diagnostic
from npuport.emulator import Options
from npuport.errors import UsageError
from npuport.language import language, tr
from npuport.opgen import atk, launching, modes, testing
from npuport.opgen.building import BuildError
from npuport.opgen.checklist import STEPS, Checklist, spec_file
from npuport.opgen.checkout import Checkout
from npuport.opgen.folder import notes_folder
from npuport.opgen.generated import Generated
from npuport.opgen.rendering import render
from npuport.opgen.step_result import StepResult


def options_for(checkout: Checkout, name: str, chip: str | None, emulate: bool) -> Options:
    """Without a choice, the first chip on which the operator calls aclnn."""
    checklist = Checklist.find(checkout, name)
    listed = checklist.setting("Chips").split() if checklist else []
    return Options(chip=chip or next(iter(listed), Options.chip), devices=1, emulate=emulate)


def checked(findings: list[Diagnostic]) -> StepResult:
    details = [f"{f.file}:{f.line}: {f.message_in(language())} [{f.rule}]" for f in findings]
    summary = tr("{count} mismatch{s}", count=len(findings), s="es" * (len(findings) != 1))
    return StepResult(
        not findings, summary, details, [finding.as_dict(language()) for finding in findings]
    )


def built(checkout: Checkout, name: str) -> StepResult:
    result = launching.build(checkout, name)
    library = result.library.relative_to(checkout.root.resolve())
    return StepResult(
        True, tr("{names} in {library}", names=", ".join(result.names), library=library)
    )


def attempted(work: Callable[[], StepResult]) -> StepResult:
    try:
        return work()
    except BuildError as error:
        return StepResult(False, tr("the kernel does not build"), [str(error)])


def perform(checkout: Checkout, name: str, step: str, work: Callable[[], StepResult]) -> StepResult:
    """Do one step, and note its result in the operator's checklist, if it has one."""
    checklist = Checklist.find(checkout, name)
    outcome = attempted(work)
    if checklist:
        checklist.mark(step, outcome.passed, outcome.summary)
    return outcome


def _write_summary(generated: Generated, file: str, text: str) -> None:
    """The lines that a person added or changed follow the new summary."""
    checkout, base = generated.checkout, generated.parts().get(file)
    old = checkout.text(file) if checkout.exists(file) else text
    known = {*(base or "").split("\n"), *text.split("\n")}
    notes = [line for line in old.split("\n") if line not in known]
    if notes and base is None:  # These may be results of an earlier run, or notes.
        generated.keep(file, old)
        notes = [line for line in notes if not line.startswith(("|", "- `", "It calls "))]
    added = "".join(f"\n{line}" for line in notes) + "\n" * bool(notes)
    checkout.write(file, generated.record(file, text) + added)


def resume(
    checkout: Checkout,
    name: str,
    options: Options,
    last: str = STEPS[-1],
    during: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> Iterator[tuple[str, StepResult]]:
    """Go on from the first step that is not done, until one fails. Each runs within `during`."""
    checklist, plugin_kernel = (
        Checklist.find(checkout, name),
        launching.stored_plugin_kernel(checkout, name),
    )
    if checklist is None or plugin_kernel is None:
        raise UsageError(
            tr(
                "{root} has no CHECKLIST.md and {spec_file} to resume",
                root=checkout.root,
                spec_file=spec_file(name),
            )
        )

    def cases() -> StepResult:
        file = checklist.setting("ATK cases")
        return (
            atk.run(checkout, name, options, checkout.root / file)
            if file
            else StepResult(True, tr("no cases were given"))
        )

    def summary() -> StepResult:
        file = f"{notes_folder(name)}/summary.md"
        text = render(
            "summary.md", plugin_kernel=plugin_kernel, checklist=checklist, steps=STEPS[:-1]
        )
        _write_summary(Generated(checkout, name), file, text)
        return StepResult(True, file)

    work: dict[str, Callable[[], StepResult]] = {
        "check": lambda: checked(modes.mismatches(checkout, plugin_kernel)),
        "build": lambda: built(checkout, name),
        "test": lambda: testing.run(checkout, name, options),
        "atk": cases,
        "summary": summary,
    }
    wanted = STEPS[: STEPS.index(last) + 1]
    first = next((n for n, step in enumerate(wanted) if not checklist.step(step)[0]), len(wanted))
    for step in wanted[first:]:
        with during(step):
            outcome = perform(checkout, name, step, work[step])
        yield step, outcome
        if not outcome.passed:
            return
