"""The coverage matrix: a row for each test that an operator must have."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from npuport._native import aclnn_doc
from npuport._native import opgen as native
from npuport.chips import all_chips
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen import shapes
from npuport.opgen.dtypes import CODES, IN_EVERY_TORCH, exists_on
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.rendering import render
from npuport.opgen.samples import Sample, Variation, limits_of
from npuport.opgen.shapes import Dtype, Tensor

Arguments = dict[str, Any]

#: Finds the name of a row that tests a check of one aclnn call.
OF_ONE_CALL = re.compile(r"_call_\d+_check_\d+$")
_FLOATS = ("float32", "float16", "bfloat16")
_MOST_RANK = 8


def _tensors(values: Iterable[Any]) -> list[Tensor]:
    lists = (value if isinstance(value, list) else [value] for value in values)
    return [item for items in lists for item in items if isinstance(item, Tensor)]


def differentiated(plugin_kernel: PluginKernel) -> list[str]:
    """The parameters that the spec gives a gradient."""
    lines = plugin_kernel.spec.backward
    names = [line.name for line in lines if line.text.strip() != "non_differentiable"]
    if plugin_kernel.first_release:
        names = [line.name for line in lines]
    return re.findall(r"\w+", " ".join(names))


@dataclass(frozen=True)
class Row:
    name: str
    scenario: str
    schema: native.Schema
    arguments: Arguments
    results: list[Any]
    """The shapes and dtypes of a positive row."""
    error: str = ""
    """The message of a negative row."""
    action: str = "check"
    """The method of the generated test that runs it."""
    other_chips: frozenset[str] = frozenset()
    """Those on which the kernel takes another version, for which this row does not hold."""

    @property
    def tensors(self) -> list[Tensor]:
        return _tensors(self.arguments.values())

    @property
    def call(self) -> list[str]:
        return [f"{name}={value!r}" for name, value in self.arguments.items()]

    def chips(self, supported: list[str]) -> list[str]:
        """Those that have its dtypes, and for which it holds."""
        names = (chip.name for chip in all_chips() if chip.name in {*supported} - self.other_chips)
        return [name for name in names if all(exists_on(t.dtype, name) for t in self.tensors)]


class _Rejected(Exception):
    """One of the op-plugin kernel's checks failed, with this message."""


class _Drafter:
    def __init__(self, plugin_kernel: PluginKernel) -> None:
        if not plugin_kernel.spec.samples:
            raise UsageError(
                tr(
                    "{file}:1: the tests need 'samples': legal arguments",
                    file=plugin_kernel.spec.file,
                )
            )
        self.plugin_kernel = plugin_kernel
        self.function = plugin_kernel.function
        self.prefix = plugin_kernel.name.strip("_").replace(".", "_")
        self.samples = [Sample(field, self.function) for field in plugin_kernel.spec.samples]
        self._models = {
            function.schema.name: shapes.compiled(
                render("prepare.py", function=function), "prepare"
            )
            for function in plugin_kernel.plan.functions
        }

        conditions = [call.when for call in plugin_kernel.calls if call.when]
        conditions += [check.condition for call in plugin_kernel.calls for check in call.checks]
        by_chip = any("on_chip(" in condition.python for condition in conditions)
        self.chips = plugin_kernel.chips if by_chip and plugin_kernel.chips else [""]

        self.first = next(p.name for p in self.function.schema.parameters if "Tensor" in p.type)
        limits = limits_of(self.function, self.first)
        listed = [name for name in limits.dtypes if name in CODES.values()] if limits else []
        listed = [name for name in listed if name in IN_EVERY_TORCH] or listed
        given = [field.text for field in plugin_kernel.spec.dtypes]
        for field in plugin_kernel.spec.dtypes:
            if field.text not in CODES.values():
                raise UsageError(
                    tr(
                        "{place}: '{text}' is not a dtype of torch",
                        place=field.place,
                        text=field.text,
                    )
                )
        self.dtypes = given or [name for name in _FLOATS if name in listed] or listed or ["float32"]

    def run(self, arguments: Arguments, chip: str, schema: native.Schema) -> list[Any]:
        """Raises _Rejected, or what the spec's arithmetic raises."""

        def reject(message: str) -> None:
            raise _Rejected(message)

        model = self._models[schema.name](reject, lambda *chips: chip in chips)
        return list(model(**arguments)[1]())

    def results(self, arguments: Arguments, schema: native.Schema | None = None) -> list[Any]:
        chip = next(chip for chip in self.chips if not self.problem_on(chip, arguments))
        return self.run(arguments, chip, schema or self.function.schema)

    def legal(self, sample: Sample, dtype: str) -> Iterator[Arguments]:
        """The sample at each rank that passes the checks, a usual rank first."""
        seen: list[Arguments] = []
        for leading in sorted(range(_MOST_RANK + 1), key=lambda count: abs(count - 2)):
            arguments = sample.arguments(Variation(dtype, leading))
            fits = all(v.dim() <= _MOST_RANK for v in arguments.values() if isinstance(v, Tensor))
            if fits and arguments not in seen and not self.problem(arguments):
                seen.append(arguments)
                yield arguments

    def problem(self, arguments: Arguments) -> str:
        """Nothing, if some chip takes the arguments."""
        return min((self.problem_on(chip, arguments) for chip in self.chips), key=bool)

    def chips_without(self, problem: str, arguments: Arguments) -> frozenset[str]:
        return frozenset(c for c in self.chips if self.problem_on(c, arguments) != problem)

    def problem_on(self, chip: str, arguments: Arguments) -> str:
        try:
            self.run(arguments, chip, self.function.schema)
        except Exception as error:  # Whatever a spec's own Python raises.
            return str(error) or repr(error)
        return ""

    def usual(self, sample: Sample) -> Arguments:
        for dtype in self.dtypes:
            for arguments in self.legal(sample, dtype):
                return arguments
        problem = self.problem(sample.arguments(Variation(self.dtypes[0], 2)))
        raise UsageError(
            tr(
                "{place}: the sample is not legal: {problem}",
                place=sample.place,
                problem=problem or tr("it has over 8 sizes"),
            )
        )

    def row(self, label: str, scenario: str, arguments: Arguments, action: str = "check") -> Row:
        name = f"test_{self.prefix}_{label}"
        results, others = self.results(arguments), self.chips_without("", arguments)
        return Row(name, scenario, self.function.schema, arguments, results, "", action, others)

    def variations(self) -> Iterator[tuple[str, str, Arguments]]:
        base = self.usual(self.samples[0])
        for dtype in self.dtypes:
            for arguments in list(self.legal(self.samples[0], dtype))[:1]:
                yield dtype, "a dtype", arguments
        for number, sample in enumerate(self.samples[1:], 2):
            yield f"sample_{number}", "another sample", self.usual(sample)
        if isinstance(base.get(self.first), Tensor):
            ranked = self.legal(self.samples[0], base[self.first].dtype)
            by_rank = sorted(ranked, key=lambda arguments: arguments[self.first].dim())
            for arguments in by_rank[:1] + by_rank[-1:]:
                yield f"rank_{arguments[self.first].dim()}", "an extreme rank", arguments
        for parameter in self.function.schema.parameters:
            name, limits = parameter.name, limits_of(self.function, parameter.name)
            for choice in limits.choices if limits and parameter.kind == "str" else []:
                yield f"{name}_{choice}", "a choice", base | {name: choice}
            if parameter.optional and base.get(name) is not None:
                yield f"without_{name}", "an absent input", base | {name: None}

    def gradients(self, base: Arguments) -> Iterator[Row]:
        """A row for each sample, choice and absent input that has something to differentiate."""
        spec = self.plugin_kernel.spec
        if self.plugin_kernel.first_release:
            if spec.backward and self.plugin_kernel.has_reference:
                yield self.row("backward", "gradients", base, "check_gradients")
            return
        cases = [("backward", base)] + [
            (f"backward_{label}", arguments)
            for label, scenario, arguments in self.variations()
            if scenario not in ("a dtype", "an extreme rank")
        ]
        seen: list[Arguments] = []
        for label, arguments in cases:
            leaves = _tensors(arguments.get(name) for name in differentiated(self.plugin_kernel))
            # Without a reference there are only finite differences, which 16 bits cannot give.
            precise = self.plugin_kernel.has_reference or all(t.dtype == "float32" for t in leaves)
            if leaves and precise and arguments not in seen and not self.problem(arguments):
                seen.append(arguments)
                yield self.row(label, "gradients", arguments, "check_gradients")

    def positive(self) -> Iterator[Row]:
        seen: list[Arguments] = []
        for label, scenario, arguments in self.variations():
            if arguments not in seen and not self.problem(arguments):
                seen.append(arguments)
                yield self.row(label, scenario, arguments)
        base = self.usual(self.samples[0])
        yield self.row("strided", "inputs that are not contiguous", base, "check_strided")
        yield from self.gradients(base)
        for variant in self.plugin_kernel.plan.functions[1:]:
            row = self.row("functional", "the functional variant", base)
            yield replace(row, schema=variant.schema, results=self.results(base, variant.schema))
        if public_wrapper := self.plugin_kernel.plan.public_wrapper:
            row = self.row("front", "the first result alone", base)
            yield replace(row, schema=public_wrapper, results=row.results[:1])

    def violations(self, check: native.Check) -> Iterator[Arguments]:
        """Arguments that may fail this check and no earlier one."""
        if check.broken_by.text:
            sample = Sample(check.broken_by, self.function)
            yield from (sample.arguments(Variation(self.dtypes[0], count)) for count in (2, 1, 0))
        if not check.parameter:  # What one chip's version takes, another's may reject.
            yield from map(self.usual, self.samples)
        limits = limits_of(self.function, check.parameter)
        for base in map(self.usual, self.samples) if limits else []:
            assert limits
            old = base.get(check.parameter)
            others: list[Any] = ["unknown"] if check.limit == "choices" else []
            if isinstance(old, Tensor):
                others = _other_tensors(replace(old, options=()), check.limit, limits)
            yield from (base | {check.parameter: other} for other in others)

    def negative(self) -> Iterator[Row]:
        # Of a parameter that goes to several aclnn operators, one limit of each kind is tested.
        limits = {f"{c.parameter}_{c.limit}": c for c in self.function.limits}
        checks = list(limits.items())
        checks += [(f"check_{number}", c) for number, c in enumerate(self.function.checks, 1)]
        checks += [
            (f"call_{position}_check_{number}", check)
            for position, call in enumerate(self.plugin_kernel.calls, 1)
            for number, check in enumerate(call.checks, 1)
        ]
        scenario = "a refusal" if self.plugin_kernel.first_release else "a rejection"
        for label, check in checks:
            tried = ((a, self.chips_without(check.message, a)) for a in self.violations(check))
            if failing := [pair for pair in tried if len(pair[1]) < len(self.chips)]:
                name, (arguments, others) = f"test_neg_{self.prefix}_{label}", failing[0]
                row = Row(name, scenario, self.function.schema, arguments, [], check.message)
                yield replace(row, other_chips=others)
            elif check.broken_by.text:
                raise UsageError(
                    tr("{place}: this does not fail its check first", place=check.broken_by.place)
                )


def _other_tensors(old: Tensor, limit: str, limits: aclnn_doc.Limits) -> list[Tensor]:
    if limit == "dtype":
        return [old.to(Dtype(name)) for name in ("int32", "float32", "bool", "int16")]
    if limit == "rank":
        ranks = [*range(old.dim() - 1, 0, -1), *range(old.dim() + 1, _MOST_RANK + 2), 0]
        return [old.new_empty([1] * rank) for rank in ranks]
    step = limits.last_axis_step or 1
    last = step + 1 if limit == "last_axis_step" else (limits.last_axis_max // step + 1) * step
    return [old.new_empty([1] * (old.dim() - 1) + [last])]


@functools.lru_cache(maxsize=4)
def draft(plugin_kernel: PluginKernel) -> list[Row]:
    """The positive rows, then the negative ones. A check that nothing is known to fail has none."""
    drafter = _Drafter(plugin_kernel)
    return [*drafter.positive(), *drafter.negative()]
