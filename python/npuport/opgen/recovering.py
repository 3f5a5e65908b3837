"""Works out what npuport wrote for an operator that has no record of it, from its earlier specs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from npuport.errors import UsageError
from npuport.fs import git
from npuport.opgen import checklist, plugin_kernel, reading
from npuport.opgen.artifacts import aclnn_chips, artifacts_of
from npuport.opgen.checkout import Checkout
from npuport.opgen.generated import Generated
from npuport.opgen.plugin_kernel import PluginKernel

_MOST_COMMITS = 10


def _git(checkout: Checkout, *words: str) -> str:
    return git.ask(checkout.root, *words).decode(errors="replace")


def _earlier_specs(checkout: Checkout, name: str) -> Iterator[PluginKernel]:
    """The stored spec, which may have been edited since it was used, and git's versions of it."""
    file = checklist.spec_file(name)
    commits = _git(checkout, "rev-list", f"-{_MOST_COMMITS}", "HEAD", "--", file).split()
    texts = [checkout.text(file)] if checkout.exists(file) else []
    texts += [_git(checkout, "cat-file", "blob", f"{commit}:./{file}") for commit in ["", *commits]]
    for text in dict.fromkeys(map(reading.plain, texts)):
        with suppress(UsageError):
            found = plugin_kernel.resolve(str(checkout.root / file), text, checkout)
            if found.name == name and not found.plan.questions:
                yield found
                yield replace(found, first_release=True)


def _tables(text: str) -> list[str]:
    return [line for line in text.partition("\n## Log\n")[0].split("\n") if line.startswith("|")]


def _only_adds(base: str, text: str) -> bool:
    remaining = iter(text.split("\n"))
    return all(line in remaining for line in base.split("\n"))


def recover(checkout: Checkout, name: str) -> str:
    """Record each part that an earlier spec accounts for. Returns the checklists of those specs.

    A part must be just what the spec gives. It may also have more lines, if the checklist's tables
    show that the spec has lost no check and no test since.
    """
    generated, checklists = Generated(checkout, name), ""
    tables = _tables(checkout.text(checklist.checklist_file(name)))
    known = generated.parts()
    exact: dict[str, str] = {}
    extended: dict[str, str] = {}
    for earlier in _earlier_specs(checkout, name):
        try:
            listed = checklist.draft(earlier, aclnn_chips(checkout, earlier), "", "", {})
        except UsageError:
            continue
        checklists += listed
        for artifact in artifacts_of(checkout, name).values():
            trial = Checkout(checkout.root, overwrite=True)
            with suppress(UsageError):
                artifact.write(trial, earlier, True)
                for part, text in Generated(trial, name).parts().items():
                    copy = trial.copies.get(part)
                    if copy is None:
                        exact[part] = text
                    elif _tables(listed) == tables and _only_adds(text, trial.text(copy)):
                        extended[part] = max(text, extended.get(part, ""), key=len)
    for part, text in (extended | exact | known).items():
        generated.record(part, text)
    return checklists
