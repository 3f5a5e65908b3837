"""Runs each ATK case four ways: the reference, a copy to the device and back, aclnn, and torch."""

import faulthandler
import re
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from npuport.language import tr
from npuport.opgen.atk import STAGES, read_cases
from npuport.opgen.device import atk_inputs, binding, job
from npuport.opgen.launching import stored_plugin_kernel
from npuport.opgen.plugin_kernel import PluginKernel, passed_by
from npuport.opgen.rendering import render

_SECONDS = 120
# The statuses of aclnn: 1610xx rejects the arguments, and 56xxxx is a failure within the operator.
# Any other comes from the runtime beneath it.
_STATUS = re.compile(r"error code is (\d+)")


class _Outside(Exception):
    """The case is outside the limits that the op-plugin kernel checks."""


def _outside(message: str) -> None:
    raise _Outside(message)


def _on_device(values: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda each: each.to("npu"), values)


def _first_lines(error: Exception) -> str:
    return " ".join(str(error).split())[:300] or repr(error)


class _Runner:
    def __init__(self, plugin_kernel: PluginKernel, space: str) -> None:
        self.function = plugin_kernel.function
        parts = ("tensors.py", "reference.py", "prepare.py")
        code = "\n".join(
            render(part, call=plugin_kernel.calls[0], function=self.function) for part in parts
        )
        self.module = binding.module_of(code)
        operators, schema = getattr(torch.ops, space), self.function.schema
        self.direct = operators.direct
        self.adapted = getattr(getattr(operators, schema.name), schema.overload or "default")
        self.stage = ""

    def enter(self, stage: str) -> None:
        self.stage = stage
        job.record(stage=stage)

    def judge(self, case: dict[str, Any]) -> tuple[str, str]:
        """The verdict, and its reason."""
        self.enter("reference")
        try:
            inputs = atk_inputs.aclnn_inputs(case, self.function)
            unchecked = self.module["prepare"](lambda message: None)
            arguments = atk_inputs.torch_arguments(
                inputs, self.function, lambda a: unchecked(**a)[0]
            )
            try:
                self.compare(arguments)
            except _Outside as limit:
                return self.expect_rejection(arguments, str(limit))
        except atk_inputs.Unusable as error:
            return "skipped", str(error)
        except Exception as error:  # Any failure is a verdict on one case.
            return self.blame(error), _first_lines(error)
        return "pass", ""

    def compare(self, arguments: dict[str, Any]) -> None:
        near, call = self.module["assert_near"], passed_by(self.function)
        given = tree_map_only(torch.Tensor, torch.clone, arguments)
        values, results = self.module["prepare"](_outside)(**arguments)
        before = tree_map_only(torch.Tensor, torch.clone, values)
        inputs = [value for passed, value in zip(call, values, strict=True) if not passed.is_output]
        written = [
            n for n, passed in enumerate(call) if passed.is_output or passed.argument.written
        ]
        computed = self.module["reference"](*self.module["widened"](inputs))
        self.stage = "torch"  # A shape that is not the reference's is the op-plugin kernel's own.
        self.module["store"]([values[n] for n in written], computed)

        self.enter("copy")
        moved = _on_device(before)
        for there, here in zip(tree_leaves(moved), tree_leaves(before), strict=True):
            if isinstance(here, torch.Tensor):
                bits = (
                    each.cpu().contiguous().flatten().view(torch.uint8) for each in (there, here)
                )
                if not torch.equal(*bits):
                    raise AssertionError(tr("a tensor changed on its way to the device and back"))

        self.enter("direct")
        lists = [passed.argument.kind in ("Tensor[]", "Scalar[]", "bool[]") for passed in call]
        self.direct(
            *([] if v is None and is_list else v for v, is_list in zip(moved, lists, strict=True))
        )
        near(moved, values)

        self.enter("torch")
        given = _on_device(given)
        actual = self.adapted(**given)
        near([[] if actual is None else actual, given], [results(), arguments])

    def expect_rejection(self, arguments: dict[str, Any], limit: str) -> tuple[str, str]:
        self.enter("torch")
        try:
            self.adapted(**_on_device(arguments))
        except RuntimeError:
            return "refused", limit
        return "adapter", tr("it took a case that its spec rejects: {limit}", limit=limit)

    def blame(self, error: Exception) -> str:
        status = _STATUS.search(str(error))
        if self.stage != "direct" or isinstance(error, AssertionError):
            return STAGES[self.stage]
        if status and status[1].startswith("1610"):
            return "refused"
        return "operator" if status and status[1].startswith("56") else "acl"


def main() -> None:
    checkout, asked = job.start()
    plugin_kernel = stored_plugin_kernel(checkout, asked["name"])
    assert plugin_kernel
    runner = _Runner(plugin_kernel, asked["builds"][0]["space"])
    for number, case in list(enumerate(read_cases(Path(asked["cases"]))))[asked["first"] :]:
        torch.default_generator.manual_seed(number)
        faulthandler.dump_traceback_later(_SECONDS, exit=True)
        verdict, detail = runner.judge(case)
        job.record(verdict=verdict, detail=detail)
    faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
