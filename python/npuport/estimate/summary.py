"""An estimate in words, for the terminal and the page."""

from collections.abc import Iterator
from itertools import groupby

from npuport.estimate.memory import DeviceMemory
from npuport.estimate.result import Estimate
from npuport.estimate.slow_paths import Ranked
from npuport.estimate.units import duration, place, size
from npuport.language import language, plural, tr, translatable
from npuport.report.escaping import visible

USE_NAMES = {
    "weights": translatable("weights"),
    "gradients": translatable("gradients"),
    "optimiser": translatable("optimiser state"),
    "activations": translatable("activations"),
    "cache": translatable("KV cache"),
    "other": translatable("other"),
}
BOUNDS = {
    "kernels": translatable("its kernels"),
    "collectives": translatable("its collectives"),
    "copies": translatable("copies between the host and the device"),
    "host": translatable("the host's launches"),
}
PARTS = {
    "kernels": translatable("kernels"),
    "collectives": translatable("collectives"),
    "copies": translatable("copies"),
    "host": translatable("host"),
}
# Rows of the page that are no module's and no operator's.
OTHER_ROWS = (
    translatable("(optimiser)"),
    translatable("(outside modules)"),
    translatable("copy to the device"),
    translatable("copy to the host"),
)
HEADINGS = {
    "blocker": translatable("Blockers"),
    "slow path": translatable("Slow paths, by what fixing each is estimated to save in a step"),
    "assumption": translatable("Assumed"),
    "not emulated": translatable("Not emulated"),
}
_MOST_FINDINGS = 15
_MOST_LINES = 5


def headline(estimate: Estimate) -> str:
    if estimate.fits is None:
        return tr(
            "The command failed with exit status {status}: this covers only what ran",
            status=estimate.exit_code,
        )
    if estimate.fits:
        return tr("Estimated to fit on {soc}", soc=estimate.chip.soc)
    return tr("Estimated not to fit on {soc}", soc=estimate.chip.soc)


def memory_sentence(memory: DeviceMemory) -> str:
    cached = tr("the allocator caches {size} more, ", size=size(memory.cached))
    return tr(
        "needs {needed} of {capacity}: tensors peak at {peak}, {cached}and {allowance} is allowed "
        "for workspace and the runtime",
        needed=size(memory.needed),
        capacity=size(memory.capacity),
        peak=size(memory.allocated),
        cached=cached if memory.cached else "",
        allowance=size(memory.allowance),
    )


def time_sentence(estimate: Estimate) -> str:
    timing = estimate.timing
    return tr(
        "A step takes an estimated {least} to {most}, and is bound by {bound}.",
        least=duration(timing.least),
        most=duration(timing.most),
        bound=tr(BOUNDS[timing.bound]),
    )


def caveats(estimate: Estimate) -> list[str]:
    lines = [tr("Timed: {step}.", step=estimate.step.description)]
    if estimate.stopped:
        lines.append(tr("The command was ended there, so what it does later is not covered."))
    return [
        *lines,
        tr("Loading data and other Python work are not counted. Nothing ran on a card."),
    ]


def cost(ranked: Ranked) -> str:
    if not ranked.calls:
        return tr("not in the timed step") if ranked.seconds is not None else ""
    figures = [
        duration(ranked.seconds) if ranked.seconds is not None else tr("cost not known"),
        tr("{count:,} call{s}", count=ranked.calls, s=plural(ranked.calls)),
    ]
    moves = ranked.finding.rule in ("cpu-fallback", "growing-cache")
    return ", ".join([*figures, size(ranked.bytes)] if moves else figures)


def summary(estimate: Estimate) -> str:
    return "\n".join(map(visible, _lines(estimate)))


def _lines(estimate: Estimate) -> Iterator[str]:
    yield tr("{sentence}.", sentence=headline(estimate))
    fullest = max(estimate.memory, key=lambda memory: memory.needed, default=None)
    for sentence, alike in groupby(estimate.memory, key=memory_sentence):
        names = [f"npu:{memory.device}" for memory in alike]
        who = tr("Each of {devices}", devices=", ".join(names)) if names[1:] else names[0]
        yield f"  {who} {sentence}"
    if fullest is not None:
        parts = (f"{tr(USE_NAMES[use])} {size(n)}" for use, n in fullest.parts.items() if n)
        yield tr(
            "  At the peak of npu:{device}: {parts}", device=fullest.device, parts=", ".join(parts)
        )
        for line in fullest.lines[:_MOST_LINES]:
            use = tr(USE_NAMES[line.use])
            yield f"    {size(line.bytes):>10}  {place(line.file, line.line)} ({use})"
    timing = estimate.timing
    yield time_sentence(estimate)
    figures = {
        "kernels": timing.kernels,
        "collectives": timing.collectives,
        "copies": timing.copies,
    }
    listed = "".join(
        f"{tr(PARTS[name])} {duration(value)}, " for name, value in figures.items() if value
    )
    yield tr(
        "  {listed}host at least {time} for {launches:,} launches",
        listed=listed,
        time=duration(timing.host),
        launches=timing.launches,
    )
    yield from (f"  {line}" for line in caveats(estimate))
    for kind, heading in HEADINGS.items():
        if found := estimate.findings_of(kind):
            yield f"{tr(heading)}:"
        for each in found[:_MOST_FINDINGS]:
            finding, figures_of_it = each.finding, f" ({cost(each)})" if cost(each) else ""
            where = place(finding.file, finding.line)
            yield f"  {where}{figures_of_it}: {finding.message_in(language())} [{finding.rule}]"
        if len(found) > _MOST_FINDINGS:
            yield "  " + tr(
                "and {count} more, which --json lists", count=len(found) - _MOST_FINDINGS
            )
