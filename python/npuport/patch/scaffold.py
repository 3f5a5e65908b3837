"""Writes a new plugin."""

import keyword
import re
import sys
from pathlib import Path

import jinja2

from npuport.errors import UsageError
from npuport.fs.changes import Changes
from npuport.language import tr

_TEMPLATES = Path(__file__).with_name("templates")
_FILES = {
    "pyproject.toml": "pyproject.toml.j2",
    "README.md": "README.md.j2",
    "{package}.pth": "hook.pth.j2",
    "src/{package}/__init__.py": "init.py.j2",
    "src/{package}/patches.py": "patches.py.j2",
}


def _is_module_name(name: str) -> bool:
    """Whether it can name a module and a distribution alike."""
    return bool(re.fullmatch(r"[A-Za-z](\w*[A-Za-z0-9])?", name, re.ASCII)) and not (
        keyword.iskeyword(name)
    )


def scaffold(folder: Path, library: str | None) -> list[Path]:
    """Write a plugin named after `folder`, and return its files. NAME_npu patches NAME."""
    package = folder.resolve().name.replace("-", "_")
    if not _is_module_name(package):
        raise UsageError(
            tr(
                "{package!r} cannot name a package: use ASCII letters, digits, '-' and '_', "
                "starting with a letter",
                package=package,
            )
        )
    if library is None and not package.endswith("_npu"):
        raise UsageError(tr("say which library {package} patches, with --library", package=package))
    library = library or package.removesuffix("_npu")
    if not _is_module_name(library):
        raise UsageError(
            tr("--library takes the name of a top-level import, not {library!r}", library=library)
        )
    if package in (library, "npuport", "torch", "torch_npu", *sys.stdlib_module_names):
        raise UsageError(
            tr("a plugin named {package} would hide the module of that name", package=package)
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(tr("{folder} exists and is not an empty folder", folder=folder))

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    written, changes = [], Changes()
    for name, template in _FILES.items():
        path = folder / name.format(package=package)
        text = environment.get_template(template).render(package=package, library=library)
        changes.write(path, text.encode())
        written.append(path)
    changes.commit()
    return written
