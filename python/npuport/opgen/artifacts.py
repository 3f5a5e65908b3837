"""The parts of an operator in a checkout: whether each is there, and how it is written.

A writer adds what is missing. With `again`, it also writes anew what is there, and merges a
person's edits. A test or page that a person wrote from the start stays. A kernel, meta function or
derivative of theirs is copied, and then replaced.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen import checkout as files
from npuport.opgen import manual, testfiles
from npuport.opgen.checkout import Checkout
from npuport.opgen.generated import Generated
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.reading import CPP
from npuport.opgen.rendering import MARK, camel_case, render

# From this release of torch on, upstream's baseline gives an operator another signature.
_TYPED_SIGNATURES = (2, 8)


def _versions(plugin_kernel: PluginKernel) -> str:
    return f"[v{plugin_kernel.spec.since}, newest]" if plugin_kernel.spec.since else "all_version"


def _yaml_text(text: str) -> str:
    """Plain, as upstream writes it, unless YAML would read that as something else."""
    return json.dumps(text, ensure_ascii=False) if re.search(r": | #|\n|^\W", text) else text


def _redeclare(checkout: Checkout, file: str, declared: native.Document, line: str) -> None:
    """Replace the lines of a schema, and keep the comment that ends them."""
    old = checkout.lines(file, declared.line, declared.last_line)
    kept = "" if " #" in declared.text else "".join(re.findall(r"[ \t]+#.*", old))
    checkout.replace_lines(file, declared.line, declared.last_line, f"{line.rstrip()}{kept}\n")


def _raising(checkout: Checkout, plugin_kernel: PluginKernel) -> list[native.Schema]:
    registered = checkout.operators()
    for field in plugin_kernel.spec.raises_on_950:
        if field.text not in registered or not registered[field.text].has("acl_op"):
            raise UsageError(
                tr(
                    "{place}: the checkout has no aclop '{text}'",
                    place=field.place,
                    text=field.text,
                )
            )
    return [registered[field.text].schema for field in plugin_kernel.spec.raises_on_950]


def write_schemas(checkout: Checkout, plugin_kernel: PluginKernel, again: bool) -> None:
    versions = _versions(plugin_kernel)
    public = [schema.name for schema in plugin_kernel.public]
    for schema in (*plugin_kernel.schemas, *_raising(checkout, plugin_kernel)):
        line = f"  - func: {_yaml_text(schema.text)}\n"
        entry = checkout.operators().get(schema.full_name)
        if entry is None:
            keys = ["op_api", *["exposed"] * (schema.name in public)]
            keys += ["internal_format_opapi"] * plugin_kernel.spec.internal_format
            text = "\n" + line + "".join(f"    {key}: {versions}\n" for key in keys)
            end = checkout.section(files.FUNCTIONS, "custom").last_line
            checkout.insert_after(files.FUNCTIONS, end, text)
            continue
        declared, aclop = entry.node.find("func"), entry.node.find("acl_op")
        assert declared
        if not entry.has("op_api"):
            after = (aclop or declared).last_line
            checkout.insert_after(files.FUNCTIONS, after, f"    op_api: {versions}\n")
        if entry.schema.text != schema.text:
            if not again:
                raise UsageError(
                    tr(
                        "{place}: the checkout has {text}. To change that, use `op modify "
                        "--scenario interface`",
                        place=plugin_kernel.spec.schema.place,
                        text=entry.schema.text,
                    )
                )
            _redeclare(checkout, files.FUNCTIONS, declared, line)


def write_derivative(checkout: Checkout, plugin_kernel: PluginKernel, again: bool) -> None:
    schema, name = plugin_kernel.function.schema, files.DERIVATIVES
    head = f"- name: {_yaml_text(schema.text)}\n"
    old = checkout.derivatives(schema.full_name)
    if old and not again:
        return
    if not plugin_kernel.spec.backward:  # The formulas stay, under the schema as it now is.
        for declared in (entry.node.items[0] for entry in reversed(old)):
            _redeclare(checkout, name, declared, head)
        return
    text = head
    if len(schema.results) > 1 and not any("grads" in f.text for f in plugin_kernel.spec.backward):
        text += f"  output_differentiability: [true{', false' * (len(schema.results) - 1)}]\n"
    for formula in plugin_kernel.spec.backward:
        text += f"  {_yaml_text(formula.name)}: {_yaml_text(formula.text.strip())}\n"
    text += f"  version: {_versions(plugin_kernel)}\n"
    if len(old) > 1:
        raise UsageError(
            tr(
                "{name}:{line}: its derivative differs by release; edit it",
                name=name,
                line=old[0].node.line,
            )
        )
    generated, part = Generated(checkout, plugin_kernel.name), f"{name}: {schema.full_name}"
    if old:
        first, last = old[0].node.line, old[0].node.last_line
        generated.replace_lines(part, first, last, text, replace_own=not generated.unrecorded)
    else:
        end = checkout.section(name, "backward").last_line
        checkout.insert_after(name, end, "\n" + generated.record(part, text))


def _older_chips(checkout: Checkout, plugin_kernel: PluginKernel) -> str:
    entry = checkout.operators().get(plugin_kernel.function.schema.full_name)
    aclop = entry is not None and entry.has("acl_op")
    if plugin_kernel.spec.below_950 == "legacy" and not aclop:
        raise UsageError(
            tr(
                "{file}:1: 'below_950' is legacy, and there is no aclop kernel",
                file=plugin_kernel.spec.file,
            )
        )
    return plugin_kernel.below_950(has_aclop=aclop)


def aclnn_chips(checkout: Checkout, plugin_kernel: PluginKernel) -> list[str]:
    """The chips on which the kernel calls aclnn."""
    if _older_chips(checkout, plugin_kernel) != "aclnn":
        return ["950"]
    return plugin_kernel.required_chips()


def _drop_gen_opapi(checkout: Checkout, name: str, block: native.Document) -> None:
    """A kernel from the spec takes its place. A person wrote it, so it is copied."""
    for heir, entry in checkout.operators().items():
        other = entry.node.find("gen_opapi")
        parent = other.find("structured_inherit") if other else None
        if parent and parent.text == name:
            raise UsageError(
                tr(
                    "{path}:{line}: {heir} is generated from the gen_opapi block of {name}; give "
                    "it a kernel of its own first",
                    path=checkout.root / files.FUNCTIONS,
                    line=parent.line,
                    heir=heir,
                    name=name,
                )
            )
    text = checkout.lines(files.FUNCTIONS, block.line, block.last_line)
    Generated(checkout, name).keep(f"{files.FUNCTIONS}: gen_opapi", text)
    checkout.replace_lines(files.FUNCTIONS, block.line, block.last_line, "")


def write_kernel(checkout: Checkout, plugin_kernel: PluginKernel, again: bool) -> None:
    entry = checkout.operators().get(plugin_kernel.name)
    if entry and (block := entry.node.find("gen_opapi")):
        if not again:
            return
        _drop_gen_opapi(checkout, plugin_kernel.name, block)
    raising = _raising(checkout, plugin_kernel)
    defined = [checkout.kernels(schema) for schema in (*plugin_kernel.schemas, *raising)]
    if all(defined) and not again:
        return
    old = [function for functions in defined for function in functions]
    stem = f"{files.KERNELS}/{camel_case(plugin_kernel.name.removeprefix('npu_'))}"
    free = (f"{stem}{n}KernelNpuOpApi.cpp" for n in ("", *range(2, 100)))
    name = next(name for name in free if not checkout.exists(name))
    code = native.kernel_file(plugin_kernel.plan, _older_chips(checkout, plugin_kernel), raising)
    code, current = f"// {MARK}\n\n{code}", None
    generated = Generated(checkout, plugin_kernel.name)
    for file in dict.fromkeys(function.place.file for function in old):
        text = checkout.text(file)
        ours = [function for function in old if function.place.file == file]
        present = native.cpp_functions(file, text, CPP)
        alone = len(ours) == sum(function.space == "op_api" for function in present)
        written = file in generated.parts() or (MARK in text and generated.unrecorded)
        if current is None and (written or alone):
            name = file
            current = generated.merged(file, text, code, replace_own=again and MARK not in text)
            continue
        # A file that holds other operators too stays, and loses only these functions.
        generated.keep(file, text)
        for function in sorted(ours, key=lambda function: -function.place.line):
            checkout.replace_lines(file, function.place.line, function.last_line, "")
    checkout.write(name, generated.record(name, code) if current is None else current)


def write_meta(checkout: Checkout, plugin_kernel: PluginKernel, again: bool) -> None:
    generated = Generated(checkout, plugin_kernel.name)
    for schema, function in plugin_kernel.implementations if plugin_kernel.spec.graph else []:
        text = render("meta.py", schema=schema, function=function)
        part = f"{files.META}: {schema.full_name}"
        old = checkout.meta_functions().get(schema.full_name)
        if old is None:
            checkout.append_definition(files.META, generated.record(part, text))
        elif again and checkout.text(files.META).split("\n")[old.place.line - 1].startswith(" "):
            place = f"{checkout.root / files.META}:{old.place.line}"
            raise UsageError(
                tr("{place}: this meta function is within a block; move it out first", place=place)
            )
        elif again and old.shared:
            generated.keep(part, checkout.lines(files.META, old.place.line, old.last_line))
            checkout.replace_lines(files.META, old.decorator_line, old.decorator_line, "")
            checkout.append_definition(files.META, generated.record(part, text))
        elif again:
            own = not generated.unrecorded
            generated.replace_lines(part, old.place.line, old.last_line, text, replace_own=own)


def _add_first(checkout: Checkout, name: str, opening: str, item: str) -> None:
    """Add an item to the JSON list or object that `opening` starts. No old line needs a comma."""
    line = checkout.line_of(name, opening, tr("where {item} belongs", item=item))
    head, rest = checkout.text(name).split("\n")[line - 1], checkout.text(name).split("\n")[line:]
    found = re.search(opening.removeprefix(r"\A"), head)
    assert found
    before, after = head[: found.end()], head[found.end() :]
    following = after.strip() or next(text.strip() for text in rest if text.strip())
    comma = "" if following[0] in "]}" else ","
    if after.strip():
        checkout.replace_lines(
            name, line, line, f"{before}{item}{comma}{' ' * len(comma)}{after}\n"
        )
    else:
        indent = " " * (len(head) - len(head.lstrip()) + 2)
        checkout.insert_after(name, line, indent + item.replace("\n", "\n" + indent) + comma + "\n")


def _json(checkout: Checkout, name: str) -> dict[str, dict[str, list[str]]]:
    try:
        return dict(json.loads(checkout.text(name)))
    except json.JSONDecodeError as error:
        raise UsageError(f"{checkout.root / name}:{error.lineno}: {error.msg}") from None


def write_baselines(checkout: Checkout, plugin_kernel: PluginKernel, again: bool) -> None:
    def release(tag: str) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", tag)))

    since = release(plugin_kernel.spec.since)
    allowed = _json(checkout, files.ALLOWLIST).get("torch_npu", {})
    tags = [tag for tag in allowed if tag != "all_version" and release(tag) >= since]
    versions = [f"v{plugin_kernel.spec.since}", "newest"] if since else ["all_version"]
    wanted = {f"func: {schema.text}": versions for schema in plugin_kernel.schemas}
    registered = checkout.operators()
    for name in (
        schema.name for schema in plugin_kernel.public if registered[schema.name].has("exposed")
    ):
        if not any(name in names for names in allowed.values()):
            for tag in tags if since else ["all_version"]:
                _add_first(checkout, files.ALLOWLIST, rf'"{re.escape(tag)}":\s*\[', f'"{name}"')
        call = f"op_api: torch_npu.{name}("
        if call not in checkout.text(files.SCHEMA_BASELINE):
            typed = "v{}.{}".format(*max(since, _TYPED_SIGNATURES))
            wanted[f"{call}*args, **kwargs)"] = [t for t in tags if release(t) < _TYPED_SIGNATURES]
            wanted[f"{call}*args: _P.args, **kwargs: _P.kwargs) -> ~_T"] = [typed, "newest"]

    for key, listed in reversed(wanted.items()):
        known = _json(checkout, files.SCHEMA_BASELINE)
        if key in known or not listed:
            continue
        older = [json.dumps(old) for old in known if old.startswith(key.partition("(")[0] + "(")]
        if again and key.startswith("func: ") and len(older) == 1:
            line = checkout.line_of(files.SCHEMA_BASELINE, re.escape(older[0]), older[0])
            text = checkout.text(files.SCHEMA_BASELINE).split("\n")[line - 1]
            checkout.replace_lines(
                files.SCHEMA_BASELINE, line, line, text.replace(older[0], json.dumps(key)) + "\n"
            )
        else:
            item = f'{json.dumps(key)}: {{\n  "version": {json.dumps(listed)}\n}}'
            _add_first(checkout, files.SCHEMA_BASELINE, r"\A\{", item)


def _write_tests(checkout: Checkout, plugin_kernel: PluginKernel, again: bool) -> None:
    testfiles.write_unit_tests(checkout, plugin_kernel, aclnn_chips(checkout, plugin_kernel), again)


def _write_docs(checkout: Checkout, plugin_kernel: PluginKernel, again: bool) -> None:
    manual.write(checkout, plugin_kernel, aclnn_chips(checkout, plugin_kernel), again)


@dataclass(frozen=True)
class Artifact:
    write: Callable[[Checkout, PluginKernel, bool], None]
    find: Callable[[Checkout, native.Schema], list[str]]
    """The files that hold it, for a registered operator."""


def _mentioning(name: str, pattern: str) -> Callable[[Checkout, native.Schema], list[str]]:
    def find(checkout: Checkout, schema: native.Schema) -> list[str]:
        return [name] * bool(
            re.search(pattern.format(re.escape(schema.full_name)), checkout.text(name))
        )

    return find


def _kernel_files(checkout: Checkout, schema: native.Schema) -> list[str]:
    found = [*checkout.kernels(schema), *checkout.kernels(schema, "acl_op")]
    generated = checkout.operators()[schema.full_name].has("gen_opapi")
    return [files.FUNCTIONS] * generated + list(dict.fromkeys(f.place.file for f in found))


ARTIFACTS = {
    "schema": Artifact(write_schemas, lambda checkout, schema: [files.FUNCTIONS]),
    "derivative": Artifact(write_derivative, _mentioning(files.DERIVATIVES, r"name: {}\(")),
    "kernel": Artifact(write_kernel, _kernel_files),
    "meta": Artifact(write_meta, _mentioning(files.META, r'@impl\(m, "{}"\)')),
    "unit tests": Artifact(_write_tests, lambda checkout, schema: checkout.tests_of(schema.name)),
    "fake tests": Artifact(testfiles.write_fake_tests, _mentioning(files.FAKE_TESTS, r"npu\.{}\b")),
    "docs": Artifact(
        _write_docs, lambda checkout, schema: [*filter(None, [checkout.page_of(schema.name)])]
    ),
    "baselines": Artifact(write_baselines, _mentioning(files.SCHEMA_BASELINE, r'"func: {}\(')),
}


def artifacts_of(checkout: Checkout, name: str) -> dict[str, Artifact]:
    """Of an ATen operator, torch has the derivative, the meta function and the docs."""
    parts = ("schema", "kernel", "unit tests") if checkout.is_aten(name) else ARTIFACTS
    return {part: ARTIFACTS[part] for part in parts}
