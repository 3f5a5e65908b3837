"""The ranks and sizes that an argument may have. Whatever is in doubt counts as allowed."""

import re
from typing import NamedTuple

from .doc import Operator, Parameter

#: No descriptor of a tensor has more dimensions.
MAX_RANK = 8
AT_MOST = r"(?:不超过|不能超过|不大于|不高于|小于等于|≤)"
CONDITION = re.compile("当(?!前)|如果|若|时|场景|模式")


class LastAxis(NamedTuple):
    at_most: int | None = None
    multiple_of: int | None = None


def ranks(operator: Operator, parameter: Parameter, code: str) -> set[int]:
    """Empty where nothing is known.

    The column often gives the usual ranks rather than the possible ones, so a limit narrower than
    MAX_RANK counts only if the table of errors also speaks of this argument's dimensions.
    """
    if "ReshapeLong" in code:  # It flattens what has more than MAX_RANK dimensions.
        return set()
    stated = set(parameter.limits.ranks)
    errors = [text for text in operator.errors if parameter.is_named_in(text)]
    if stated and any(re.search(r"维[度数].{0,8}\d|\d维", text) for text in errors):
        # Most operators take a scalar as a vector of one element without saying so.
        return stated | {0} if 1 in stated else stated
    checked = re.search(rf"_MAX_DIM\({parameter.name}, MAX_SUPPORT_DIMS_NUMS\b", code)
    return set(range(MAX_RANK + 1)) if checked or MAX_RANK in stated else set()


def last_axis(parameter: Parameter) -> LastAxis:
    limit = LastAxis()
    usage = parameter.row.usage + "\n" + parameter.row.description
    for sentence in re.split("[。；\n]", usage):
        before, *after = re.split("最后一维|尾轴", sentence, maxsplit=1)
        if not after or CONDITION.search(sentence) or "不支持" in before:
            continue
        if bound := re.search(rf"{AT_MOST}(\d{{2,}})(?![\d*^])", after[0]):
            limit = limit._replace(at_most=int(bound[1]))
        if step := re.search(r"偶数|(\d+)的倍数|被(\d+)整除|按(\d+)对齐", after[0]):
            limit = limit._replace(multiple_of=int(step[1] or step[2] or step[3] or 2))
    return limit


def axis_bounds(operator: Operator) -> dict[str, int]:
    """The largest B, N, S and D of an attention, where the constraints give each a plain range."""
    units = {"": 1, "K": 1 << 10, "M": 1 << 20}
    bounds: dict[str, int] = {}
    pattern = r"^- ([BNSD])：取值范围为1~(\d+)([KM]?)(?:。|$)"
    for axis, number, unit in re.findall(pattern, operator.doc.constraints, re.MULTILINE):
        bounds[axis] = max(bounds.get(axis, 0), int(number) * units[unit])
    return bounds
