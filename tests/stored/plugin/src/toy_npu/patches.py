"""The patches of toy. Each applies only where an NPU is present."""

from npuport.patch import NPUPatchHelper


# A target may also be a class: "toy.some_module:SomeClass".
class MarkAsPatched(NPUPatchHelper, target="toy"):
    npu_plugin = "toy_npu"


PATCHES = [MarkAsPatched]
