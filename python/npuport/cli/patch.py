"""`npuport patch`: show the ready patches; start a plugin, show those installed, check them."""

import argparse
import shlex
from pathlib import Path

from npuport.errors import UsageError
from npuport.language import language, tr
from npuport.report.console import wrapped
from npuport.report.translations import messages


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title=tr("actions"), metavar="ACTION", required=True)
    summary = tr("show the ready patches, which `npuport run --patch` turns on, with their reasons")
    actions.add_parser("ready", help=summary, description=summary).set_defaults(action=_ready)
    new = actions.add_parser("new", help=tr("write a new plugin"))
    new.add_argument(
        "folder", metavar="FOLDER", type=Path, help=tr("its last part names the plugin")
    )
    new.add_argument(
        "--library", metavar="NAME", help=tr("what it patches, as imported (default: X, for X_npu)")
    )
    new.set_defaults(action=_new)
    for name, action, summary in [
        ("list", _list, tr("show the installed plugins, and what each does on an NPU")),
        ("check", _check, tr("fail if a plugin no longer fits its library; needs no NPU")),
    ]:
        command = actions.add_parser(name, help=summary, description=summary)
        command.add_argument("plugins", metavar="PLUGIN", nargs="*", help=tr("default: all"))
        command.set_defaults(action=action)


def run(args: argparse.Namespace) -> int:
    return int(args.action(args))


def _ready(args: argparse.Namespace) -> int:
    from npuport.patch.ready import patches

    for name, patch in patches().items():
        print(name if patch.is_in_all else tr("{name} (not in `all`)", name=name))
        # A run-time fix's reason is its docstring, and the report has that in Chinese.
        of_fixes = messages("zh")["run_time_fix"] if language() == "zh" else {}
        for line in wrapped(of_fixes.get(name) or tr(patch.reason), 98):
            print(f"  {line}")
    return 0


def _new(args: argparse.Namespace) -> int:
    from npuport.patch.scaffold import scaffold

    for path in scaffold(args.folder, args.library):
        print(f"  {path}")
    print(
        tr(
            "Install it with: pip install -e {folder}",
            folder=shlex.quote(str(args.folder.resolve())),
        )
    )
    return 0


def _list(args: argparse.Namespace) -> int:
    from npuport.patch.audit import audit
    from npuport.patch.summary import render

    results = audit(args.plugins)
    for result in results:
        print(
            tr(
                "{name} {version} patches {library}",
                name=result.plugin.name,
                version=result.plugin.version,
                library=result.plugin.library,
            )
        )
        print(render(result.entries))
        for member, fingerprint in result.unpinned.items():
            print(
                tr(
                    'To pin {member}: @expects("{fingerprint}")',
                    member=member,
                    fingerprint=fingerprint,
                )
            )
        for problem in result.problems:
            print(tr("Problem: {problem}", problem=problem))
    if not results:
        print(tr("No plugin is installed. `npuport patch new` starts one."))
    return 0


def _check(args: argparse.Namespace) -> int:
    from npuport.patch.audit import audit

    results = audit(args.plugins)
    if not results:
        raise UsageError(tr("no plugin is installed, so there is nothing to check"))
    for result in results:
        verdict = tr("FAILED") if result.problems else tr("ok")
        print(
            tr(
                "{name} on {library}: {verdict}",
                name=result.plugin.name,
                library=result.plugin.library,
                verdict=verdict,
            )
        )
        for problem in result.problems:
            print(f"  {problem}")
        if result.unpinned:
            print(
                tr(
                    "  Not pinned with @expects, so not checked: {unpinned}",
                    unpinned=", ".join(result.unpinned),
                )
            )
    return int(any(result.problems for result in results))
