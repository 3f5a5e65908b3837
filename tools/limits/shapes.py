"""The ranks and sizes that an argument may have. Whatever is in doubt counts as allowed."""

import re
from typing import NamedTuple

from .page import Entry, Parameter

#: No descriptor of a tensor has more dimensions.
MAX_RANK = 8
AT_MOST = r"(?:不超过|不能超过|不大于|不高于|小于等于|≤)"
CONDITION = re.compile("当(?!前)|如果|若|时|场景|模式")


class LastAxis(NamedTuple):
    at_most: int | None = None
    multiple_of: int | None = None


def stated_ranks(cell: str) -> set[int]:
    cell = cell.rstrip("。")
    if span := re.fullmatch(r"(\d)\s*[-~]\s*(\d)维?", cell):
        return set(range(int(span[1]), int(span[2]) + 1))
    if bound := re.fullmatch(rf"{AT_MOST}(\d)维?|不支持(\d)维以上", cell):
        return set(range(int(bound[1] or bound[2]) + 1))
    if re.fullmatch(r"\d维?(?:[、/或]\d维?)*", cell):
        return {int(digit) for digit in re.findall(r"\d", cell)}
    return set()


def ranks(entry: Entry, parameter: Parameter, code: str) -> set[int]:
    """Empty where nothing is known.

    The column often gives the usual ranks rather than the possible ones, so a limit narrower than
    MAX_RANK counts only if the table of errors also speaks of this argument's dimensions.
    """
    if "ReshapeLong" in code:  # It flattens what has more than MAX_RANK dimensions.
        return set()
    if "NZ" in parameter.cells.get("数据格式", ""):  # The column may count the tiles' dimensions.
        return set()
    stated = stated_ranks(parameter.cells.get("维度", ""))
    errors = [text for text in entry.errors if parameter.is_named_in(text)]
    if stated and any(re.search(r"维[度数].{0,8}\d|\d维", text) for text in errors):
        # Most operators take a scalar as a vector of one element without saying so.
        return stated | {0} if 1 in stated else stated
    checked = re.search(rf"_MAX_DIM\({parameter.name}, MAX_SUPPORT_DIMS_NUMS\b", code)
    return set(range(MAX_RANK + 1)) if checked or MAX_RANK in stated else set()


def last_axis(parameter: Parameter) -> LastAxis:
    limit = LastAxis()
    usage = parameter.cells.get("使用说明", "") + "\n" + parameter.cells.get("描述", "")
    for sentence in re.split("[。；\n]", usage):
        before, *after = re.split("最后一维|尾轴", sentence, maxsplit=1)
        if not after or CONDITION.search(sentence) or "不支持" in before:
            continue
        if bound := re.search(rf"{AT_MOST}(\d{{2,}})(?![\d*^])", after[0]):
            limit = limit._replace(at_most=int(bound[1]))
        if step := re.search(r"偶数|(\d+)的倍数|被(\d+)整除|按(\d+)对齐", after[0]):
            limit = limit._replace(multiple_of=int(step[1] or step[2] or step[3] or 2))
    return limit


def axis_bounds(entry: Entry) -> dict[str, int]:
    """The largest B, N, S and D of an attention, where the constraints give each a plain range."""
    units = {"": 1, "K": 1 << 10, "M": 1 << 20}
    bounds: dict[str, int] = {}
    pattern = r"^- ([BNSD])：取值范围为1~(\d+)([KM]?)(?:。|$)"
    for axis, number, unit in re.findall(pattern, entry.constraints, re.MULTILINE):
        bounds[axis] = max(bounds.get(axis, 0), int(number) * units[unit])
    return bounds
