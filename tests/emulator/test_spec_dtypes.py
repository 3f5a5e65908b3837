"""The dtypes of operator specs, against torch."""

import itertools

import torch

from npuport.opgen import shapes


def test_dtypes_are_promoted_as_torch_promotes_them():
    names = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64"
    promote = shapes.compiled("promote = torch.promote_types", "promote")
    for pair in itertools.product(names.split(), repeat=2):
        wanted = torch.promote_types(*(getattr(torch, name) for name in pair))
        assert f"torch.{promote(*map(shapes.Dtype, pair))}" == str(wanted)
