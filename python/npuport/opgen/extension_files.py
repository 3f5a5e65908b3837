"""Plans the files of an extension: those of one operator, and those that all of them share."""

from pathlib import PurePosixPath

from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen import formulas, manual, testfiles
from npuport.opgen.building import tables_header
from npuport.opgen.checklist import store_spec
from npuport.opgen.extension import SHARED, Extension
from npuport.opgen.generated import Generated
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.rendering import TEMPLATES, render


def chips_of(plugin_kernel: PluginKernel) -> list[str]:
    """Those that its kernel runs on."""
    chips = plugin_kernel.required_chips()
    return ["950"] if plugin_kernel.below_950(has_aclop=False) == "error" else chips


def _operator_files(extension: Extension, plugin_kernel: PluginKernel) -> dict[str, str]:
    spec, name, package = plugin_kernel.spec, plugin_kernel.name, extension.package
    if spec.below_950 == "legacy" or spec.raises_on_950:
        raise UsageError(
            tr("{file}:1: an extension has no aclop kernel to fall back on", file=spec.file)
        )
    if plugin_kernel.function.schema.overload:
        raise UsageError(tr("{place}: an extension has no overloads", place=spec.schema.place))
    chips, public = chips_of(plugin_kernel), [schema.name for schema in plugin_kernel.schemas]
    values = {"plugin_kernel": plugin_kernel, "package": package}
    kernels = native.kernel_functions(plugin_kernel.plan, plugin_kernel.below_950(has_aclop=False))
    derivative = formulas.derivative(plugin_kernel)
    module = {"derivative": derivative, **values}
    files = {
        f"csrc/{name}.cpp": render("extension/kernel.cpp", kernels=kernels, **values),
        f"{package}/ops/{name}.py": render(
            "extension/operator.py",
            code=render("extension/operator.py", code="", **module),
            **module,
        ),
        extension.tests_of(name): testfiles.unit_tests(
            plugin_kernel, chips, worded=True, public=public, space=package, package=package
        ),
    }
    for schema, function in plugin_kernel.implementations:
        if not schema.name.startswith("_"):
            page = manual.page_values(plugin_kernel, schema, function, chips) | values
            files[f"docs/{schema.name}.md"] = render("page.md", **page)
    return files


def _shared_files(extension: Extension) -> dict[str, str]:
    package = extension.package
    specs = map(PurePosixPath, extension.names("notes", "spec.yaml"))
    values = {"package": package, "operators": [spec.parent.name for spec in specs]}
    templates = {
        ".gitignore": "gitignore",
        "README.md": "README.md",
        "pyproject.toml": "pyproject.toml",
        "setup.py": "setup.py",
        f"{package}/__init__.py": "init.py",
        f"{package}/ops/__init__.py": "ops.py",
    }
    files = {name: render(f"extension/{each}", **values) for name, each in templates.items()}
    headers = TEMPLATES / "include"
    for path in sorted(headers.rglob("*.h")):
        files[f"csrc/include/{path.relative_to(headers)}"] = path.read_text()
    files["csrc/include/npuport_tables.h"] = tables_header()
    files["csrc/npuport-hidden.cpp"] = '#include "npuport_hidden.h"\n'
    return files


def _write(extension: Extension, owner: str, files: dict[str, str]) -> None:
    generated = Generated(extension, owner)
    for name, text in files.items():
        if extension.exists(name) and name not in generated.parts():
            if name in (".gitignore", "README.md"):
                continue
            if not extension.overwrite:
                raise UsageError(
                    tr(
                        "npuport did not write {path}. Choose another folder, or pass "
                        "--overwrite, which keeps a copy in notes/. No file was changed.",
                        path=extension.root / name,
                    )
                )
        generated.write(name, text)


def write(extension: Extension, plugin_kernel: PluginKernel) -> None:
    """Add the operator, or write it anew. A person's edits are merged."""
    _write(extension, plugin_kernel.name, _operator_files(extension, plugin_kernel))
    store_spec(extension, plugin_kernel)
    _write(extension, SHARED, _shared_files(extension))
