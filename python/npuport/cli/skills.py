"""`npuport skills install`: gives a coding agent short guides to npuport's commands."""

import argparse
from pathlib import Path

import npuport
from npuport.errors import UsageError
from npuport.fs.changes import Changes
from npuport.language import tr

SKILLS = Path(npuport.__file__).with_name("skills")
AGENTS = ("claude", "trae")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    add = actions.add_parser("install", help=tr("copy the skills into a project")).add_argument
    add(
        "folder",
        metavar="FOLDER",
        nargs="?",
        type=Path,
        default=Path(),
        help=tr("default: this one"),
    )
    add("--agent", choices=AGENTS, help=tr("default: each that has a folder there, or else claude"))
    add("--force", action="store_true", help=tr("replace files that differ from npuport's"))


def run(args: argparse.Namespace) -> int:
    if not args.folder.is_dir():
        raise UsageError(tr("no such folder: {folder}", folder=args.folder))
    present = [agent for agent in AGENTS if (args.folder / f".{agent}").is_dir()]
    agents = [args.agent] if args.agent else present or AGENTS[:1]
    targets = [args.folder / f".{agent}" / "skills" for agent in agents]
    changes = Changes()
    for target in targets:
        for source in sorted(SKILLS.rglob("*.md")):
            path, content = target / source.relative_to(SKILLS), source.read_bytes()
            if path.is_file() and path.read_bytes() != content and not args.force:
                raise UsageError(
                    tr("{path} differs from npuport's; --force replaces it", path=path)
                )
            changes.write(path, content)
    changes.commit()
    names = ", ".join(sorted(skill.parent.name for skill in SKILLS.glob("*/SKILL.md")))
    for target in targets:
        print(f"{target}: {names}")
    return 0
