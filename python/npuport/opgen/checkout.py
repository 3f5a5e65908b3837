"""An op-plugin checkout: where it keeps each description of an operator, and edits to those."""

import ast
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from npuport._native import aclnn_doc
from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.fs.changes import Changes, exclusive
from npuport.fs.diff import file_diff
from npuport.opgen.reading import CPP, PYTHON, plain, read_document, read_text

FUNCTIONS = "op_plugin/config/op_plugin_functions.yaml"
DERIVATIVES = "op_plugin/config/derivatives.yaml"
KERNELS = "op_plugin/ops/opapi"
META = "op_plugin/python/meta/_meta_registrations.py"
TESTS = "test/test_custom_ops"
ATEN_TESTS = "test/test_base_ops"
FAKE_TESTS = "test/core_tests/test_fake_tensor.py"
SCHEMA_BASELINE = "test/core_tests/torch_npu_OpApi_schema_all.json"
ALLOWLIST = "test/allowlist_for_publicAPI.json"
DOCSTRINGS = "codegen/templates/_op_plugin_docs.py"
PAGES = "docs/zh/custom_APIs/torch_npu"
PAGE_LIST = f"{PAGES}/torch_npu_list.md"
MENU = "docs/zh/custom_APIs/menu_Pytorch_API.md"
_NOTES = "notes/"
RECORD = "generated.json"

_documents = functools.lru_cache(maxsize=4)(read_document)


def notes_folder(name: str) -> str:
    return f"{_NOTES}{name}"


@dataclass(frozen=True)
class YamlEntry:
    """An operator in one of the YAML files."""

    schema: native.Schema
    node: native.Document

    def has(self, key: str) -> bool:
        return self.node.find(key) is not None


class Checkout:
    """Reads see the edits that have been made. Nothing reaches the disk before `commit`."""

    def __init__(self, root: Path, *, overwrite: bool = False) -> None:
        if not (root / FUNCTIONS).is_file():
            raise UsageError(f"{root} is not an op-plugin checkout: it has no {FUNCTIONS}")
        self.root = root
        self.overwrite = overwrite
        """Whether a person's edit that cannot be merged is copied and replaced, or rejected."""
        self.copies: dict[str, str] = {}
        """Where each part that was replaced has its copy."""
        self._edited: dict[str, str] = {}
        self._before: dict[str, str | None] = {}

    def exists(self, name: str) -> bool:
        return name in self._edited or (self.root / name).is_file()

    def text(self, name: str) -> str:
        """With line feeds alone, whatever the file has."""
        return plain(self._raw(name))

    def lines(self, name: str, first: int, last: int) -> str:
        """These lines of its text, counted from 1."""
        return "".join(f"{line}\n" for line in self.text(name).split("\n")[first - 1 : last])

    def names(self, folder: str, pattern: str) -> list[str]:
        """The matching files in and below a folder."""
        found = {
            path.relative_to(self.root).as_posix() for path in (self.root / folder).rglob(pattern)
        }
        new = (name for name in self._edited if name.startswith(f"{folder}/"))
        return sorted(found.union(name for name in new if Path(name).match(pattern)))

    def statements(self, name: str) -> list[ast.stmt]:
        """Those of a Python file."""
        try:
            return ast.parse(self.text(name)).body
        except SyntaxError as error:
            raise UsageError(f"{self.root / name}:{error.lineno}: {error.msg}") from None

    def section(self, name: str, key: str) -> native.Document:
        section = _documents(name, self.text(name)).find(key)
        if section is None:
            raise UsageError(f"{self.root / name}:1: there is no section '{key}'")
        return section

    def registered(self, section: str = "custom") -> dict[str, YamlEntry]:
        """The operators by their full names."""
        return {entry.schema.full_name: entry for entry in self.entries(FUNCTIONS, section, "func")}

    def operators(self) -> dict[str, YamlEntry]:
        """ATen's and the custom ones."""
        return self.registered("official") | self.registered()

    def is_aten(self, name: str) -> bool:
        return name in self.registered("official") and name not in self.registered()

    def overloads(self, name: str) -> list[str]:
        return [full for full, entry in self.operators().items() if entry.schema.name == name]

    def entry(self, name: str) -> YamlEntry:
        if entry := self.operators().get(name):
            return entry
        others = ", ".join(self.overloads(name))
        hint = f"; name one of its overloads: {others}" if others else ""
        raise UsageError(f"{self.root / FUNCTIONS} has no operator '{name}'{hint}")

    def derivatives(self, name: str) -> list[YamlEntry]:
        """An operator may have one for each range of torch releases."""
        entries = self.entries(DERIVATIVES, "backward", "name")
        return [entry for entry in entries if entry.schema.full_name == name]

    def entries(self, name: str, section: str, key: str) -> Iterator[YamlEntry]:
        for node in self.section(name, section).items:
            if (schema := node.find(key)) is None:
                raise UsageError(f"{self.root / name}:{node.line}: this entry has no '{key}'")
            yield YamlEntry(
                native.read_schema(schema.text, aclnn_doc.Place(name, schema.line)), node
            )

    def cpp_functions(self, mentioning: str = "") -> list[native.CppFunction]:
        """Every function in the C++ files that have this text."""
        texts = ((name, self.text(name)) for name in self.names("op_plugin", "*.cpp"))
        found = (
            native.cpp_functions(name, text, CPP) for name, text in texts if mentioning in text
        )
        return [function for functions in found for function in functions]

    def kernels(self, schema: native.Schema, space: str = "op_api") -> list[native.CppFunction]:
        """The definitions of an operator in the namespace `op_api` or `acl_op`."""
        names = schema.cpp_name(), schema.cpp_name(symbolic=True)
        found = [f for f in self.cpp_functions(names[0]) if f.name in names and f.space == space]
        if sum(other.schema.cpp_name() == names[0] for other in self.operators().values()) < 2:
            return found
        rules = (
            {fault.rule for fault in native.check_signature(schema, False, [f])} for f in found
        )
        return [f for f, seen in zip(found, rules, strict=True) if seen <= {"kernel-name"}]

    def meta_functions(self) -> dict[str, native.MetaFunction]:
        return {meta.name: meta for meta in native.meta_functions(META, self.text(META), PYTHON)}

    def tests_of(self, name: str) -> list[str]:
        """The unit tests that call an operator."""
        files = [*self.names(TESTS, "test_*.py"), *self.names(ATEN_TESTS, "test_*.py")]
        own = f"{ATEN_TESTS}/test_{name.strip('_')}.py" if self.is_aten(name) else ""
        return [file for file in files if file == own or calls(self.text(file), name)]

    def page_of(self, name: str) -> str | None:
        """Its name may start with a mark such as (beta)."""
        return next(iter(self.names(PAGES, f"*torch_npu-{name}.md")), None)

    def write(self, name: str, text: str) -> None:
        """Give a file this text. One that exists keeps its kind of line end."""
        if not self.exists(name):
            self._edit(name, text)
        elif text != self.text(name):
            self._edit(name, text.replace("\n", self._line_end(name)))

    def replace_lines(self, name: str, first: int, last: int, text: str) -> None:
        """Put `text` in the place of these lines, counted from 1. Other lines keep every byte."""
        end = self._line_end(name)
        lines = re.findall(r".*\n|.+", self._raw(name))
        if first > len(lines) > 0 and not lines[-1].endswith("\n"):
            lines[-1] += end
        lines[first - 1 : last] = [text.replace("\n", end)]
        self._edit(name, "".join(lines))

    def insert_after(self, name: str, line: int, text: str) -> None:
        self.replace_lines(name, line + 1, line, text)

    def append_definition(self, name: str, text: str) -> None:
        """Add to a Python file, after two blank lines."""
        old = self.text(name)
        blank = max(len(old) - len(old.rstrip("\n")) - 1, 0)
        self.insert_after(name, len(re.findall(r".*\n|.+", old)), "\n" * (2 - blank) + text)

    def line_of(self, name: str, pattern: str, what: str) -> int:
        """Where the last match starts. Without one, the file is not as upstream has it."""
        text = self.text(name)
        found = list(re.finditer(pattern, text, re.MULTILINE))
        if not found:
            raise UsageError(f"{self.root / name}:1: cannot find {what}")
        return text.count("\n", 0, found[-1].start()) + 1

    def edits(self) -> dict[str, str]:
        """The new text of each file of op-plugin's own that would change."""
        return {name: text for name, text in self.changes().items() if not name.startswith(_NOTES)}

    def changes(self) -> dict[str, str]:
        """The same with the notes: a copy before its original goes, and the record last."""

        def turn(name: str) -> tuple[bool, ...]:
            return name not in self.copies.values(), name.startswith(_NOTES), name.endswith(RECORD)

        names = sorted((n for n, text in self._edited.items() if self._before[n] != text), key=turn)
        return {name: self._edited[name] for name in names}

    def diff(self) -> bytes:
        """The edits as a patch that `git apply` takes."""
        files = (file_diff(self.root, name, text.encode()) for name, text in self.changes().items())
        return b"".join(line for lines in files for line in lines)

    def commit(self) -> None:
        """Make every edit or none. After a kill, `finish_interrupted` makes the rest."""
        with exclusive(self.root):
            changes = Changes(self.root)
            for name, text in self.changes().items():
                if self._on_disk(name) != self._before[name]:
                    raise UsageError(
                        f"{self.root / name} has changed meanwhile. No file was changed."
                    )
                changes.write(self.root / name, text.encode())
            changes.commit()
        self._edited.clear()
        self._before.clear()

    def finish_interrupted(self) -> bool:
        """Make the edits that a killed command left. Returns whether there were any."""
        with exclusive(self.root) as finished:
            return finished

    def _on_disk(self, name: str) -> str | None:
        return read_text(self.root / name) if (self.root / name).is_file() else None

    def _edit(self, name: str, text: str) -> None:
        if name not in self._before:
            self._before[name] = self._on_disk(name)
        self._edited[name] = text

    def _raw(self, name: str) -> str:
        return self._edited[name] if name in self._edited else read_text(self.root / name)

    def _line_end(self, name: str) -> str:
        return "\r\n" if self._raw(name).partition("\n")[0].endswith("\r") else "\n"


def calls(code: str, name: str) -> bool:
    """Whether Python code names this operator of torch_npu."""
    return name in code and bool(re.search(rf"\b(?:torch_npu|ops\.npu)\.{name}\b", code))
