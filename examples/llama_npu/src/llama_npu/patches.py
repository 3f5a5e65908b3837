"""The patches of transformers. Each applies only where an NPU is present."""

from npuport.patch import NPUPatchHelper


# A target may also be a class: "transformers.some_module:SomeClass".
class MarkAsPatched(NPUPatchHelper, target="transformers"):
    npu_plugin = "llama_npu"


PATCHES = [MarkAsPatched]
