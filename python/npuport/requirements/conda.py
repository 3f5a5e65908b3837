"""conda's environment files."""

import re
from dataclasses import replace

import yaml

from npuport._native.scan import refuse_if_far_too_deep
from npuport.language import tr
from npuport.requirements import pip_files
from npuport.requirements.declarations import Package, SourceFile, parse

_NAMES_FOR_PIP = {
    "matplotlib-base": "matplotlib",
    "opencv": "opencv-python",
    "py-opencv": "opencv-python",
    "pyg": "torch-geometric",
    "python-lmdb": "lmdb",
    "pytorch": "torch",
    "pytorch-cluster": "torch-cluster",
    "pytorch-cpu": "torch",
    "pytorch-gpu": "torch",
    "pytorch-scatter": "torch-scatter",
    "pytorch-sparse": "torch-sparse",
    "yaml": "libyaml",  # The C library, which `import yaml` does not mean.
}
_SPEC = re.compile(r"(?:.*::)?([\w.-]+)\s*(==?(?=\d))?((?:[<>!~=]=|[^\s=\[])*)(?:[\s=]+(\S+))?")


def read(file: SourceFile) -> None:
    refuse_if_far_too_deep(file.text)
    # Nodes have lines, and keep 1.10 from becoming a number.
    for document in yaml.compose_all(file.text, yaml.SafeLoader):
        for node in _items(document, "dependencies"):
            if isinstance(node, yaml.ScalarNode):
                file.add(node.value, node.start_mark.line + 1, _package, use="conda")
            for line in _items(node, "pip"):
                pip_files.read_line(file, line.value, line.start_mark.line + 1)


def _items(mapping: yaml.Node, key: str) -> list[yaml.Node]:
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else []
    lists = (v for k, v in pairs if k.value == key and isinstance(v, yaml.SequenceNode))
    return [item for items in lists for item in items.value]


def _package(text: str) -> Package:
    match = _SPEC.match(re.sub(r"([<>!~=,])\s+", r"\1", text))
    if not match:
        raise ValueError(tr("no package is named"))
    name, operator, version, build = match.groups()
    package = parse(name.strip("_"))
    package = replace(package, name=_NAMES_FOR_PIP.get(package.name, package.name))
    if version[:1].isdigit():
        # name=1.2 is every 1.2.x, unless a build follows.
        is_series = version.endswith("*") or (operator == "=" and not build)
        version = f"=={version.rstrip('.*')}" + ".*" * is_series
    try:
        return parse(package.name + version.removeprefix("=*").removeprefix("*"))
    except ValueError:
        # System packages have versions such as 9e, and are left out in any case.
        return replace(package, unreadable_version=version)
