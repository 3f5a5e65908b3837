"""Proposes commands for `--run`, from a project's README, entry points and tests."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from npuport.fs.project import MAX_FILE_BYTES
from npuport.scan import Scan

_MOST_SCRIPTS = 3
_SHRUNK = {
    r"(max_|num_|n_|num_train_|train_|total_)?epochs?": 1,
    r"(max|num|n|total|train|max_train|num_train)_?(iter(ation)?s?|steps|episodes)": 3,
    r"iter(ation)?s": 3,
    r"(eval|val|test|warmup)_(iters|steps)|num_samples": 1,
    r"(per_device_|micro_|mini_)?((train|eval|val|test)_)?batch_?size": 2,
    r"(num_|n_|dataloader_num_)?workers": 0,
    r"(n|num|num_hidden|enc|dec)_?layers?": 2,
    r"max_new_tokens|(num_inference|ddim|sample|sampling)_steps": 4,
}
_QUICK = ("dry_run", "fast_dev_run", "smoke_test")
_LOADS_BY_NAME = re.compile(r"\.from_pretrained\(|\bcreate_model\(")
_TRAINS = re.compile(r"\.backward\(|\.fit\(|[tT]rainer\.train\(|optim")
_MAIN = re.compile(r"train|main|run|demo|infer|generate|sample|predict|finetune", re.IGNORECASE)
_TEST = re.compile(r"(^|/)test_[^/]*\.py$|_test\.py$")


@dataclass(frozen=True)
class Proposal:
    """A command that nobody has run. Words in capitals are for the user to fill in."""

    command: str
    options: tuple[str, ...] = ()
    """For `npuport review`."""


@dataclass(frozen=True)
class _Option:
    flags: tuple[str, ...]
    default: object
    is_required: bool
    is_switch: bool

    @property
    def key(self) -> str:
        return max(self.flags, key=len).lstrip("-").replace("-", "_").lower()


def propose(root: Path, found: Scan) -> list[Proposal]:
    """The likeliest commands first."""
    shown = _in_readme(root)
    blocked = {blocker.finding.file for blocker in found.blockers}
    entries = found.inventory.entry_points
    scripts = [e.file for e in entries if e.kind == "script" and not _TEST.search(e.file)]
    scripts.sort(
        key=lambda name: (
            -(name in shown) - (name in blocked) - bool(_MAIN.search(PurePosixPath(name).stem))
        )
    )
    proposals = [_for_script(root, name, shown) for name in scripts[:_MOST_SCRIPTS]]
    proposals += [Proposal(shlex.quote(e.command)) for e in entries if e.kind == "console-script"][
        :1
    ]
    tests = [name for name in sorted(found.files) if _TEST.search(name)]
    if chosen := [name for name in tests if name in blocked][:3] or tests[:1]:
        proposals.append(Proposal(shlex.join(["python", "-m", "pytest", "-x", *chosen])))
    return proposals


def _text(path: Path) -> str:
    try:
        is_text = path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES
        return path.read_text("utf-8-sig", errors="replace") if is_text else ""
    except OSError:
        return ""


def _in_readme(root: Path) -> dict[str, list[str]]:
    """The arguments with which the README first runs each script. They are taken as plain words."""
    shown: dict[str, list[str]] = {}
    for readme in sorted(root.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*"), key=lambda p: len(p.name))[:1]:
        text = re.sub(r"\\\n", " ", _text(readme))
        for script, rest in re.findall(
            r"\bpython3? +(?:\./)?([\w./-]+\.py)\b([^\n`#|;&<>]*)", text
        ):
            try:
                shown.setdefault(script, shlex.split(rest))
            except ValueError:
                continue
    return shown


def _for_script(root: Path, name: str, shown: Mapping[str, list[str]]) -> Proposal:
    text, words = _text(root / name), list(shown.get(name, ()))
    for option in _options(text):
        flag = max(option.flags, key=len)
        given = [n for n, word in enumerate(words) if word.partition("=")[0] in option.flags]
        small = next((n for key, n in _SHRUNK.items() if re.fullmatch(key, option.key)), None)
        if not flag.startswith("-"):
            if option.is_required and name not in shown:
                words.append(option.key.upper() if small is None else str(small))
        elif option.is_switch:
            words += [flag] if option.key in _QUICK and not given else []
        elif small is not None:
            for at in reversed(given):
                del words[at : at + (1 if "=" in words[at] else 2)]
            if not (type(option.default) is int and 0 <= option.default <= small):
                words.append(f"{flag}={small}")
        elif option.is_required and not given:
            words += [flag, option.key.upper()]
    options = ["--steps", "3"] if _TRAINS.search(text) else []
    options += ["--tiny"] if _LOADS_BY_NAME.search(text) else []
    return Proposal(shlex.join(["python", name, *words]), tuple(options))


def _options(text: str) -> Iterator[_Option]:
    """Those of argparse, click and absl."""
    try:
        with warnings.catch_warnings(action="ignore"):
            calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for call in sorted(calls, key=lambda call: call.lineno):
        method = getattr(call.func, "attr", "")
        values = [getattr(argument, "value", None) for argument in call.args]
        named = {each.arg: getattr(each.value, "value", None) for each in call.keywords}
        flags = tuple(value for value in values if isinstance(value, str))
        if flags and method == "DEFINE_integer":
            yield _Option((f"--{flags[0]}",), None, is_required=False, is_switch=False)
        elif flags and (method == "add_argument" or (method == "option" and flags[0][:1] == "-")):
            is_positional = not flags[0].startswith("-")
            is_optional = named.get("nargs") in ("?", "*")
            yield _Option(
                flags if is_positional else tuple(f for f in flags if f.startswith("-")),
                named.get("default"),
                is_required=not is_optional if is_positional else named.get("required") is True,
                is_switch=named.get("action") == "store_true" or named.get("is_flag") is True,
            )
