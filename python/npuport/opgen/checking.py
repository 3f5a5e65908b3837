"""`op check`: the consistency check of an operator's descriptions. See src/opgen/consistency.h."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from npuport._native import opgen as native
from npuport.diagnostics import Diagnostic
from npuport.errors import UsageError
from npuport.opgen.checkout import DERIVATIVES, FUNCTIONS, Checkout, YamlEntry
from npuport.opgen.reading import read_api_doc


def find_api_docs(paths: Iterable[Path]) -> dict[str, native.Prototype]:
    """The prototypes in these API docs and folders, by name."""
    api_docs = []
    for path in paths:
        if not path.is_dir():
            api_docs.append(read_api_doc(path))
        # An experimental operator may reuse a name, with other arguments.
        for file in sorted(path.rglob("aclnn*.md")):
            if "experimental" not in file.relative_to(path).parts:
                try:
                    api_docs.append(read_api_doc(file))
                except UsageError:
                    continue  # Some API docs of a folder are about helpers, or aclnn at large.
    return {prototype.name: prototype for api_doc in api_docs for prototype in api_doc.prototypes}


class _Checker:
    def __init__(self, checkout: Checkout, mentioning: str) -> None:
        everything = [
            e for key in ("official", "custom") for e in checkout.registered(key).values()
        ]
        self.schemas = {entry.schema.full_name: entry.schema for entry in everything}
        self.operators = {schema.cpp_name() for schema in self.schemas.values()}
        self.symbolic = checkout.registered("symint")
        self.metas = checkout.meta_functions()
        self.derivatives = list(checkout.entries(DERIVATIVES, "backward", "name"))
        self.by_name: dict[tuple[str, str], list[native.CppFunction]] = defaultdict(list)
        self.by_file: dict[str, list[native.CppFunction]] = defaultdict(list)
        for function in checkout.cpp_functions(mentioning):
            self.by_name[function.space, function.name].append(function)
            self.by_file[function.place.file].append(function)

    def kernels(self, entry: YamlEntry, space: str) -> list[native.CppFunction]:
        own = entry.node.find("impl_name")
        symbolic = entry.schema.full_name in self.symbolic
        return self.by_name[space, own.text if own else entry.schema.cpp_name(symbolic)]

    def calls(self, entry: YamlEntry) -> Iterator[native.AclnnCall]:
        """Those of its kernel, and of the helpers in its kernel's file."""
        block = entry.node.find("gen_opapi")
        if block and block.find("exec"):
            yield native.generated_call(entry.schema, block, FUNCTIONS)
        for kernel in self.kernels(entry, "op_api"):
            for function in self.by_file[kernel.place.file]:
                if function.name == kernel.name or function.name not in self.operators:
                    yield from function.calls

    def check(
        self, entry: YamlEntry, prototypes: dict[str, native.Prototype]
    ) -> Iterator[Diagnostic]:
        schema, name, line = entry.schema, entry.schema.full_name, entry.node.line
        for space in filter(entry.has, ("op_api", "acl_op")):
            if kernels := self.kernels(entry, space):
                yield from native.check_signature(schema, name in self.symbolic, kernels)
            elif space == "acl_op" or not entry.has("gen_opapi"):
                fields = {"operator": name, "namespace": space}
                yield Diagnostic("kernel-missing", FUNCTIONS, line, line, fields)
        if meta := self.metas.get(name):
            yield from native.check_meta(schema, meta)
        for derivative in self.derivatives:
            if derivative.schema.full_name == name:
                yield from native.check_derivative(
                    schema, derivative.node, DERIVATIVES, self.schemas
                )
        for call in self.calls(entry):
            if call.aclnn in prototypes:
                yield from native.check_call(call, prototypes[call.aclnn])


def check(
    checkout: Checkout, names: list[str], prototypes: dict[str, native.Prototype]
) -> list[Diagnostic]:
    """The mismatches of these custom operators, or of all of them."""
    registered = checkout.registered()
    for name in names:
        if name not in registered:
            raise UsageError(f"{FUNCTIONS} has no custom operator '{name}'")
    # Only the C++ files that can hold their kernels are parsed.
    shortest = min((registered[name].schema.name.strip("_") for name in names), key=len, default="")
    narrow = all(shortest in name and not registered[name].has("impl_name") for name in names)
    checker = _Checker(checkout, shortest if narrow else "")
    found = (f for name in names or registered for f in checker.check(registered[name], prototypes))
    return list(dict.fromkeys(found))
