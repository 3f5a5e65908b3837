import copy
import json

import pytest
import torch


def rules(findings):
    return [finding.rule for finding in findings()]


def test_events_order_two_streams_and_time_them():
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    side, x = torch.npu.Stream(), torch.ones(64, 64).npu()
    start.record()
    side.wait_event(start)
    with torch.npu.stream(side):
        product = x @ x
        end.record()
    torch.npu.current_stream().wait_event(end)
    assert product.sum().item() == 64**3
    assert end.query()
    assert start.elapsed_time(end) > 0


def test_capture_runs_nothing_and_each_replay_reads_the_new_input():
    x, total = torch.ones(3).npu(), torch.zeros(3).npu()
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        assert torch.npu.is_current_stream_capturing()
        total += x * 2
    assert total.tolist() == [0, 0, 0]

    graph.replay()
    x.fill_(10)
    graph.replay()
    assert total.tolist() == [22, 22, 22]


def test_a_replayed_training_step_equals_the_cpu_steps():
    torch.manual_seed(0)
    reference = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
    model, batches = copy.deepcopy(reference).npu(), torch.randn(3, 5, 4)

    def step(net, batch):
        net.zero_grad()
        net(batch).square().mean().backward()
        torch.optim.SGD(net.parameters(), lr=0.1).step()

    graph, slot = torch.npu.NPUGraph(), torch.zeros(5, 4).npu()
    with torch.npu.graph(graph):
        step(model, slot)
    for batch in batches:
        slot.copy_(batch)
        graph.replay()
        step(reference, batch)
    torch.testing.assert_close(model.cpu().state_dict(), reference.state_dict())


def test_each_replay_draws_new_random_numbers():
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        noise = torch.rand(16, device="npu")
    draws = set()
    for _ in range(3):
        graph.replay()
        draws.add(tuple(noise.tolist()))
    assert len(draws) == 3


def test_a_side_stream_joins_the_capture():
    x, side, graph = torch.ones(2).npu(), torch.npu.Stream(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        side.wait_stream(torch.npu.current_stream())
        with torch.npu.stream(side):
            doubled = x * 2
        torch.npu.current_stream().wait_stream(side)
        result = doubled + 1
    x.fill_(5)
    graph.replay()
    assert result.tolist() == [11, 11]


def test_a_task_group_is_updated_after_its_replay_has_begun():
    x, result = torch.ones(2).npu(), torch.zeros(2).npu()
    graph, updated, updater = torch.npu.NPUGraph(), torch.npu.ExternalEvent(), torch.npu.Stream()
    with torch.npu.graph(graph):
        stream = torch.npu.current_stream()
        updated.wait(stream)
        updated.reset(stream)
        torch.npu.graph_task_group_begin(stream)
        torch.add(x, 1, out=result)
        group = torch.npu.graph_task_group_end(stream)

    for addend in (10, 20):
        graph.replay()
        doubled = result * 2
        with torch.npu.stream(updater):
            torch.npu.graph_task_update_begin(updater, group)
            torch.add(x, addend, out=result)
            torch.npu.graph_task_update_end(updater)
            updated.record(updater)
        assert doubled.tolist() == [2 * (1 + addend)] * 2


def test_a_dump_lists_the_captured_launches(tmp_path):
    x, graph = torch.ones(2).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        x.abs().exp()
    graph.debug_dump(str(tmp_path / "graph.json"))
    names = [task["name"] for task in json.loads((tmp_path / "graph.json").read_text())]
    assert names == ["aclnnAbs", "aclnnExp"]


@pytest.mark.parametrize(
    ("call", "rule"),
    [
        (lambda x: x.sum().item(), "sync-in-capture"),
        (lambda x: x.cpu(), "sync-in-capture"),
        (lambda x: torch.ones(2).npu(), "sync-in-capture"),
        (lambda x: torch.npu.synchronize(), "sync-in-capture"),
        (lambda x: x.nonzero(), "sync-in-capture"),
        (lambda x: x.copy_(torch.ones(2), non_blocking=True), "unsafe-in-capture"),
        (lambda x: torch.npu.current_stream().query(), "unsafe-in-capture"),
    ],
    ids=["item", "cpu", "npu", "synchronize", "nonzero", "pageable", "query"],
)
def test_a_call_that_a_graph_cannot_hold_is_rejected(findings, call, rule):
    x = torch.ones(2).npu()
    with pytest.raises(RuntimeError), torch.npu.graph(torch.npu.NPUGraph()):
        call(x)
    assert {(f.rule, f.line) for f in findings()} == {(rule, call.__code__.co_firstlineno)}
    assert (x + 1).tolist() == [2, 2]


def test_a_replay_after_its_input_was_freed_is_found(findings):
    x, graph = torch.ones(32 << 20, dtype=torch.uint8).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        x[:4].add(1)
    del x
    torch.npu.empty_cache()
    graph.replay()
    assert rules(findings) == ["freed-memory"]


def test_a_capture_may_not_wait_for_an_event_from_outside_it(findings):
    x, outside, inside = torch.ones(2).npu(), torch.npu.Event(), torch.npu.Event()
    outside.record()
    with torch.npu.graph(torch.npu.NPUGraph()):
        x += 1
        inside.record()
        inside.wait()
        assert findings() == []
        with pytest.raises(RuntimeError, match="107024"):
            outside.wait()
    assert rules(findings) == ["unsafe-in-capture"]


@pytest.mark.chip("910a")
def test_the_first_910_captures_no_graph(findings):
    with torch.npu.stream(torch.npu.Stream()), pytest.raises(RuntimeError):
        torch.npu.NPUGraph().capture_begin()
    assert rules(findings) == ["refused-operator"]
