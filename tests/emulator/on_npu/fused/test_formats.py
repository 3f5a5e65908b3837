"""Tiled formats, and the legacy interface that casts between them."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu
from torch_npu import Format

pytestmark = pytest.mark.usefixtures("internal_formats")


def raw_elements(tensor):
    """The elements of a tensor's storage, in the order of device memory."""
    count = torch_npu.get_storage_size(tensor)
    plain = torch.empty(count, dtype=tensor.dtype, device="npu")
    source = torch_npu._C._construct_storage_from_data_pointer(
        tensor.data_ptr(), tensor.device, plain.nbytes
    )
    return plain.set_(source, 0, (count,), (1,)).cpu()


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int8])
@pytest.mark.parametrize(
    ("layout", "shape"),
    [
        (Format.FRACTAL_NZ, (20, 40)),
        (Format.FRACTAL_NZ, (2, 3, 17, 5)),
        (Format.NC1HWC0, (2, 19, 3, 5)),
        (Format.NC1HWC0, (7, 3)),
        (Format.FRACTAL_Z, (18, 19, 3, 2)),
        (Format.NDC1HWC0, (2, 19, 4, 3, 5)),
        (Format.FRACTAL_Z_3D, (18, 19, 4, 3, 2)),
    ],
)
def test_a_cast_there_and_back_keeps_the_values(layout, shape, dtype):
    values = torch.randint(-100, 100, shape).to(dtype)
    tiled = torch_npu.npu_format_cast(values.npu(), layout)
    assert torch_npu.get_npu_format(tiled) == layout
    assert torch.equal(tiled.cpu(), values)


@pytest.mark.parametrize(("dtype", "width"), [(torch.float16, 16), (torch.int8, 32)])
def test_fractal_nz_stores_strips_of_columns_padded_with_zeros(dtype, width):
    values = torch.randint(1, 100, (20, 40)).to(dtype)
    strips = F.pad(values, (0, -40 % width, 0, 12)).unflatten(1, (-1, width)).transpose(0, 1)
    tiled = torch_npu.npu_format_cast(values.npu(), Format.FRACTAL_NZ)
    assert torch.equal(raw_elements(tiled), strips.flatten())


def test_tiled_tensors_are_joined():
    parts = [torch.randn(rows, 40) for rows in (20, 3)]
    tiled = [torch_npu.npu_format_cast(part.npu(), Format.FRACTAL_NZ) for part in parts]
    assert torch.equal(torch.cat(tiled).cpu(), torch.cat(parts))
