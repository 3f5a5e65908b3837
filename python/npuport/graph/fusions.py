"""Finds the chains of operators that one of torch_npu's fused operators computes."""

from collections.abc import Callable, Iterator

from npuport.graph.exec_observer.exec_dag import GraphNode

Step = Callable[[GraphNode], bool]


def _is(*names: str, **scalars: object) -> Step:
    return lambda node: (
        node.operator.base_name.rstrip("_") in names
        and all(node.operator.scalars.get(name) == value for name, value in scalars.items())
    )


def _mean_of_last_axis(node: GraphNode) -> bool:
    last = len(node.operator.inputs[0].shape) - 1 if node.operator.inputs else None
    return _is("mean", dim=[-1])(node) or _is("mean", dim=[last])(node)


def _product_of_equal_shapes(node: GraphNode) -> bool:
    shapes = [tensor.shape for tensor in node.operator.inputs]
    return _is("mul")(node) and len(shapes) == 2 and shapes[0] == shapes[1]


_CAST = _is("_to_copy", "clone")
_SCALE_OR_MASK = _is("_to_copy", "clone", "mul", "div", "add", "masked_fill", "where")

# By fused operator: the steps of its chain, and what may stand between two of them.
PATTERNS: dict[str, tuple[list[Step], Step]] = {
    "npu_rms_norm": (
        [_is("pow", exponent=2), _mean_of_last_axis, _is("add"), _is("rsqrt"), _is("mul")],
        _CAST,
    ),
    "npu_swiglu": ([_is("silu"), _product_of_equal_shapes], _CAST),
    "npu_gelu_mul": ([_is("gelu"), _product_of_equal_shapes], _CAST),
    "npu_rotary_mul": ([_is("neg"), _is("cat"), _is("mul"), _is("add")], _CAST),
    "npu_fusion_attention": (
        [_is("bmm", "baddbmm", "matmul"), _is("_softmax", "_safe_softmax"), _is("bmm", "matmul")],
        _SCALE_OR_MASK,
    ),
}


def chains_from(node: GraphNode) -> Iterator[tuple[str, list[GraphNode]]]:
    """Each fused operator whose chain starts at `node`, with the chain."""
    if node.operator.backward:
        return
    for fused, (steps, between) in PATTERNS.items():
        if steps[0](node) and (chain := _follow(node, steps[1:], between)):
            yield fused, chain


def _follow(node: GraphNode, steps: list[Step], between: Step) -> list[GraphNode] | None:
    chain = [node]
    remaining = steps[::-1]
    while remaining:
        # A result that something else reads has to exist, so it cannot be fused away.
        readers = [each for each in chain[-1].get_successors() if not each.operator.backward]
        if len(readers) != 1:
            return None
        if remaining[-1](readers[0]):
            remaining.pop()
        elif not between(readers[0]):
            return None
        chain += readers
    return chain
