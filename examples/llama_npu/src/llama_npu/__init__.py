"""Adapts transformers to Ascend NPUs at run time."""


def apply_npu_plugin() -> None:
    """Called once in each process that imports transformers."""
    from llama_npu.patches import PATCHES

    for patch in PATCHES:
        patch.apply_patch()
