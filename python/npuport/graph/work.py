"""How much an operator moves and computes, from the types of its tensors."""

import math

from npuport.graph.exec_observer.exec_trace import OperatorRecord, TensorInfo

# For each product, the place of the factor whose last axis is summed over.
_PRODUCTS = {
    **dict.fromkeys(("mm", "bmm", "mv", "dot", "matmul", "linear", "_int_mm"), 0),
    **dict.fromkeys(("addmm", "baddbmm", "addmv"), 1),
}
_ATTENTIONS = ("scaled_dot_product_attention", "_scaled_dot_product_flash_attention_for_cpu")
# They read only the elements that they give.
_LOOKUPS = ("embedding", "index", "index_select", "gather")


def bytes_of(operator: OperatorRecord) -> int:
    """Those that it reads and writes, each counted once."""
    written = sum(map(_size, operator.outputs))
    if operator.base_name in _LOOKUPS:
        return 2 * written + sum(map(_size, operator.inputs[1:]))
    return written + sum(_size(tensor) for tensor in operator.inputs if tensor.id >= 0)


def flops_of(operator: OperatorRecord) -> int | None:
    """Two for each multiply-add of a matrix product, a convolution or attention; else None."""
    name, shapes = operator.base_name, [tensor.shape for tensor in operator.inputs]
    if operator.namespace != "aten" or not operator.outputs:
        return None
    result = operator.outputs[0].shape
    if name in _PRODUCTS:
        return 2 * math.prod(result) * shapes[_PRODUCTS[name]][-1]
    if name == "convolution":
        positions = shapes[0] if operator.scalars.get("transposed") else result
        return 2 * math.prod(positions) * math.prod(shapes[1][1:])
    if name in _ATTENTIONS:
        query, key, value = shapes[:3]
        return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])
    return None


def work_of(operator: OperatorRecord) -> dict[str, str]:
    """What the formats show."""
    if operator.is_boundary:
        return {}
    counts = {"bytes": bytes_of(operator), "FLOPs": flops_of(operator)}
    return {name: f"{count:,}" for name, count in counts.items() if count is not None}


def _size(tensor: TensorInfo) -> int:
    strides = tensor.stride or [1] * len(tensor.shape)
    sizes = (
        size if step else min(size, 1) for size, step in zip(tensor.shape, strides, strict=True)
    )
    return math.prod(sizes) * tensor.dtype.itemsize
