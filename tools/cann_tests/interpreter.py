"""Interprets the small part of C++ that CANN's op_api tests are written in. Nothing is compiled.

A statement that is not understood is passed over, and so yields no call.
"""

import copy
import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tree_sitter import Node

from .values import NUMBER_TYPES, Array, Call, Text, UnreadableError, construct, typed

_CONSTANTS = {
    "ACL_SUCCESS": 0,
    "ACLNN_SUCCESS": 0,
    "ACLNN_ERR_RUNTIME_ERROR": 361001,
    "ACLNN_ERR_PARAM_NULLPTR": 161001,
    "ACLNN_ERR_PARAM_INVALID": 161002,
    "ACLNN_ERR_INNER": 561000,
    "ACLNN_ERR_INNER_NULLPTR": 561103,
    "KEEP_DTYPE": 0,
    "ALLOW_FP32_DOWN_PRECISION": 1,
    "USE_FP16": 2,
    "USE_HF32": 3,
    "INT64_MAX": 2**63 - 1,
    "INT64_MIN": -(2**63),
    "INT32_MAX": 2**31 - 1,
    "INT_MAX": 2**31 - 1,
    "FLT_MAX": 3.4e38,
    "INFINITY": math.inf,
    "NAN": math.nan,
}
_LITERALS = {"true": True, "false": False, "null": None, "nullptr": None}
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": operator.mod,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "<<": operator.lshift,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "/": lambda a, b: a // b if isinstance(a, int) and isinstance(b, int) else a / b,
}
_SETTERS = {"ViewDims": "shape", "Format": "format", "Value": "values"}
_SAME_OBJECT = ("Precision", "ValidCount", "ToAclTypeRawPtr", "ToAclType", "get", "data", "c_str")
_NOT_UNDERSTOOD = (
    UnreadableError,
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)
_MOST_ROUNDS = 300
_MOST_DEPTH = 4


class _Jump(Exception):
    def __init__(self, keyword: str, value: Any = None) -> None:
        self.keyword, self.value = keyword, value


def text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def bare(node: Node) -> str:
    """A name without its qualifiers and template arguments."""
    return re.sub(r"(?s)<.*>|const |static |constexpr ", "", text(node)).split("::")[-1].strip()


def part(node: Node, name: str) -> Node:
    if (child := node.child_by_field_name(name)) is None:
        raise UnreadableError(name)
    return child


def function_head(definition: Node) -> Node:
    head = part(definition, "declarator")
    while head.type != "function_declarator":
        head = head.child_by_field_name("declarator") or _parts(head)[0]
    return head


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _declared_name(declarator: Node) -> str:
    return str(re.findall(r"\w+", text(declarator))[0])


def _number(literal: str) -> Any:
    literal = literal.lower().replace("'", "")
    if "x" not in literal and re.search(r"[.e]", literal):
        return typed(float(literal.rstrip("fl")), "FLOAT" if literal.endswith("f") else "DOUBLE")
    whole = int(literal.rstrip("ul"), 16 if "x" in literal else 10)
    return typed(whole, "INT64" if "l" in literal else "INT32")


class Interpreter:
    """Runs statements, and collects the calls whose status they compare with a constant."""

    def __init__(self, names: dict[str, Any], functions: dict[str, Node]) -> None:
        self.names, self.functions = dict(names), functions
        self.calls: list[Call] = []
        self._chip = "ASCEND910B"  # That of the tests' stub, until a test sets another.
        self._depth = 0

    def run_body(self, definition: Node) -> Any:
        try:
            self.run(part(definition, "body"))
        except _Jump as jump:
            return jump.value
        return None

    def run(self, node: Node) -> None:
        with suppress(*_NOT_UNDERSTOOD):
            match node.type:
                case "compound_statement" | "else_clause":
                    for statement in _parts(node):
                        self.run(statement)
                case "declaration":
                    for declarator in node.children_by_field_name("declarator"):
                        self._declare(bare(part(node, "type")), declarator)
                case "expression_statement":
                    if "GTEST_SKIP" in text(node):
                        raise _Jump("return")
                    self._value(_parts(node)[0])
                case "if_statement":
                    holds = self._field(node, "condition")
                    self.run(part(node, "consequence" if holds else "alternative"))
                case "for_range_loop" | "for_statement":
                    self._loop(node)
                case "return_statement":
                    raise _Jump("return", *map(self._value, _parts(node)))
                case "break_statement" | "continue_statement":
                    raise _Jump(node.type.removesuffix("_statement"))

    def _loop(self, node: Node) -> None:
        if node.type == "for_range_loop":
            for item in self._field(node, "right"):
                self.names[_declared_name(part(node, "declarator"))] = item
                if self._breaks(node):
                    return
            return
        self.run(part(node, "initializer"))
        for _ in range(_MOST_ROUNDS):
            if not self._field(node, "condition") or self._breaks(node):
                return
            self._field(node, "update")

    def _breaks(self, loop: Node) -> bool:
        try:
            self.run(part(loop, "body"))
        except _Jump as jump:
            if jump.keyword == "return":
                raise
            return jump.keyword == "break"
        return False

    def _declare(self, kind: str, declarator: Node) -> None:
        name, given = _declared_name(declarator), declarator.child_by_field_name("value")
        if kind in ("SocVersionManager", "NpuArchManager"):
            self._chip = "".join(re.findall(r"ASCEND\w+|DAV_\w+", text(declarator))[:1])
            return
        try:
            if given is None:
                if (kind, declarator.type) != ("vector", "identifier"):
                    raise UnreadableError(name)
                value = []
            elif given.type == "argument_list" or (
                given.type == "initializer_list" and kind.endswith("Desc")
            ):
                value = construct(kind, self._value(given))
            else:
                value = typed(copy.copy(self._value(given)), NUMBER_TYPES.get(kind))
        except _NOT_UNDERSTOOD:
            self.names.pop(name, None)
        else:
            self.names[name] = value

    def _field(self, node: Node, name: str) -> Any:
        return self._value(part(node, name))

    def _value(self, node: Node) -> Any:
        if node.type in _LITERALS:
            return _LITERALS[node.type]
        match node.type:
            case "number_literal":
                return _number(text(node))
            case "string_literal":
                return Text(text(node)[1:-1])
            case "identifier" | "qualified_identifier":
                return self._named(bare(node))
            case "initializer_list" | "argument_list":
                return [self._value(item) for item in _parts(node)]
            case "parenthesized_expression" | "condition_clause" | "pointer_expression":
                return self._value(_parts(node)[-1])
            case "compound_literal_expression":
                kind, items = bare(part(node, "type")), self._field(node, "value")
                return items if kind in ("vector", "array") else construct(kind, items)
            case "call_expression":
                return self._call(part(node, "function"), _parts(part(node, "arguments")))
        return self._operation(node)

    def _named(self, name: str) -> Any:
        if name in self.names:
            return self.names[name]
        is_enumerator = name not in _CONSTANTS and name.startswith(("ACL_", "ASCEND", "DAV_"))
        return name if is_enumerator else _CONSTANTS[name]

    def _operation(self, node: Node) -> Any:
        match node.type:
            case "cast_expression":
                return typed(self._field(node, "value"), NUMBER_TYPES.get(bare(part(node, "type"))))
            case "conditional_expression":
                holds = self._field(node, "condition")
                return self._field(node, "consequence" if holds else "alternative")
            case "subscript_expression":
                return self._field(node, "argument")[self._value(_parts(part(node, "indices"))[0])]
        sign = text(part(node, "operator"))
        match node.type:
            case "binary_expression":
                return _BINARY[sign](self._field(node, "left"), self._field(node, "right"))
            case "unary_expression":
                value = self._field(node, "argument")
                if sign == "!":
                    return not value
                return typed(_BINARY[sign](0, value), getattr(value, "dtype", None))
            case "update_expression":
                self.names[text(part(node, "argument"))] += 1 if sign == "++" else -1
                return None
            case "assignment_expression":
                return self._assign(part(node, "left"), sign, part(node, "right"))
        raise UnreadableError(node.type)

    def _assign(self, left: Node, sign: str, right: Node) -> Any:
        # If the rest fails, the variable is unknown from here on.
        old = self.names.pop(_declared_name(left), None)
        if left.type != "identifier":
            raise UnreadableError(text(left))
        value = self._value(right) if sign == "=" else _BINARY[sign[:-1]](old, self._value(right))
        self.names[text(left)] = typed(value, getattr(old, "dtype", None))
        return value

    def _call(self, function: Node, nodes: list[Node]) -> Any:
        if function.type == "field_expression":
            return self._method(part(function, "argument"), bare(part(function, "field")), nodes)
        name = bare(function)
        if name == "OP_API_UT":
            inputs, outputs, *rest = map(self._value, nodes[1:])
            return Call(text(nodes[0]), copy.deepcopy([*inputs, *outputs, *rest]))
        given = [self._value(node) for node in nodes]
        if name in ("INPUT", "OUTPUT"):
            return given
        if name.endswith("_cast"):
            return typed(
                given[0], NUMBER_TYPES.get(re.findall(r"<\s*(.*?)\s*>", text(function))[0])
            )
        if name in ("aclCreateIntArray", "aclCreateBoolArray"):
            return Array(name.removeprefix("aclCreate"), given[0][: given[1]])
        if name in ("SetPlatformSocVersion", "SetPlatformNpuArch"):
            self._chip = given[0]
        elif re.fullmatch(r"(EXPECT|ASSERT)_(EQ|NE)", name):
            self._expect(given, equal=name.endswith("EQ"))
        elif name in self.functions and self._depth < _MOST_DEPTH:
            return self._invoke(self.functions[name], given)
        else:
            return construct("ScalarDesc" if name == "aclCreateScalar" else name, given)
        return None

    def _expect(self, pair: list[Any], *, equal: bool) -> None:
        call, status = pair if isinstance(pair[0], Call) else pair[::-1]
        if isinstance(call, Call) and isinstance(status, int) and (equal or status == 0):
            self.calls.append(call._replace(status=int(status) if equal else -1))

    def _method(self, owner: Node, name: str, nodes: list[Node]) -> Any:
        if name == "GetSocVersion":
            return self._chip
        if name == "GetCurNpuArch":
            return "DAV_2201" if self._chip == "ASCEND910B" else self._chip
        this = self._value(owner)
        if name.startswith("TestGetWorkspaceSize"):
            return this._replace(chip=self._chip)
        if name == "size":
            return len(this)
        if name in ("push_back", "emplace_back"):
            this.append(self._value(nodes[0]))
        elif name == "ValueRange":
            this.bounds = tuple(map(self._value, nodes))
        elif name not in _SAME_OBJECT:
            setattr(this, _SETTERS[name], self._value(nodes[0]))
        return this

    def _invoke(self, definition: Node, given: list[Any]) -> Any:
        outer = dict(self.names)
        self._depth += 1
        try:
            for i, parameter in enumerate(_parts(part(function_head(definition), "parameters"))):
                value = given[i] if i < len(given) else self._field(parameter, "default_value")
                dtype = NUMBER_TYPES.get(bare(part(parameter, "type")))
                self.names[_declared_name(part(parameter, "declarator"))] = typed(value, dtype)
            return self.run_body(definition)
        finally:
            self.names = outer
            self._depth -= 1
