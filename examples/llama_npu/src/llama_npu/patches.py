"""Llama's norm, rotary embedding and MLP, each on one of torch_npu's fused operators.

The patches apply only where an NPU is present. A model that is on another device there still
runs transformers' own code.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from npuport.patch import NPUPatchHelper, expects, wrapper

LLAMA = "transformers.models.llama.modeling_llama"


class FusedNorm(NPUPatchHelper, target=f"{LLAMA}:LlamaRMSNorm", requires="transformers>=5"):
    @expects("v1-d99f2c04f56d")
    @wrapper
    def forward(plain: Callable[..., Tensor], self: Any, hidden_states: Tensor) -> Tensor:
        if hidden_states.device.type != "npu" or hidden_states.dtype != self.weight.dtype:
            return plain(self, hidden_states)
        return torch.ops.npu.npu_rms_norm(hidden_states, self.weight, self.variance_epsilon)[0]


class FusedRotary(NPUPatchHelper, target=LLAMA, requires="transformers>=5"):
    # transformers wraps this one in an object, which has no source to pin.
    @wrapper
    def apply_rotary_pos_emb(
        plain: Callable[..., tuple[Tensor, Tensor]],
        q: Tensor,
        k: Tensor,
        cos: Tensor,
        sin: Tensor,
        unsqueeze_dim: int = 1,
    ) -> tuple[Tensor, Tensor]:
        if q.device.type != "npu" or q.dtype != cos.dtype:
            return plain(q, k, cos, sin, unsqueeze_dim)
        cos, sin = cos.unsqueeze(unsqueeze_dim), sin.unsqueeze(unsqueeze_dim)
        # The A2 broadcasts the tables over the batch and the heads only for a long sequence.
        q, k = (torch.ops.npu.npu_rotary_mul(x, cos.expand_as(x), sin.expand_as(x)) for x in (q, k))
        return q, k


class FusedMLP(NPUPatchHelper, target=f"{LLAMA}:LlamaMLP", requires="transformers>=5"):
    @expects("v1-09fd01408955")
    @wrapper
    def forward(plain: Callable[..., Tensor], self: Any, x: Tensor) -> Tensor:
        if x.device.type != "npu" or self.config.hidden_act != "silu":
            return plain(self, x)
        both = torch.cat([self.gate_proj(x), self.up_proj(x)], dim=-1)
        return self.down_proj(torch.ops.npu.npu_swiglu(both, dim=-1))


PATCHES = [FusedNorm, FusedRotary, FusedMLP]
