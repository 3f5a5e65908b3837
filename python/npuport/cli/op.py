"""`npuport op`: from an aclnn API doc to a built, tested and documented torch operator."""

import argparse
import json
import shlex
import sys
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path

from npuport.cli.doctor import report_checks
from npuport.cli.options import chip_named
from npuport.cli.outputs import (
    check_folders,
    check_outputs,
    check_replaceable,
    printing_aside,
    write_outputs,
)
from npuport.emulator import Options
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen import (
    aligning,
    atk,
    checking,
    doctor,
    extension_files,
    launching,
    modes,
    plugin_kernel,
    steps,
    testing,
)
from npuport.opgen.backward import backward_of
from npuport.opgen.checklist import Checklist, spec_file
from npuport.opgen.checkout import Checkout
from npuport.opgen.extension import Extension
from npuport.opgen.folder import EditedFolder, notes_folder
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.prompts import prompt_for_spec
from npuport.opgen.reading import read_api_doc
from npuport.opgen.step_result import StepResult
from npuport.redact import redact
from npuport.report.console import labelled
from npuport.report.progress import waiting

Action = Callable[[argparse.Namespace], int]


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, summary: str, work: Action, *groups: str) -> Callable[..., object]:
        command = actions.add_parser(name, help=summary, description=summary)
        command.set_defaults(work=work)
        add = command.add_argument
        optional = "?" if name in ("create", "doctor") else None
        add(
            "checkout",
            metavar="CHECKOUT",
            type=Path,
            nargs=optional,
            help=tr("a checkout of op-plugin")
            + tr(", or an extension") * (name in ("build", "test")),
        )
        if "named" in groups:
            add("name", metavar="OP", help=tr("the operator, such as npu_gelu_mul"))
        if "writes" in groups:
            add(
                "--spec",
                type=Path,
                metavar="FILE",
                help=tr("the answers, so that nothing is asked"),
            )
            add("--page", type=Path, metavar="FILE", help=tr("without a spec: the aclnn API doc"))
            add("--def", type=Path, metavar="FILE", dest="definition", help=tr("and the _def.cpp"))
            add("--atk", type=Path, metavar="FILE", help=tr("ATK cases to run after the tests"))
            add(
                "--dry-run",
                action="store_true",
                help=tr("print the edits as a patch, and make none"),
            )
            add("--no-build", action="store_true", help=tr("stop after writing and checking"))
        if "confirms" in groups:
            add("--yes", action="store_true", help=tr("accept the scope without being asked"))
        if "writes" in groups:
            add(
                "--overwrite",
                action="store_true",
                help=tr("replace edits of yours that cannot be merged, and keep a copy in notes/"),
            )
        if "runs" in groups:
            add(
                "--chip",
                type=chip_named,
                help=tr("the chip to emulate (default: the operator's first)"),
            )
            add("--emulate", action="store_true", help=tr("use the emulator beside a card"))
        if "reports" in groups:
            add("--json", type=Path, metavar="FILE", help=tr("also write the results here"))
        return add

    add = action("create", tr("add an operator"), _create, "writes", "runs")
    add(
        "--extension",
        type=Path,
        metavar="FOLDER",
        help=tr("instead of a checkout: a package that pip installs beside torch_npu"),
    )
    changing = ("named", "writes", "confirms", "runs")
    add = action("modify", tr("change an operator, and touch nothing else"), _modify, *changing)
    summaries = "; ".join(f"{name}: {tr(each.summary)}" for name, each in modes.SCENARIOS.items())
    add("--scenario", choices=modes.SCENARIOS, default="complete", help=summaries)
    action("adapt", tr("make an operator run on the 950"), _adapt, *changing)
    action("resume", tr("go on from where CHECKLIST.md stands"), _resume, "named", "runs")
    add = action("check", tr("check that an operator's descriptions agree"), _check, "reports")
    add(
        "name",
        metavar="OP",
        nargs="?",
        help=tr("with its backward; default: every custom operator"),
    )
    add(
        "--pages",
        type=Path,
        nargs="+",
        default=[],
        metavar="PATH",
        help=tr("aclnn API docs, or folders"),
    )
    action("build", tr("compile one kernel against the installed wheel"), _build, "named")
    add = action(
        "test", tr("run an operator's tests on its build"), _test, "named", "runs", "reports"
    )
    add("--also", type=Path, nargs="+", default=[], metavar="FILE", help=tr("more unittest files"))
    add = action(
        "atk", tr("run ATK cases, and attribute each failure"), _atk, "named", "runs", "reports"
    )
    add("cases", metavar="FILE", type=Path, help=tr("the cases, as JSON"))
    add = action("doctor", tr("check CANN, the compiler and the checkout"), _doctor)
    add(
        "--fix",
        action="store_true",
        help=tr("switch torch_npu to a branch for this torch, and update its submodules"),
    )


def run(args: argparse.Namespace) -> int:
    outputs = {"--json": args.json} if getattr(args, "json", None) else {}
    if outputs:
        inputs = [
            getattr(args, "cases", None),
            *getattr(args, "also", []),
            *getattr(args, "pages", []),
        ]
        check_folders(outputs.values())
        check_outputs(outputs)
        check_replaceable(outputs, inputs=filter(None, inputs), projects=[Path(args.checkout)])
    with printing_aside(outputs.values()):
        return int(args.work(args))


def _checkout(args: argparse.Namespace) -> Checkout:
    """The checkout, once the edits of a command that was killed in it are finished."""
    checkout = Checkout(args.checkout, overwrite=getattr(args, "overwrite", False))
    reads_only = getattr(args, "dry_run", False) or args.work is _check
    if not reads_only and checkout.finish_interrupted():
        _say(args, tr("resume"), tr("finished the edits of a command that was interrupted"))
    return checkout


def _redacted(value: object) -> object:
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each) for each in value]
    return redact(value) if isinstance(value, str) else value


def _write_results(path: Path, outcome: StepResult) -> None:
    fields = {"passed": outcome.passed, "summary": outcome.summary, "results": outcome.records}
    data = (json.dumps(_redacted({"format": 1, **fields}), indent=2) + "\n").encode()
    write_outputs([(path, data)])


def _say(args: argparse.Namespace, label: str, text: str) -> None:
    """A dry run's output is its patch alone."""
    print(
        labelled(label, text),
        file=sys.stderr if getattr(args, "dry_run", False) else None,
        flush=True,
    )


def _show(args: argparse.Namespace, outcomes: Iterable[tuple[str, StepResult]]) -> int:
    passed = True
    for step, outcome in outcomes:
        _say(args, step, ("" if outcome.passed else tr("FAILED: ")) + outcome.summary)
        for detail in outcome.details:
            print(textwrap.indent(redact(detail), "  "))
        passed &= outcome.passed
        if getattr(args, "json", None):
            _write_results(args.json, outcome)
    return int(not passed)


def _options(args: argparse.Namespace, checkout: Checkout, name: str) -> Options:
    return steps.options_for(checkout, name, args.chip and args.chip.name, args.emulate)


def _plugin_kernel(
    args: argparse.Namespace, checkout: Checkout | None, name: str | None
) -> PluginKernel:
    """From the spec that was given, or the user's answers, or the spec that the checkout keeps."""
    if args.spec and (args.page or args.definition):
        raise UsageError(
            tr("a spec names its API doc and its def, so --spec goes without --page and --def")
        )
    if args.atk:
        atk.read_cases(args.atk)
    if args.page:
        return prompt_for_spec(checkout, args.page, args.definition, name)
    stored = checkout and name and checkout.root / spec_file(name)
    if not (spec := args.spec or (stored and stored.is_file() and stored)):
        raise UsageError(tr("give --spec FILE, or --page FILE and --def FILE to be asked"))
    found = plugin_kernel.load(spec, checkout)
    for conflict in found.conflicts:
        _say(args, tr("conflict"), conflict)
    return found


def _show_scope(args: argparse.Namespace, folder: EditedFolder) -> None:
    for file in folder.changes():
        _say(args, tr("edit") if (folder.root / file).exists() else tr("add"), file)
    for part, copy in folder.copies.items():
        _say(
            args, tr("replace"), tr("{part}; your version is kept in {copy}", part=part, copy=copy)
        )
    if args.dry_run:
        sys.stdout.buffer.write(folder.diff())


def _execute(args: argparse.Namespace, checkout: Checkout, name: str, confirm: bool) -> int:
    """Show the scope of the planned edits, make them, and run the steps that follow."""
    _show_scope(args, checkout)
    if args.dry_run:
        return 0
    if confirm:
        for file in doctor.uncommitted(checkout, list(checkout.edits())):
            _say(args, tr("warning"), tr("{file} has changes that are not committed", file=file))
        try:
            agreed = args.yes or input(tr("Make these edits? [y/N] ")).strip().lower() in (
                "y",
                "yes",
            )
        except EOFError:
            agreed = False
        if not agreed:
            raise UsageError(tr("nothing was changed; --yes accepts the scope"))
    checkout.commit()
    if Checklist.find(checkout, name) is None:
        return _show(args, [("check", steps.checked(checking.check(checkout, [name], {})))])
    return _go_on(args, checkout, name)


def _go_on(args: argparse.Namespace, checkout: Checkout, name: str) -> int:
    generated = name in checkout.operators() and checkout.entry(name).has("gen_opapi")
    last = "check" if getattr(args, "no_build", False) or generated else "summary"
    options = _options(args, checkout, name)
    status = _show(args, steps.resume(checkout, name, options, last, during=waiting))
    done = (
        tr("done")
        if status == 0 and last == "summary"
        else tr("not done; `npuport op resume` goes on")
    )
    if generated and status == 0:
        done = tr(
            "not built or tested, since {state}: build all of torch_npu",
            state=tr(modes.STATES["B"]),
        )
    _say(
        args,
        name,
        tr(
            "{done}. See {path}",
            done=done,
            path=checkout.root / notes_folder(name) / "CHECKLIST.md",
        ),
    )
    return status


def _create_extension(args: argparse.Namespace) -> int:
    if args.atk:
        raise UsageError(tr("--atk needs a checkout of op-plugin"))
    extension = Extension(args.extension, overwrite=args.overwrite)
    if not args.dry_run and extension.root.is_dir():
        extension.finish_interrupted()
    new = _plugin_kernel(args, None, None)
    extension_files.write(extension, new)
    _show_scope(args, extension)
    if args.dry_run:
        return 0
    extension.commit()
    status = 0 if args.no_build else _extension_step(args, extension, new.name, "test")
    if status == 0:
        installing = shlex.join(["pip", "install", str(extension.root.resolve())])
        _say(
            args,
            new.name,
            tr(
                "`{installing}` gives {package}.{name}",
                installing=installing,
                package=extension.package,
                name=new.name,
            ),
        )
    return status


def _extension_step(args: argparse.Namespace, extension: Extension, name: str, step: str) -> int:
    stored = launching.stored_plugin_kernel(extension, name)
    if stored is None:
        raise UsageError(tr("{root} has no operator '{name}'", root=extension.root, name=name))
    chip = args.chip.name if getattr(args, "chip", None) else extension_files.chips_of(stored)[0]

    def work() -> StepResult:
        if step == "build":
            extension.install()
            return StepResult(
                True, tr("{package} in {site}", package=extension.package, site=extension.site)
            )
        options = Options(chip=chip, devices=1, emulate=args.emulate)
        return testing.run_extension(extension, name, options, getattr(args, "also", []))

    with waiting(step):
        outcome = steps.attempted(work)
    return _show(args, [(step, outcome)])


def _create(args: argparse.Namespace) -> int:
    if (args.checkout is None) == (args.extension is None):
        raise UsageError(tr("give either a checkout of op-plugin, or --extension FOLDER"))
    if args.extension:
        return _create_extension(args)
    checkout = _checkout(args)
    new = _plugin_kernel(args, checkout, None)
    stored = checkout.root / spec_file(new.name)
    if new.name in checkout.registered() and new.is_stored(stored, checkout):
        return 0 if args.dry_run else _go_on(args, checkout, new.name)
    modes.create(checkout, new, args.atk)
    return _execute(args, checkout, new.name, confirm=False)


def _modify(args: argparse.Namespace) -> int:
    if args.scenario == "950":
        return _adapt(args)
    checkout = _checkout(args)
    for part, files in modes.discover(checkout, args.name).items():
        _say(args, part, ", ".join(files) or tr("none"))
    _say(args, tr("backward"), ", ".join(backward_of(checkout, args.name)) or tr("none"))
    new = _plugin_kernel(args, checkout, None if args.scenario == "variant" else args.name)
    modes.modify(checkout, args.name, args.scenario, new, args.atk)
    return _execute(args, checkout, new.name, confirm=True)


def _adapt(args: argparse.Namespace) -> int:
    checkout = _checkout(args)
    state = modes.state(checkout, args.name)
    _say(args, tr("state"), f"{state}: {tr(modes.STATES[state])}")
    if state == "D":
        raise UsageError(tr("{name} has nothing to adapt; use `npuport op create`", name=args.name))
    if state == "C":
        modes.modify(
            checkout, args.name, "950", _plugin_kernel(args, checkout, args.name), args.atk
        )
    elif state == "E":
        api_doc = (
            read_api_doc(args.page)
            if args.page
            else _plugin_kernel(args, checkout, args.name).api_doc
        )
        if "950" not in api_doc.chips:
            raise UsageError(
                tr("{file}:1: by this API doc, the 950 lacks the aclnn operator", file=api_doc.file)
            )
        if api_doc.chips == ["950"]:
            modes.restrict_to_950(checkout, args.name)
    legacy, status = modes.legacy_backward(checkout, args.name), 0
    if checkout.changes():
        status = _execute(args, checkout, args.name, confirm=True)
        if not args.dry_run:
            state = modes.state(checkout, args.name)
            _say(args, tr("state"), f"{state}: {tr(modes.STATES[state])}")
    else:
        _say(
            args,
            args.name,
            tr("needs no change for the 950, but its backward does")
            if legacy
            else tr("needs no change for the 950"),
        )
    for name in legacy:
        cause = tr("{name} has an aclop kernel alone, so training fails on the 950", name=name)
        _say(args, tr("backward"), tr("{cause}; run `npuport op adapt` on it too", cause=cause))
    return status or int(bool(legacy) and not args.dry_run)


def _resume(args: argparse.Namespace) -> int:
    return _go_on(args, _checkout(args), args.name)


def _check(args: argparse.Namespace) -> int:
    checkout, prototypes = _checkout(args), checking.find_api_docs(args.pages)
    if args.pages and not prototypes:
        raise UsageError(
            tr("there is no aclnn API doc in {pages}", pages=", ".join(map(str, args.pages)))
        )
    names = [args.name, *backward_of(checkout, args.name)] if args.name else []
    for name in names:
        if stored := launching.stored_plugin_kernel(checkout, name):
            prototypes = stored.prototypes | prototypes
    findings = checking.check(checkout, names, prototypes)
    return _show(args, [("check", steps.checked(findings))])


def _step(args: argparse.Namespace, step: str, work: Callable[[Checkout], StepResult]) -> int:
    if Extension.is_at(args.checkout):
        return _extension_step(args, Extension(args.checkout), args.name, step)
    checkout = _checkout(args)
    with waiting(step):
        outcome = steps.perform(checkout, args.name, step, lambda: work(checkout))
    return _show(args, [(step, outcome)])


def _build(args: argparse.Namespace) -> int:
    return _step(args, "build", lambda checkout: steps.built(checkout, args.name))


def _test(args: argparse.Namespace) -> int:
    def work(checkout: Checkout) -> StepResult:
        return testing.run(checkout, args.name, _options(args, checkout, args.name), args.also)

    return _step(args, "test", work)


def _atk(args: argparse.Namespace) -> int:
    _checkout(args)  # An extension has no build that calls aclnn bare.

    def work(checkout: Checkout) -> StepResult:
        return atk.run(checkout, args.name, _options(args, checkout, args.name), args.cases)

    return _step(args, "atk", work)


def _doctor(args: argparse.Namespace) -> int:
    if args.fix:
        with waiting("git"):
            for command in aligning.align(args.checkout or Path()):
                _say(args, tr("ran"), command)
    return int(not report_checks(doctor.checks(args.checkout)))
