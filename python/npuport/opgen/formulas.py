"""A spec's `backward` as Python, for an extension, which has no generator of derivatives."""

import ast
from dataclasses import dataclass

from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.plugin_kernel import PluginKernel


@dataclass(frozen=True)
class Derivative:
    lines: list[tuple[list[str], str]]
    """Inputs, and the expression for their gradients."""
    reads: list[str]
    """The values that the expressions need."""


class _Translator(ast.NodeTransformer):
    def __init__(self, known: list[str], field: native.Field) -> None:
        self.known, self.field = known, field
        self.reads: list[str] = []

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not isinstance(node.func, ast.Name):
            return self.generic_visit(node)
        name = ast.Constant(node.func.id.removesuffix("_symint"))
        function = ast.Call(ast.Name("_operator"), [name], [])
        keywords = [self.visit(keyword) for keyword in node.keywords]
        return ast.Call(function, [self.visit(argument) for argument in node.args], keywords)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in ("true", "false"):
            return ast.Constant(node.id == "true")
        if node.id in self.known:
            self.reads.append(node.id)
        elif node.id != "torch":
            raise UsageError(
                tr(
                    "{place}: '{name}' is not one of {known}",
                    place=self.field.place,
                    name=node.id,
                    known=", ".join(self.known),
                )
            )
        return node


def derivative(plugin_kernel: PluginKernel) -> Derivative | None:
    if not (fields := plugin_kernel.spec.backward):
        return None
    schema = plugin_kernel.function.schema
    if any(p.mutated or (p.keyword_only and "Tensor" in p.type) for p in schema.parameters):
        raise UsageError(
            tr(
                "{place}: torch takes no derivative from an extension for an operator that "
                "changes an input, or takes a tensor after '*'",
                place=fields[0].place,
            )
        )
    tensors = [p.name for p in schema.parameters if "Tensor" in p.type]
    known = ["grad", "grads", *(p.name for p in schema.parameters), "result"]
    for number, result in enumerate(schema.results):
        known += filter(None, [f"result{number}", result.name])
    lines, reads = [], []
    for field in fields:
        inputs = [name.strip() for name in field.name.split(",")]
        if others := [name for name in inputs if name not in tensors]:
            raise UsageError(
                tr(
                    "{place}: '{name}' is not one of {known}",
                    place=field.place,
                    name=others[0],
                    known=", ".join(tensors),
                )
            )
        if field.text.strip() == "non_differentiable":
            lines += [([name], "None") for name in inputs]
            continue
        try:
            tree = ast.parse(f"({field.text}\n)", mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise UsageError(
                tr(
                    "{place}: in an extension a formula must be a Python expression",
                    place=field.place,
                )
            ) from None
        translator = _Translator(known, field)
        lines.append((inputs, ast.unparse(translator.visit(tree))))
        reads += translator.reads
    return Derivative(lines, [name for name in dict.fromkeys(known) if name in reads])
