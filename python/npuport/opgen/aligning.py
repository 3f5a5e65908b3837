"""`op doctor --fix`: puts a torch_npu checkout on a branch for this torch, with its submodules."""

from collections.abc import Iterator
from pathlib import Path

from npuport.emulator import machine
from npuport.errors import UsageError
from npuport.fs import git
from npuport.language import tr
from npuport.opgen.doctor import git_output, misplaced_submodules, releases_in, torch_npu_checkout
from npuport.redact import redact


def align(root: Path) -> Iterator[str]:
    """Yields each git command once it has run."""
    top = torch_npu_checkout(root)
    if top is None:
        raise UsageError(tr("--fix is for a checkout of torch_npu, or an op-plugin within one"))
    release = machine.torch_release()
    own = releases_in(git_output(top, "show", "HEAD:version.txt"))
    if own and release not in own:
        branch = _branch_for(top, release)
        _require_no_work(top)
        yield _run(top, "switch", branch)
    for path in misplaced_submodules(top):
        if (top / path / ".git").exists():
            _require_no_work(top / path)
        yield _run(top, "submodule", "update", "--init", "--", path)


def _branch_for(top: Path, release: str) -> str:
    """Of those that are here or were fetched: one named for the release, or else the latest."""
    listing = ("for-each-ref", "--sort=-committerdate", "--format=%(refname)")
    names = [
        ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]
        for ref in git_output(top, *listing, "refs/heads", "refs/remotes").splitlines()
        if not ref.endswith("/HEAD")
        and release in releases_in(git_output(top, "show", f"{ref}:version.txt"))
    ]
    if not names:
        raise UsageError(
            tr(
                "no branch of {top} builds for torch {release}; run git fetch",
                top=top,
                release=release,
            )
        )
    return min(names, key=lambda name: not name.startswith(f"v{release}."))


def _require_no_work(folder: Path) -> None:
    """Moving away from a commit that no branch or tag holds would all but lose it."""
    changed = git_output(folder, "status", "--short", "--untracked-files=no", "--ignore-submodules")
    if changed or not git_output(
        folder, "for-each-ref", "--contains=HEAD", "refs/heads", "refs/remotes", "refs/tags"
    ):
        raise UsageError(
            tr("{folder} has work that no branch holds; commit it to one first", folder=folder)
        )


def _run(top: Path, *words: str) -> str:
    done = git.run(top, *words)
    command = " ".join(["git", *words])
    if done.returncode != 0:
        error = redact(done.stderr.decode(errors="replace").strip())
        raise UsageError(tr("`{command}` failed:\n{error}", command=command, error=error))
    return command
