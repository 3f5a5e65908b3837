"""python -m tools.clone FOLDER [NAME...]

Clones the repositories that the scheduled tests read, each at the commit that its outcome list
names, and installs the old packages that some of them pin.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

from .checkouts import REPOSITORY

_PROJECTS = tomllib.loads((REPOSITORY / "tools/corpus/projects.toml").read_text(encoding="utf-8"))
_SUITES = (
    "Ascend/op-plugin",
    "Ascend/pytorch",
    "hicann/ops-cv",
    "hicann/ops-math",
    "hicann/ops-nn",
    "libochao-huawei/ops-transformer",
    "vllm-project/vllm-ascend",
)


def listed_commits() -> dict[str, str]:
    """By the checkout's name, as `checkouts.revision` wrote them into the lists."""
    lists = [*REPOSITORY.glob("conformance/*.tsv"), REPOSITORY / "tools/corpus/outcomes.tsv"]
    text = "\n".join(path.read_text(encoding="utf-8") for path in lists)
    return dict(re.findall(r"([\w.-]+) ([0-9a-f]{9,}) \d{4}-\d\d-\d\d", text))


def clone(url: str, folder: Path, commit: str) -> None:
    partial = folder.with_name(f"{folder.name}.partial")
    options = ["--quiet", "--filter=blob:none", "--no-checkout"]
    subprocess.run(["git", "clone", *options, "--", url, partial], check=True)
    subprocess.run(["git", "-C", partial, "checkout", "--quiet", "--detach", commit], check=True)
    partial.rename(folder)


def main() -> None:
    known = {*_SUITES, *(project["repository"] for project in _PROJECTS.values())}
    repositories = {repository.partition("/")[2]: repository for repository in sorted(known)}
    parser = argparse.ArgumentParser(prog="python -m tools.clone")
    parser.add_argument("folder", type=Path, help="checkouts that are there already are kept")
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, all")
    parser.add_argument("--host", default="https://github.com", help="or a mirror of it")
    args = parser.parse_args()
    if unknown := sorted(set(args.names) - set(repositories)):
        parser.error(f"no scheduled test reads {', '.join(unknown)}")

    commits = listed_commits()
    pins = {p["repository"]: p["pins"] for p in _PROJECTS.values() if "pins" in p}
    for name in args.names or repositories:
        repository, folder = repositories[name], args.folder / name
        if not folder.exists():
            clone(f"{args.host}/{repository}", folder, commits.get(name, "HEAD"))
        packages = Path(f"{folder}.packages")
        if repository in pins and not packages.exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run(
                [*pip, f"--target={packages}", *shlex.split(pins[repository])], check=True
            )


if __name__ == "__main__":
    main()
