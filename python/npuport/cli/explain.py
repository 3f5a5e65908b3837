"""`npuport explain`: what a rule finds, and what to do about it."""

import argparse
import difflib
import textwrap

from rich.console import Group
from rich.table import Column, Table

from npuport import diagnostics
from npuport.errors import UsageError
from npuport.language import any_of, language, tr
from npuport.report.console import plain_console, print_trimmed
from npuport.report.translations import messages


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", metavar="RULE", nargs="?", help=tr("without it, all are listed"))


def run(args: argparse.Namespace) -> int:
    rules, console = diagnostics.rules(language()), plain_console()
    if args.rule is None:
        width = max(map(len, rules))
        for name, rule in rules.items():
            print(f"{name:{width}}  {rule.title}")
        return 0
    name = args.rule.strip().lower().replace("_", "-")
    if name not in rules:
        near = difflib.get_close_matches(name, rules)
        hint = (
            tr("did you mean {near}?", near=any_of(near))
            if near
            else tr("`npuport explain` lists them")
        )
        raise UsageError(tr("there is no rule {rule}; {hint}", rule=args.rule, hint=hint))

    rule, labels = rules[name], messages(language())["explain"]
    console.print(f"{rule.name}: {rule.title}", style="bold")
    steps = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for number, step in enumerate(rule.steps, 1):
        steps.add_row(f"{number}.", step)
    print_trimmed(console, Group("", rule.problem, "", steps))
    for heading, code in ((labels["before"], rule.before), (labels["after"], rule.after)):
        if code:
            console.print(f"\n{heading}", style="bold")
            console.print(textwrap.indent(code.rstrip(), "    "), soft_wrap=True)
    return 0
