"""Finds the files in which a project declares packages, and reads each in its format."""

import configparser
import importlib
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import PurePosixPath

from npuport.language import tr
from npuport.requirements.declarations import Declared, Problem, SourceFile, Use

MARK = "Written by npuport"

_Reader = Callable[[SourceFile], None]


def _reader_in(module: str, name: str = "read") -> _Reader:
    """Only the formats that a project has are imported."""
    return lambda file: getattr(importlib.import_module(f"{__package__}.{module}"), name)(file)


# In the order in which they decide, where they disagree. Plain requirements files come first.
_READERS: dict[str, _Reader] = {
    "pyproject.toml": _reader_in("pyproject"),
    "setup.cfg": _reader_in("setuptools", "read_config"),
    "setup.py": _reader_in("setuptools", "read_script"),
    "pipfile": _reader_in("pipenv"),
    "pipfile.lock": _reader_in("pipenv", "read_lock"),
    "uv.lock": _reader_in("locks"),
    "poetry.lock": _reader_in("locks"),
}
_ASIDE = {"dev", "test", "tests", "doc", "docs", "lint", "optional"}
_OTHER_HOSTS = {"rocm", "amd", "xpu", "tpu", "hpu", "mps", "mac", "macos", "win", "windows"}
_ESSENTIAL = {"npu", "ascend", "gpu", "cuda", "cu", "torch", "pytorch", "base", "common", "core"}
_CONDA = re.compile(r"^dependencies:", re.MULTILINE)


def read_declarations(paths: Iterable[str], load: Callable[[str], str]) -> Declared:
    """What the files at `paths` declare, with the most authoritative file's first.

    `load` gives a file's text, or raises ValueError with the reason.
    """
    declared = Declared()
    readers = {path: reader for path in paths if (reader := _reader(path))}
    for path in sorted(readers, key=_rank):
        if any((file, use) == (path, "constraint") for _, file, use in declared.included):
            continue
        try:
            text = load(path)
        except ValueError as error:
            if readers[path] is not _read_yaml:
                declared.problems.append(Problem(path, 0, str(error)))
            continue
        if MARK in text.partition("\n")[0]:
            continue
        use: Use = "optional" if _is_optional(path, readers) else "needed"
        file = SourceFile(path, text, path, use, declared, load)
        try:
            readers[path](file)
        except (ValueError, configparser.Error) as error:
            file.problem(0, tr("its requirements cannot be read: {error}", error=error))
        except (RecursionError, MemoryError):  # Python's parser gives up with either.
            file.problem(0, tr("its requirements cannot be read: it nests too deeply"))
        except (AttributeError, KeyError, TypeError):
            file.problem(0, tr("its requirements cannot be read: they are not laid out as usual"))
    return declared


def depth(path: str) -> int:
    """How far below the root the folder lies whose environment this file describes."""
    folders = PurePosixPath(path).parent.parts
    return folders.index("requirements") if "requirements" in folders else len(folders)


def is_for_docs(path: str) -> bool:
    return bool(_words(path) & {"doc", "docs"})


def _is_optional(path: str, paths: Collection[str]) -> bool:
    """Beside a requirements.txt, requirements-NAME.txt is mostly an extra, or an alternative."""
    folder, slash, name = path.rpartition("/")
    own = _words(name) - {"requirements", "txt", "in"}
    is_variant = "requirements" in _words(name) and own and own.isdisjoint(_ESSENTIAL)
    return bool(
        _words(path) & (_ASIDE | _OTHER_HOSTS)
        or (is_variant and f"{folder}{slash}requirements.txt" in paths)
    )


def _reader(path: str) -> _Reader | None:
    folder, _, name = path.rpartition("/")
    name = name.lower()
    if path.startswith(".github/"):
        return None
    if name.endswith((".yml", ".yaml")):
        return _read_yaml
    if name.endswith((".txt", ".in")) and not re.search("constraint|readme|license", name):
        is_in_folder = folder.rpartition("/")[2] == "requirements"
        is_list = is_in_folder or _words(name) & {"requirements", "requirement"}
        return _reader_in("pip_files") if is_list else None
    return _READERS.get(name)


def _read_yaml(file: SourceFile) -> None:
    if "dependencies:" not in file.text or not _CONDA.search(file.text):
        return
    # Importing PyYAML would slow the scan of every project that has no conda file.
    import yaml

    from npuport.requirements import conda

    try:
        conda.read(file)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        file.problem(line, tr("its requirements cannot be read: {problem}", problem=error.problem))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def _words(path: str) -> set[str]:
    return set(re.findall("[a-z]+", path.lower()))


def _rank(path: str) -> tuple[int, bool, int, str]:
    name = PurePosixPath(path).name.lower()
    order = ["requirements.txt", *_READERS]
    is_for_npu = bool(_words(name) & {"npu", "ascend"})
    return depth(path), not is_for_npu, order.index(name) if name in order else len(order), path
