"""`op doctor`: whether a machine and a checkout are ready for work on operators.

Each check says what it found, or raises UsageError with what to fix.
"""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from npuport.emulator import machine
from npuport.errors import UsageError
from npuport.fs import git
from npuport.language import tr
from npuport.opgen import building
from npuport.opgen.checkout import FUNCTIONS, Checkout

_OLDEST_CANN = 9
_SUBMODULE = Path("third_party", "op-plugin")


def git_output(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git.ask(folder, *arguments)).rstrip()


def uncommitted(checkout: Checkout, names: list[str]) -> list[str]:
    """Those of these files that hold work which git could not bring back."""
    lines = git_output(
        checkout.root, "-c", "core.quotePath=false", "status", "--short", "--", *names
    )
    return [line[3:] for line in lines.splitlines()] if names else []


def _toolkit() -> Path | None:
    """The real toolkit. None where the emulator will serve."""
    home = os.environ.get("ASCEND_HOME_PATH")
    if machine.cann() is None and home and home != os.environ.get("NPUPORT_TOOLKIT"):
        raise UsageError(
            tr("ASCEND_HOME_PATH is {home}, which has no lib64/libascendcl.so", home=home)
        )
    if machine.cann() is None and machine.cards():
        raise UsageError(
            tr("there is a card, and ASCEND_HOME_PATH is not set; source CANN's set_env.sh")
        )
    return machine.cann()


def _cann() -> str:
    toolkit = _toolkit()
    if toolkit is None:
        return tr("none; the emulator serves, from {toolkit}", toolkit=machine.toolkit())
    stamps = [*toolkit.glob("*/version.info"), *toolkit.glob("share/info/*/version.info")]
    text = "\n".join(path.read_text(errors="replace") for path in sorted(stamps))
    found = re.search(r"^version=((\d+)\S*)", text, re.IGNORECASE | re.MULTILINE)
    if not found:
        raise UsageError(
            tr("{toolkit} has no version.info that gives its version", toolkit=toolkit)
        )
    if int(found[2]) < _OLDEST_CANN:
        raise UsageError(
            tr(
                "{toolkit} is CANN {found}; install {oldest}.0 or later",
                toolkit=toolkit,
                found=found[1],
                oldest=_OLDEST_CANN,
            )
        )
    return tr("{version}, in {path}", version=found[1], path=toolkit)


def _aclnn() -> str:
    toolkit = _toolkit() or machine.toolkit()
    library = next(iter(sorted(toolkit.glob("lib64/libopapi*.so"))), None)
    if library is None:
        raise UsageError(
            tr(
                "{toolkit}/lib64 has no libopapi; install CANN's operators for your chip",
                toolkit=toolkit,
            )
        )
    return str(library)


def _compiler() -> str:
    name = building.compiler()[0]
    if found := shutil.which(name):
        return found
    raise UsageError(tr("{name} is not on PATH; install GCC, or set CXX", name=name))


def _releases(root: Path) -> str:
    checkout = Checkout(root / _SUBMODULE if (root / _SUBMODULE).is_dir() else root)
    known = [item.text for item in checkout.section(FUNCTIONS, "all_version").items]
    if (own := f"v{machine.torch_release()}") not in known:
        raise UsageError(
            tr(
                "this branch is for torch {known}; check out one for {own}",
                known=" ".join(known),
                own=own,
            )
        )
    branch = git_output(checkout.root, "branch", "--show-current") or tr("a commit with no branch")
    return tr("{branch} has torch {release}", branch=branch, release=machine.torch_release())


def torch_npu_checkout(root: Path) -> Path | None:
    """`root`, or the checkout whose op-plugin it is."""
    if (root / _SUBMODULE).is_dir():
        return root
    above = root.resolve().parent.parent
    return above if (above / _SUBMODULE).resolve() == root.resolve() else None


def releases_in(version_file: str) -> list[str]:
    return re.findall(r"^\d+\.\d+", version_file, re.MULTILINE)


def misplaced_submodules(top: Path) -> list[str]:
    """Those that are missing, or not at the commit that the branch records."""
    lines = git_output(top, "submodule", "status").splitlines()
    skipped = git_output(
        top, "config", "--file", ".gitmodules", "--get-regexp", r"\.update$", "none"
    )
    paths = [line[1:].split()[1] for line in lines if line[0] != " "]
    return [path for path in paths if f".{path}.update" not in skipped]


def _submodules(root: Path) -> str:
    if (top := torch_npu_checkout(root)) is None:
        return tr("none; op-plugin stands alone")
    listed = top / "version.txt"
    versions = releases_in(listed.read_text()) if listed.is_file() else []
    if versions and machine.torch_release() not in versions:
        raise UsageError(
            tr(
                "{top} builds for torch {versions}, and this is {release}; --fix switches it",
                top=top,
                versions=", ".join(versions),
                release=machine.torch_release(),
            )
        )
    if shutil.which("git") is None:
        raise UsageError(tr("git is not on PATH, so they cannot be checked"))
    if wrong := misplaced_submodules(top):
        raise UsageError(
            tr(
                "{wrong}: not at the branch's commit; --fix updates it",
                wrong=", ".join(wrong),
            )
        )
    return tr(
        "{count}, as the branch has them",
        count=len(git_output(top, "submodule", "status").splitlines()),
    )


def checks(root: Path | None) -> dict[str, Callable[[], str]]:
    found = {"CANN": _cann, "aclnn": _aclnn, tr("compiler"): _compiler}
    if root:
        found |= {"op-plugin": lambda: _releases(root), tr("submodules"): lambda: _submodules(root)}
    return found
