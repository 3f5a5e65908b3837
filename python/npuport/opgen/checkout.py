"""An op-plugin checkout: where it keeps each description of an operator."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from npuport._native import aclnn_doc
from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.folder import EditedFolder
from npuport.opgen.reading import CPP, PYTHON, read_document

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

_documents = functools.lru_cache(maxsize=4)(read_document)


@dataclass(frozen=True)
class YamlEntry:
    """An operator in one of the YAML files."""

    schema: native.Schema
    node: native.Document

    def has(self, key: str) -> bool:
        return self.node.find(key) is not None

    @property
    def last_release(self) -> tuple[float, ...]:
        """The newest torch that it is for."""
        nodes = filter(None, map(self.node.find, ("version", "op_api", "acl_op")))
        named = " ".join(each.text for node in nodes for each in (node, *node.items))
        if "newest" in named or "all_version" in named:
            return (math.inf,)
        return max(((int(a), int(b)) for a, b in re.findall(r"v(\d+)\.(\d+)", named)), default=())


class Checkout(EditedFolder):
    def __init__(self, root: Path, *, overwrite: bool = False) -> None:
        if not (root / FUNCTIONS).is_file():
            raise UsageError(
                tr(
                    "{root} is not an op-plugin checkout: it has no {functions}",
                    root=root,
                    functions=FUNCTIONS,
                )
            )
        super().__init__(root, overwrite=overwrite)

    def section(self, name: str, key: str) -> native.Document:
        section = _documents(name, self.text(name)).find(key)
        if section is None:
            raise UsageError(
                tr("{path}:1: there is no section '{key}'", path=self.root / name, key=key)
            )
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
        hint = tr("; name one of its overloads: {others}", others=others) if others else ""
        raise UsageError(
            tr(
                "{path} has no operator '{name}'{hint}",
                path=self.root / FUNCTIONS,
                name=name,
                hint=hint,
            )
        )

    def derivatives(self, name: str) -> list[YamlEntry]:
        """An operator may have one for each range of torch releases."""
        entries = self.entries(DERIVATIVES, "backward", "name")
        return [entry for entry in entries if entry.schema.full_name == name]

    def entries(self, name: str, section: str, key: str) -> Iterator[YamlEntry]:
        """Of an operator that has an entry for each torch release, the newest."""
        found: dict[str, YamlEntry] = {}
        for node in self.section(name, section).items:
            if (schema := node.find(key)) is None:
                raise UsageError(
                    tr(
                        "{path}:{line}: this entry has no '{key}'",
                        path=self.root / name,
                        line=node.line,
                        key=key,
                    )
                )
            place = aclnn_doc.Place(name, schema.line)
            entry = YamlEntry(native.read_schema(schema.text, place), node)
            other = found.setdefault(entry.schema.full_name, entry)
            if other is not entry and entry.last_release >= other.last_release:
                found[entry.schema.full_name] = entry
        return iter(found.values())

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


def calls(code: str, name: str) -> bool:
    """Whether Python code names this operator of torch_npu."""
    return name in code and bool(re.search(rf"\b(?:torch_npu|ops\.npu)\.{name}\b", code))
