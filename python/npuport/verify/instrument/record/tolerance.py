"""Tolerances on the relative error, by dtype and kind of value."""

_TOLERANCES = {
    # One activation that rounding moves across a ReLU's kink changes a gradient by far more than
    # the rounding, so gradients get more room than outputs.
    "float32": {"output": 1e-4, "read": 1e-4, "gradient": 1e-2, "update": 1e-3, "state": 1e-3},
    "float16": {"output": 1e-2, "read": 1e-2, "gradient": 5e-2, "update": 5e-2, "state": 5e-2},
    "bfloat16": {"output": 5e-2, "read": 5e-2, "gradient": 2e-1, "update": 2e-1, "state": 2e-1},
}
_SETTING = 1e-6  # A port may hold a learning rate in a float32 tensor.

EPSILON = {"float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}


def tolerance(kind: str, precision: str) -> float:
    return _SETTING if kind == "setting" else _TOLERANCES[precision][kind]
