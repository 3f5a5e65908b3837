"""`npuport graph`: what a model runs, and which of it the chip will reject."""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from npuport.cli.options import add_chip
from npuport.cli.outputs import (
    check_folders,
    check_outputs,
    check_replaceable,
    enclosing_projects,
    printing_aside,
    write_outputs,
)
from npuport.diagnostics import Diagnostic
from npuport.errors import UsageError
from npuport.language import language, tr, translatable
from npuport.report import progress
from npuport.report.escaping import visible
from npuport.sharing import Cleaner

if TYPE_CHECKING:
    from npuport.graph import ComputationGraph

_FORMATS = {
    "dot": translatable("Graphviz's DOT"),
    "json": translatable("the whole graph, which loads again"),
    "model-explorer": translatable("JSON for Model Explorer"),
    "html": translatable("one page to expand, search and click through to the source"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        metavar="TARGET",
        help=tr(
            "a transformers or diffusers checkpoint's name or folder, MODULE:CALLABLE, "
            "FILE.py:CALLABLE, FILE.pt2 or a saved graph. A callable returns (module, args) or "
            "(module, args, kwargs)"
        ),
    )
    add_chip(parser)
    parser.add_argument(
        "--device",
        choices=["cpu", "meta", "npu"],
        default="cpu",
        help=tr("where the model runs; meta needs its config alone (default: cpu)"),
    )
    step = parser.add_mutually_exclusive_group()
    step.add_argument("--decode", action="store_true", help=tr("trace one step with a KV cache"))
    step.add_argument("--backward", action="store_true", help=tr("trace the backward pass too"))
    parser.add_argument(
        "--trust-remote-code", action="store_true", help=tr("run the model's own Python files")
    )
    parser.add_argument(
        "--tables-only", action="store_true", help=tr("do not try operators on the emulator")
    )
    parser.add_argument("--fold", action="store_true", help=tr("write repeated blocks once"))
    parser.add_argument("--diff", metavar="OTHER", help=tr("list how another target differs"))
    for name, contents in _FORMATS.items():
        parser.add_argument(f"--{name}", dest=name, type=Path, metavar="FILE", help=tr(contents))
    parser.add_argument("--findings", type=Path, metavar="FILE", help=tr("the findings, as JSON"))


def run(args: argparse.Namespace) -> int:
    files = {name: path for name in (*_FORMATS, "findings") if (path := getattr(args, name))}
    targets = list(filter(None, [args.target, args.diff]))
    _check({f"--{name}": path for name, path in files.items()}, targets)
    with printing_aside(files.values()):
        return _trace(args, files, targets)


def _trace(args: argparse.Namespace, files: dict[str, Path], targets: Sequence[str]) -> int:
    from npuport.graph import diff, fold
    from npuport.graph.loading import Request, load_graph

    request = Request(args.device, args.decode, args.backward, args.trust_remote_code)
    cleaner = Cleaner(Path.cwd(), targets)
    with progress.steps() as start:
        start(tr("Tracing the model"))
        graph = load_graph(args.target, request)
        differences = diff(graph, load_graph(args.diff, request)) if args.diff else []
        start(tr("Checking its operators"))
        findings = [cleaner.finding(finding) for finding in _mark(graph, args)]

    written = fold(graph) if args.fold else graph
    outputs = []
    for name, path in files.items():
        text = _findings_json(findings) if name == "findings" else written.format(name)
        outputs.append((path, text.encode()))
    write_outputs(outputs)

    marks = _show(graph, findings)
    if args.diff:
        print(
            tr(
                "Differences in {diff}: {count}",
                diff=visible(args.diff),
                count=len(differences) or tr("none"),
            )
        )
        for difference in differences:
            print(f"  {visible(cleaner.message(str(difference)))}")
    return int(bool(marks["refused"] or differences or graph.graph.get("untraced")))


def _mark(graph: "ComputationGraph", args: argparse.Namespace) -> list[Diagnostic]:
    from npuport.graph import mark_support

    try:
        return mark_support(graph, args.chip, emulate=not args.tables_only)
    except UsageError as error:
        message = Cleaner(Path.cwd()).message(str(error))
        print(
            tr(
                "The marks come from the tables alone, which miss some limits: {message}",
                message=visible(message),
            )
        )
        return mark_support(graph, args.chip)


def _check(files: dict[str, Path], targets: Sequence[str]) -> None:
    check_folders(files.values())
    check_outputs(files)
    inputs = [Path(name) for target in targets for name in (target, target.rpartition(":")[0])]
    models = [Path(target) for target in targets if Path(target).is_dir()]
    check_replaceable(files, inputs=inputs, projects=[*models, *enclosing_projects()])


def _findings_json(findings: Sequence[Diagnostic]) -> str:
    listed = [finding.as_dict(language()) for finding in findings]
    return json.dumps({"format": 1, "findings": listed}, indent=2) + "\n"


def _show(graph: "ComputationGraph", findings: Sequence[Diagnostic]) -> Counter[str]:
    """Print the summary, and give the number of operators with each mark."""
    from npuport.graph.marks import MARK_NAMES
    from npuport.graph.work import duration, seconds_in

    marks = Counter(mark for _, mark in graph.nodes(data="support") if mark)
    counts = ", ".join(
        tr("{count} {mark}", count=count, mark=tr(MARK_NAMES[mark]))
        for mark, count in marks.most_common()
    )
    print(
        tr(
            "{count} operators on {chip}: {counts}",
            count=marks.total(),
            chip=graph.graph["chip"],
            counts=counts or tr("none"),
        )
    )
    for path in graph.graph.get("untraced", ()):
        print(
            tr(
                "  {path} is not in the graph: give its inputs through FILE.py:CALLABLE",
                path=visible(path),
            )
        )
    for finding in findings:
        file = finding.file.removeprefix("site-packages/")
        message = finding.message_in(language())
        print(" ", visible(f"{file}:{finding.line}: {message} [{finding.rule}]"))
    if seconds := sum(seconds_in(graph, node) or 0 for node in graph.iter_nodes()):
        print(tr("Estimated time of the kernels that run there: {time}", time=duration(seconds)))
    return marks
