"""Follows a function of op-plugin to the aclnn operators that it launches."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from .source import Block, Branch, Function, block, closing, split_list

LAUNCH = re.compile(r"EXEC_NPU_(?:CMD|CMD_SYNC|NO_FORMAT_CHECK_CMD)")
# A function that ends in a call of ATen's comes back, through the dispatcher, to op-plugin's.
CALL = re.compile(r"(?<![\w.>:])(?:op_api::|^return at::)?(\w+)\s*\(")
RETURN = re.compile(r"(?:(?:case [\w:]+|default)\s*:\s*)*return\b")
IS_EMPTY = re.compile(r"(?:\s*(?:\w+\.numel\(\)|\w*size\[\w+\]) == 0\s*(?:\|\|)?)+")
# A new name for a tensor: a copy, an optional's value, or the same after a number has been moved.
ALIAS = re.compile(
    r"(?:Tensor|auto)[\s&]+(\w+)\s*=\s*(?:(\w+)\s*(?:;|\.value(?:_or)?\()"
    r"|(?:c10::value_or_else|\w*tensor_to_device)\(\s*(\w+),)"
)


class Launch(NamedTuple):
    kernel: str
    #: For each of the kernel's arguments, the function's parameter that it gets unchanged.
    passes: tuple[int | None, ...]


class Trace(NamedTuple):
    launches: list[Launch]
    #: Whether the function can end in another way, for tensors that are not empty.
    may_skip: bool


class Tracer:
    def __init__(self, functions: Iterable[Function]) -> None:
        self.by_name: dict[str, list[Function]] = defaultdict(list)
        for function in functions:
            self.by_name[function.name].append(function)
        self.traces: dict[Function, Trace] = {}

    def trace(self, function: Function) -> Trace:
        if function not in self.traces:
            self.traces[function] = Trace([], True)  # What a recursive call sees.
            walk = Walk(self, function)
            falls_through = walk.follow(block(function.body), unlaunched=True)
            launches = list(dict.fromkeys(walk.launches))
            self.traces[function] = Trace(launches, falls_through or walk.returns_early)
        return self.traces[function]

    def callees(self, caller: Function, name: str, count: int) -> list[Function]:
        """Every overload that the call might mean."""
        fitting = [f for f in self.by_name.get(name, []) if len(f.parameters) == count]
        return [f for f in fitting if f.file == caller.file] or fitting


class Walk:
    """One pass over a function's statements."""

    def __init__(self, tracer: Tracer, function: Function) -> None:
        self.tracer = tracer
        self.function = function
        self.launches: list[Launch] = []
        self.returns_early = False
        assignments = Counter(re.findall(r"(\w+)\s*=(?!=)", function.body))
        self.unchanged = {
            name: at for at, name in enumerate(function.parameter_names) if not assignments[name]
        }
        for alias, *sources in ALIAS.findall(function.body):
            if assignments[alias] == 1 and (source := "".join(sources)) in self.unchanged:
                self.unchanged[alias] = self.unchanged[source]

    def follow(self, statements: Block, unlaunched: bool) -> bool:
        """Whether their end can be reached with nothing launched, if their start can."""
        for statement in statements:
            if isinstance(statement, Branch):
                for_empty = IS_EMPTY.fullmatch(statement.condition)
                taken = self.follow(statement.taken, unlaunched and not for_empty)
                unlaunched = self.follow(statement.otherwise, unlaunched) or taken
            elif not statement.startswith("DO_COMPATIBILITY"):  # That is for an older CANN.
                unlaunched &= not self.surely_launches(statement)
                if RETURN.match(statement):
                    self.returns_early |= unlaunched
                    return False
        return unlaunched

    def surely_launches(self, statement: str) -> bool:
        sure = False
        for call in CALL.finditer(statement):
            arguments = split_list(statement[call.end() : closing(statement, call.end() - 1)])
            passed = [self.unchanged.get(argument) for argument in arguments]
            if LAUNCH.fullmatch(call[1]):
                self.launches.append(Launch(arguments[0], tuple(passed[1:])))
                sure = True
                continue
            callees = self.tracer.callees(self.function, call[1], len(arguments))
            traces = [self.tracer.trace(callee) for callee in callees]
            for kernel, passes in (launch for trace in traces for launch in trace.launches):
                through = tuple(None if at is None else passed[at] for at in passes)
                self.launches.append(Launch(kernel, through))
            sure |= bool(traces) and not any(trace.may_skip for trace in traces)
        return sure and "?" not in statement
