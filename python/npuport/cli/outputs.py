"""The files that a command is asked to write, any of which may be a pipe or /dev/stdout."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path

from npuport.errors import UsageError
from npuport.fs.changes import Changes
from npuport.language import tr
from npuport.port.manifest import NAME as MANIFEST

_DESCRIPTOR = re.compile(r"/dev/std(?:out|err)|/(?:dev|proc/self)/fd/\d+")
_SOURCE = re.compile(
    r".*\.(?:py[ix]?|ipynb|npu|cuh?|cc|[ch](?:pp|xx)?|sh|toml|ya?ml|cfg|cmake|md|pth?|safetensors)"
    r"|requirements.*\.txt|CMakeLists\.txt|Makefile|Dockerfile"
)
# How each of our outputs starts: the results, SARIF, DOT, Model Explorer's JSON, and the pages.
_OUTPUT = re.compile(
    rb'\{\s*"format": \d+,\s*"(?:status|launches|findings|attributes|passed|fits|soc)"'
    rb'|\{\s*"version": "2\.1\.0",\s*"runs"|digraph fx_graph |\{"label": "[^"]*", "graphs"'
    rb'|\{"traceEvents": \[\{"name": "process_name"|<!doctype html>.*npuport estimate</title>'
    rb"|\s*<!doctype html>.*(?:npuport graph</title>|'unsafe-inline'; script-src 'sha256-)",
    re.DOTALL | re.IGNORECASE,
)


def is_stream(path: Path) -> bool:
    """Whether `path` must be written to and not replaced."""
    return path.is_fifo() or path.is_char_device() or bool(_DESCRIPTOR.fullmatch(str(path)))


def printing_aside(paths: Iterable[Path]) -> AbstractContextManager[object]:
    """Send what is printed to standard error, if one of these outputs may be standard output."""
    return redirect_stdout(sys.stderr) if any(map(is_stream, paths)) else nullcontext()


def check_folders(paths: Iterable[Path]) -> None:
    """For the commands that make no folder for an output."""
    for path in paths:
        if not path.parent.is_dir():
            raise UsageError(
                tr(
                    "cannot write {path}: there is no folder {parent}",
                    path=path,
                    parent=path.parent,
                )
            )


def check_outputs(paths: Mapping[str, Path | None]) -> None:
    """Reject now what would otherwise fail only after a long run. The keys are the options."""
    taken: dict[Path, str] = {}
    for option, path in paths.items():
        if path is None or is_stream(path):
            continue
        if path.is_dir():
            raise UsageError(
                tr("{option} needs a file, and {path} is a folder", option=option, path=path)
            )
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(tr("cannot write {path}: it is read-only", path=path))
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise UsageError(
                tr("{other} and {option} both name {path}", other=other, option=option, path=path)
            )
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UsageError(
                tr(
                    "cannot write {path}: {folder} is not a writable folder",
                    path=path,
                    folder=folder,
                )
            )


def check_replaceable(
    paths: Mapping[str, Path | None], *, inputs: Iterable[Path], projects: Iterable[Path]
) -> None:
    """Reject an output that would take the place of one of the user's files.

    Inside a project that is any file but an earlier output, as a config is JSON too.
    """
    inputs, projects = list(inputs), [folder.resolve() for folder in projects]
    for option, path in paths.items():
        if path is None or is_stream(path):
            continue
        real = path.resolve()
        if MANIFEST in (path.name, real.name) or real.suffix == ".npu":
            kind = tr("a port's own file")
        elif any(real == other.resolve() for other in inputs):
            kind = tr("an input of this command")
        elif not real.is_file() or _is_output(real):
            continue
        elif _SOURCE.fullmatch(real.name) or any(map(real.is_relative_to, projects)):
            kind = tr("a file that npuport did not write")
        else:
            continue
        raise UsageError(
            tr(
                "{option} would replace {path}, {kind}; name another file",
                option=option,
                path=path,
                kind=kind,
            )
        )


def files_named(command: str, folder: Path) -> list[Path]:
    """The files that the words of a command name, if it runs in `folder`."""
    words = re.findall(r"[^\s\"'=;&|<>()]+", command)
    return [folder / word for word in words if os.path.isfile(folder / word)]  # noqa: PTH113


def enclosing_projects() -> list[Path]:
    """The git checkouts and ported projects that hold the current folder."""
    folders = [Path.cwd(), *Path.cwd().parents]
    return [f for f in folders if any(os.path.lexists(f / mark) for mark in (".git", MANIFEST))]


def _is_output(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1000)
    return not start or _OUTPUT.match(start) is not None


def write_outputs(outputs: list[tuple[Path, bytes]]) -> None:
    """Write all the files or none, and then the streams."""
    changes = Changes()
    for path, content in outputs:
        if not is_stream(path):
            changes.write(path.resolve(), content)
    changes.commit()
    for path, content in outputs:
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
