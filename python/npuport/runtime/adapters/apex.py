"""NVIDIA apex's norms and optimisers. The norms, Adam and LAMB keep apex's checkpoint layout.

`set_grad_none` is ignored.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .library import _autocast_dtype, _by_name, _has_fused_operators, _offer, _reject
from .norms import _normalise

__all__ = ["apex"]


class FusedLayerNorm(torch.nn.LayerNorm):
    def __init__(
        self,
        normalized_shape: Any,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        memory_efficient: bool = False,
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _normalise(input, self.normalized_shape, self.weight, self.bias, self.eps, rms=False)


class FusedRMSNorm(torch.nn.Module):
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        memory_efficient: bool = False,
    ) -> None:
        super().__init__()
        ones = torch.ones(normalized_shape)
        self.normalized_shape, self.eps = ones.shape, eps
        self.elementwise_affine = elementwise_affine
        self.weight = torch.nn.Parameter(ones) if elementwise_affine else None

    def reset_parameters(self) -> None:
        if self.weight is not None:
            torch.nn.init.ones_(self.weight)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _normalise(input, self.normalized_shape, self.weight, None, self.eps, rms=True)


class MixedFusedLayerNorm(FusedLayerNorm):
    """Its output has the dtype of its weights."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        out = super().forward(input.float())
        return out if _autocast_dtype(out.device) else out.to(self.weight.dtype)


class MixedFusedRMSNorm(FusedRMSNorm):
    """Its output has the dtype of its weights."""

    weight: torch.nn.Parameter

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        out = super().forward(input.float())
        return out if _autocast_dtype(out.device) else out.to(self.weight.dtype)


class _ApexOptimizer(torch.optim.Optimizer):
    def __init__(self, params: Any, **defaults: Any) -> None:
        super().__init__(params, defaults)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        groups = [(g, [p for p in g["params"] if p.grad is not None]) for g in self.param_groups]
        with torch.no_grad():
            self._update(groups)
        return loss

    def _update(self, groups: list[tuple[dict[str, Any], list[Any]]]) -> None:
        raise NotImplementedError

    def _moments(self, p: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        state = self.state[p]
        for name in ("exp_avg", "exp_avg_sq"):
            # Loading a checkpoint casts them to the parameter's dtype.
            state[name] = (state[name] if name in state else torch.zeros_like(p)).float()
        return state["exp_avg"], state["exp_avg_sq"]

    def _adam_direction(
        self, group: dict[str, Any], p: torch.Tensor, grad: torch.Tensor, decoupled: bool
    ) -> torch.Tensor:
        beta1, beta2 = group["betas"]
        decay = group["weight_decay"] * p.float()
        grad = grad.float() if decoupled else grad + decay
        mean, square = self._moments(p)
        mean.mul_(beta1).add_(grad, alpha=1 - beta1 if group.get("grad_averaging", True) else 1)
        square.mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
        if group["bias_correction"]:
            mean, square = (
                mean / (1 - beta1 ** group["step"]),
                square / (1 - beta2 ** group["step"]),
            )
        direction: torch.Tensor = mean / (square.sqrt() + group["eps"])
        return direction + decay if decoupled else direction


class FusedAdam(_ApexOptimizer):
    """AdamW by default, despite its name."""

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        bias_correction: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        adam_w_mode: bool = True,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        set_grad_none: bool = True,
        capturable: bool = False,
        master_weights: bool = False,
    ) -> None:
        _reject("FusedAdam", amsgrad=amsgrad, capturable=capturable, master_weights=master_weights)
        defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, bias_correction=bias_correction, **defaults)
        self.adam_w_mode = adam_w_mode

    def _update(self, groups: list[tuple[dict[str, Any], list[Any]]]) -> None:
        for group, parameters in groups:
            group["step"] = group.get("step", 0) + 1
            fusable = all(
                p.dtype == torch.float32 and _has_fused_operators(p.device) for p in parameters
            )
            if parameters and fusable and self.adam_w_mode and group["bias_correction"]:
                self._fused_update(group, parameters)
                continue
            for p in parameters:
                p.copy_(p - group["lr"] * self._adam_direction(group, p, p.grad, self.adam_w_mode))

    def _fused_update(self, group: dict[str, Any], parameters: list[Any]) -> None:
        moments = [self._moments(p) for p in parameters]
        step = torch.full((), group["step"], dtype=torch.float32, device=parameters[0].device)
        torch._fused_adamw_(
            parameters,
            [p.grad for p in parameters],
            [mean for mean, _ in moments],
            [square for _, square in moments],
            [],
            [step] * len(parameters),
            lr=group["lr"],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            amsgrad=False,
            maximize=False,
        )


class FusedLAMB(_ApexOptimizer):
    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        bias_correction: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-6,
        weight_decay: float = 0.01,
        amsgrad: bool = False,
        adam_w_mode: bool = True,
        grad_averaging: bool = True,
        set_grad_none: bool = True,
        max_grad_norm: float = 1.0,
        use_nvlamb: bool = False,
    ) -> None:
        _reject("FusedLAMB", amsgrad=amsgrad)
        super().__init__(
            params,
            lr=lr,
            bias_correction=bias_correction,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            grad_averaging=grad_averaging,
            max_grad_norm=max_grad_norm,
        )
        self.adam_w_mode, self.use_nvlamb = adam_w_mode, use_nvlamb

    def _update(self, groups: list[tuple[dict[str, Any], list[Any]]]) -> None:
        norms = [p.grad.float().norm() for _, parameters in groups for p in parameters]
        if not norms:
            return
        excess = (torch.stack(norms).norm() / self.defaults["max_grad_norm"]).clamp_min(1)
        for group, parameters in groups:
            group["step"] = group.get("step", 0) + 1
            for p in parameters:
                direction = self._adam_direction(group, p, p.grad / excess, self.adam_w_mode)
                if self.use_nvlamb or group["weight_decay"]:
                    size, length = p.float().norm(), direction.norm()
                    direction = direction * torch.where((size > 0) & (length > 0), size / length, 1)
                p.copy_(p - group["lr"] * direction)


class FusedSGD(torch.optim.SGD):
    def __init__(
        self,
        params: Any,
        lr: float,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        wd_after_momentum: bool = False,
        materialize_master_grads: bool = True,
        set_grad_none: bool = False,
    ) -> None:
        _reject("FusedSGD", wd_after_momentum=wd_after_momentum)
        super().__init__(params, lr, momentum, dampening, weight_decay, nesterov)


_APEX_NORMS = _by_name(FusedLayerNorm, FusedRMSNorm, MixedFusedLayerNorm, MixedFusedRMSNorm)
apex = _offer(
    {
        "apex": {},
        "apex.normalization": _APEX_NORMS,
        "apex.normalization.fused_layer_norm": _APEX_NORMS,
        "apex.optimizers": _by_name(FusedAdam, FusedLAMB, FusedSGD),
    }
)
