"""Writes the pages of docs/ that follow from the rules, the tables and the outcome lists.

python -m tools.reference
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from npuport.chips import rows
from npuport.conformance.outcomes import KINDS, PASSING
from npuport.diagnostics import rules

from .checkouts import REPOSITORY
from .conformance.outcomes import OutcomeList

_NOTE = "<!-- Written by `python -m tools.reference`. -->"
_SOURCES = {
    "scan": "the scan",
    "run": "a run",
    "port": "a review of the port's files",
    "op-check": "`npuport op check`",
}


def _table(header: Sequence[str], body: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *body]
    cells = ((str(cell).replace("|", "\\|") for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _code(text: str) -> str:
    return f"`{text}`" if text else ""


def _rules() -> list[str]:
    parts = [
        "# Rules",
        "`npuport explain RULE` shows one of these, in Chinese with `--lang zh`. A finding has its "
        "rule's severity, unless it is guarded or harmless where it stands: then it is advice.",
    ]
    for rule in rules().values():
        steps = "\n".join(f"- {step}" for step in rule.steps)
        kind = f"{rule.severity.capitalize()}, from {_SOURCES[rule.source]}."
        parts += [f"## {rule.name}", f"**{rule.title}.** {rule.problem}", kind, steps]
        if rule.before:
            parts.append(f"```\n{rule.before}```")
        if rule.after:
            parts += ["becomes", f"```\n{rule.after}```"]
    return parts


def _libraries() -> list[str]:
    columns = ("name", "versions", "verdict", "replacement", "note", "source")
    body = ([row[column] for column in columns] for row in rows("scan/libraries"))
    return [
        "# Libraries",
        "The verdict on each dependency. An `adapted` one has [an adapter](scan.md#adapters).",
        _table(("Package", "Releases", "Verdict", "Use instead", "Note", "Source"), body),
    ]


def _cuda_names() -> list[str]:
    parts = [
        "# CUDA's names in C++",
        "`$N` is the call's Nth argument, and `*` the rest of a name. A name with no Ascend form "
        "stays an open blocker. [Porting CUDA C++](cuda.md) says how the rest is used.",
    ]
    names = rows("scan/cuda_names")
    for kind in dict.fromkeys(row["kind"] for row in names):
        own = (row for row in names if row["kind"] == kind)
        body = ((_code(row["name"]), _code(row["npu"]), row["instead"]) for row in own)
        parts += [f"## {kind}", _table(("CUDA", "Ascend", "Or by hand, with"), body)]
    return parts


def _support() -> list[str]:
    lists = {p.stem: OutcomeList.read(p) for p in sorted(REPOSITORY.glob("conformance/*.tsv"))}
    lists.pop("operator_specs", None)  # It scores the operator generator, not the emulator.
    lists.pop("cann_op_api", None)  # Its cases are mostly calls that must be rejected.
    summary = []
    for name, listed in lists.items():
        counts = listed.counts()
        share = sum(counts[kind] for kind in PASSING) / (counts.total() - counts["skip"])
        link = f"[{name}](../conformance/{name}.tsv)"
        summary.append([link, f"{share:.1%}", *(counts[kind] for kind in KINDS)])
    parts = [
        "# What the emulator supports",
        "The outcomes of [other projects' tests](conformance.md). The share counts `pass` and "
        "`fallback`, of the cases that do not skip themselves.",
        _table(("List", "Share", *KINDS), summary),
    ]
    by_dtype = {name[7:]: v.outcomes for name, v in lists.items() if name.startswith("opinfo_")}
    kinds = {
        case: [found[case].kind if case in found else "" for found in by_dtype.values()]
        for case in sorted(set().union(*by_dtype.values()))
    }
    body = ([_code(case), *own] for case, own in kinds.items() if set(own) - {"pass", "skip"})
    parts += ["## torch's operators", "Those that simply pass are left out."]
    parts.append(_table(("Operator", *by_dtype), body))
    lacking = Counter(
        outcome.detail
        for listed in lists.values()
        for outcome in listed.outcomes.values()
        if outcome.kind == "not-emulated"
    )
    return [*parts, "## Not emulated", _table(("What", "Cases"), sorted(lacking.items()))]


def pages() -> dict[str, str]:
    writers = {
        "rules": _rules,
        "libraries": _libraries,
        "cuda-names": _cuda_names,
        "support": _support,
    }
    return {f"{name}.md": "\n\n".join([_NOTE, *write()]) + "\n" for name, write in writers.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        (REPOSITORY / "docs" / name).write_text(text, "utf-8")
