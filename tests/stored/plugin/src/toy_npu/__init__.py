"""Adapts toy to Ascend NPUs at run time."""


def apply_npu_plugin() -> None:
    """Called once in each process that imports toy."""
    from toy_npu.patches import PATCHES

    for patch in PATCHES:
        patch.apply_patch()
