import threading

import pytest
import torch

from npuport.chips import find_chip


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.chip(name)) for name in ("a2", "310p")]
)
def test_the_device_is_the_chosen_chip(name):
    assert find_chip(torch.npu.get_device_name()).name == name
    assert torch.npu.is_bf16_supported() == find_chip(name).bfloat16


def test_a_tensor_survives_a_trip_over_every_device():
    original = torch.arange(1000.0)
    moved = original
    for index in range(torch.npu.device_count()):
        moved = moved.to(f"npu:{index}")
        assert moved.device.index == index
    assert torch.equal(moved.cpu(), original)


def test_a_device_past_the_last_is_an_error():
    with pytest.raises(RuntimeError, match="107001"):
        torch.npu.set_device(torch.npu.device_count())
    assert torch.ones(1).npu().device.index == 0


def test_a_new_thread_gets_the_default_device():
    results = []
    thread = threading.Thread(target=lambda: results.append((torch.ones(2).npu() + 1).tolist()))
    thread.start()
    thread.join()
    assert results == [[2, 2]]


def test_pinned_memory_copies_both_ways_without_blocking():
    pinned = torch.arange(8.0).pin_memory()
    assert pinned.is_pinned()
    back = pinned.to("npu", non_blocking=True).to("cpu", non_blocking=True)
    torch.npu.synchronize()
    assert torch.equal(back, pinned)


def test_memory_statistics_follow_a_tensor():
    torch.npu.empty_cache()
    allocated, (free, total) = torch.npu.memory_allocated(), torch.npu.mem_get_info()
    assert total == torch.npu.get_device_properties(0).total_memory

    tensor = torch.empty(64 << 20, dtype=torch.uint8, device="npu")
    assert torch.npu.memory_allocated() - allocated >= 64 << 20
    assert free - torch.npu.mem_get_info()[0] >= 64 << 20

    del tensor
    torch.npu.empty_cache()
    assert torch.npu.memory_allocated() == allocated
    assert torch.npu.mem_get_info()[0] == free
