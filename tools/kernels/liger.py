"""Liger-Kernel's operators against torch, forward and backward, at a 7B model's widths.

    npuport run --keep-going --compile-kernels python -m tools.kernels.liger CHECKOUT

On an NPU, Liger takes the kernels that it keeps for Ascend. Those run on real cards, so any
finding but advice is a false alarm, or a fault of Liger's.
"""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from tools.checkouts import revision
from tools.kernels import outcomes

Operator = Callable[..., torch.Tensor]

ROWS, HIDDEN, INNER, WORDS, EPSILON = 4, 4096, 11008, 32000, 1e-6
LIMITS = {torch.float32: 1e-4, torch.bfloat16: 3e-2}


def _normalised(x: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, x.shape[-1:], eps=EPSILON)


def _operators(liger: Any) -> dict[str, tuple[list[tuple[int, ...]], Operator, Operator]]:
    """The shapes of each one's inputs, Liger's form and torch's."""
    states, gain, logits = (ROWS, HIDDEN), (HIDDEN,), (ROWS, WORDS)
    labels, odds = torch.tensor([3, WORDS - 1, -100, 12]), torch.randn(logits).softmax(1)
    turns = torch.rand(1, ROWS, 64).tile(2)

    def rotated(q: torch.Tensor, k: torch.Tensor) -> torch.Tensor:
        both = torch.cat([q, k], 1)
        first, second = both.chunk(2, -1)
        return both * turns.cos() + torch.cat([-second, first], -1) * turns.sin()

    def divergence(x: torch.Tensor) -> torch.Tensor:
        pair = torch.stack([x.softmax(1), odds])
        return (pair * (pair / pair.mean(0)).log()).sum() / (2 * ROWS)

    def polynomial(x: torch.Tensor, weights: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        return bias + sum(w * _normalised(x**n) for w, n in zip(weights, (3, 2, 1), strict=True))

    return {
        "cross_entropy": (
            [logits],
            lambda x: liger.liger_cross_entropy(x, labels.to(x.device)),
            lambda x: functional.cross_entropy(x, labels),
        ),
        "dyt": (
            [states, (1,), gain, gain],
            liger.liger_dyt,
            lambda x, slope, weight, bias: (slope * x).tanh() * weight + bias,
        ),
        "fused_add_rms_norm": (
            [states, states, gain],
            lambda *xs: torch.cat(liger.liger_fused_add_rms_norm(*xs, EPSILON, in_place=False)),
            lambda x, rest, weight: torch.cat([_normalised(x + rest) * weight, x + rest]),
        ),
        "fused_linear_cross_entropy": (
            [(ROWS, 32), (WORDS, 32)],
            lambda x, w: liger.liger_fused_linear_cross_entropy(x, w, labels.to(x.device)),
            lambda x, w: functional.cross_entropy(functional.linear(x, w), labels),
        ),
        "geglu": (
            [(ROWS, INNER)] * 2,
            liger.liger_geglu,
            lambda gate, x: functional.gelu(gate, approximate="tanh") * x,
        ),
        "group_norm": (
            [(2, 16, 256), (16,), (16,)],
            lambda *xs: liger.liger_group_norm(*xs, 16, 4, EPSILON),
            lambda x, weight, bias: functional.group_norm(x, 4, weight, bias, EPSILON),
        ),
        "jsd": (
            [logits],
            lambda x: liger.liger_jsd(x.log_softmax(1), odds.log().to(x)),
            divergence,
        ),
        "kl_div": (
            [logits],
            lambda x: liger.liger_kl_div(x, odds.to(x), reduction="batchmean"),
            lambda x: functional.kl_div(x, odds, reduction="batchmean"),
        ),
        "layer_norm": (
            [states, gain, gain],
            lambda *xs: liger.liger_layer_norm(*xs, EPSILON),
            lambda x, weight, bias: functional.layer_norm(x, gain, weight, bias, EPSILON),
        ),
        "poly_norm": (
            [states, (3,), ()],
            lambda *xs: liger.liger_poly_norm(*xs, in_place=False),
            polynomial,
        ),
        "rms_norm": (
            [states, gain],
            lambda *xs: liger.liger_rms_norm(*xs, EPSILON, in_place=False),
            lambda x, weight: _normalised(x) * weight,
        ),
        "rope": (
            [(1, 32, ROWS, 128), (1, 8, ROWS, 128)],
            lambda q, k: torch.cat(liger.liger_rope(q, k, turns.cos().to(q), turns.sin().to(q)), 1),
            rotated,
        ),
        "softmax": ([states], liger.liger_softmax, lambda x: x.softmax(1)),
        "swiglu": ([(ROWS, INNER)] * 2, liger.liger_swiglu, lambda g, x: functional.silu(g) * x),
        "tvd": (
            [logits],
            lambda x: liger.liger_tvd(x, odds.to(x), reduction="batchmean"),
            lambda x: (x - odds).abs().sum() / (2 * ROWS),
        ),
    }


def _with_gradients(operator: Operator, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    inputs = [each.detach().requires_grad_() for each in inputs]
    result = operator(*(each.clone() for each in inputs))  # Some write to their inputs.
    kept = result.detach().clone()
    weights = torch.arange(result.numel()).view(result.shape).cos()
    gradients = torch.autograd.grad(result, inputs, weights.to(result))
    return [each.float().cpu() for each in (kept, *gradients)]


def main(checkout: Path) -> None:
    os.environ["ASCEND_UB_CAPACITY_BITS"] = str(192 * 1024 * 8)  # or it asks CANN's compiler
    sys.path.insert(0, str(checkout / "src"))
    importlib.import_module("torch_npu")
    torch.manual_seed(0)
    operators = _operators(importlib.import_module("liger_kernel.transformers.functional"))
    rows = {}
    for dtype, limit in LIMITS.items():
        for name, (shapes, ligers, torchs) in operators.items():
            case = f"{name} {dtype}".replace("torch.", "")
            earlier = len(outcomes.compiler_findings())
            inputs = [torch.randn(shape).to(dtype) for shape in shapes]
            try:
                found = _with_gradients(ligers, [each.to("npu") for each in inputs])
            except Exception as error:
                rows[case] = "failed", repr(error)
                continue
            wanted = _with_gradients(torchs, [each.float() for each in inputs])
            errors = [(a - b).norm() / b.norm() for a, b in zip(found, wanted, strict=True)]
            worst = float(torch.stack(errors).max())
            findings = outcomes.compiler_findings()[earlier:]
            alarms = [
                each.message
                for each in findings
                if each.severity != "advice" or each.fields.get("case") == "unfinished"
            ]
            if alarms:
                rows[case] = "finding", f"{worst:.0e}; {alarms[0]}"
            else:
                rows[case] = "equal" if worst < limit else "differs", f"{worst:.0e}"
    about = f"{revision(checkout)}. The detail is the largest relative error."
    outcomes.write("liger", about, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
