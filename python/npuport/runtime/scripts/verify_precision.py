#!/usr/bin/env python3
"""Check the NPU's results against a reference. Written by npuport.

    python scripts/verify_precision.py                    common operators, against the CPU
    python scripts/verify_precision.py REFERENCE RESULT   two saved results (.npy or .pt)

Exits with 1 if any differ. `npuport review --run` compares a whole run, module by module.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

# One figure cannot serve every dtype: a single bfloat16 rounding can exceed 1e-3.
TOLERANCES = {torch.float32: 1e-3, torch.float16: 1e-2, torch.bfloat16: 5e-2}

# For each operator, its function and the shapes of its inputs.
OPERATORS: dict[str, tuple[Callable[..., torch.Tensor], list[tuple[int, ...]]]] = {
    "linear": (functional.linear, [(16, 32), (24, 32), (24,)]),
    "conv2d": (functional.conv2d, [(2, 3, 12, 12), (4, 3, 3, 3)]),
    "gelu": (functional.gelu, [(16, 32)]),
    "layer_norm": (lambda x: functional.layer_norm(x, x.shape[-1:]), [(16, 32)]),
    "softmax": (lambda x: x.softmax(-1), [(16, 32)]),
    "attention": (
        lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=True),
        [(2, 2, 16, 16)] * 3,
    ),
}


def verify_npu_precision(
    cuda_result: Any, npu_result: Any, rtol: float = 1e-3, atol: float = 1e-3
) -> dict[str, Any]:
    """Compare two arrays or tensors of one shape. The first is the reference; NaN never passes."""
    want, got = _as_array(cuda_result), _as_array(npu_result)
    if want.shape != got.shape:
        raise ValueError(f"the shapes differ: {want.shape} and {got.shape}")
    with np.errstate(invalid="ignore"):  # Equal infinities differ by 0, not by NaN.
        difference = np.where(want == got, 0.0, np.abs(want - got))
    return {
        "passed": bool(np.allclose(got, want, rtol=rtol, atol=atol)),
        "max_diff": float(difference.max(initial=0.0)),
        "mean_diff": float(difference.mean()) if difference.size else 0.0,
        "rtol": rtol,
        "atol": atol,
    }


def _as_array(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        tensor = value.detach().cpu()
        value = tensor.to(torch.promote_types(tensor.dtype, torch.float64)).numpy()
    array = np.asarray(value)
    return array.astype(np.promote_types(array.dtype, np.float64))


def _operator_results(device: str) -> Iterator[tuple[str, Any, Any, torch.dtype]]:
    backend = getattr(torch, device)
    generator = torch.Generator().manual_seed(0)
    for dtype in TOLERANCES:
        if dtype == torch.bfloat16 and not backend.is_bf16_supported():
            continue
        for name, (operator, shapes) in OPERATORS.items():
            inputs = [torch.randn(shape, generator=generator).to(dtype) for shape in shapes]
            want = operator(*(tensor.float() for tensor in inputs))
            got = operator(*(tensor.to(device) for tensor in inputs))
            yield f"{name} ({dtype})", want, got, dtype


def _leaves(value: Any, name: str = "result") -> dict[str, Any]:
    """The tensors and numbers in a nest of lists and dictionaries, by their paths."""
    if isinstance(value, (Mapping, list, tuple)):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        return {k: v for key, item in items for k, v in _leaves(item, f"{name}.{key}").items()}
    return {name: value} if isinstance(value, (torch.Tensor, np.ndarray, int, float)) else {}


def _load(path: Path) -> Any:
    """Tensors and numbers alone: no code that the file holds is run."""
    if path.suffix == ".npy":
        return np.load(path, allow_pickle=False)
    return torch.load(path, map_location="cpu", weights_only=True)


def _saved_results(reference: Path, result: Path) -> Iterator[tuple[str, Any, Any, torch.dtype]]:
    want, got = _leaves(_load(reference)), _leaves(_load(result))
    if want.keys() != got.keys():
        raise ValueError(f"only one file has {', '.join(sorted(want.keys() ^ got.keys()))}")
    if not want:
        raise ValueError("the files hold no numbers")
    for name, value in got.items():
        yield name, want[name], value, torch.as_tensor(value).dtype


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path, metavar="REFERENCE RESULT")
    parser.add_argument("--rtol", type=float, help="default: by dtype")
    parser.add_argument("--atol", type=float, help="default: by dtype")
    args = parser.parse_args()
    if len(args.files) not in (0, 2):
        parser.error("give two files, or none")

    import npu_compat

    device = npu_compat.get_device()
    if not args.files and device == "cpu":
        print("Nothing to compare: the CPU is the only device here.")
        return 0
    failed = False
    try:
        results = _saved_results(*args.files) if args.files else _operator_results(device)
        for name, want, got, dtype in results:
            default = TOLERANCES.get(dtype, 1e-3)
            rtol, atol = (default if given is None else given for given in (args.rtol, args.atol))
            outcome = verify_npu_precision(want, got, rtol, atol)
            failed |= not outcome["passed"]
            verdict = "ok" if outcome["passed"] else "FAILED"
            print(f"{verdict:<7}{name:<32} largest difference {outcome['max_diff']:.2e}")
    except Exception as error:  # Unpickling and a device can each raise anything.
        print(f"FAILED {error}", file=sys.stderr)
        return 1
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
