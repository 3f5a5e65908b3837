import json
from itertools import pairwise

import pytest

from npuport import cli
from npuport.chips import find_chip
from npuport.diagnostics import Diagnostic
from npuport.emulator import Results
from npuport.estimate.events import parse_events, read_trace
from npuport.estimate.memory import allowance_of
from npuport.estimate.perfetto import render_trace
from npuport.estimate.result import put_together
from npuport.estimate.summary import summary

CHIP = find_chip("a2")
MS, GIB = 1e-3, 1 << 30
SITES = [
    ["site", 1, "train.py", 10, "", False],
    ["site", 2, "model.py", 20, "Net.layers.0.mlp", False],
    ["site", 3, "model.py", 20, "Net.layers.1.mlp", True],
    ["site", 4, "train.py", 40, "", False],
]


def launch(seconds, name="aclnnAdd", kind="vector", site=2, **cost):
    cost = {
        "flops": 0,
        "bytes": 0,
        "waits": False,
        "slow": "",
        "wasted": 0,
        "replayed": False,
    } | cost
    return ["launch", name, kind, 0, site, seconds, *cost.values()]


def steps(*each):
    return [event for step in each for event in (*step, ["step"])]


def estimate(*processes, findings=(), reserved=GIB, exit_code=0):
    traces = [parse_events([*SITES, ["level", 0, 1], *events]) for events in processes]
    results = Results(findings=list(findings), peak_memory=[reserved, 0])
    return put_together(
        traces, results, command="train", chip=CHIP, capacity=CHIP.memory, exit_code=exit_code
    )


def slow_paths(result):
    return [(each.finding.rule, each.finding.line) for each in result.findings_of("slow path")]


def test_neither_warm_up_nor_an_evaluation_is_the_steady_step():
    result = estimate(steps(*([launch(ms * MS)] for ms in (90, 30, 11, 500, 10))))
    assert (result.timing.kernels, result.step.count) == (11 * MS, 5)


def test_building_the_model_is_no_part_of_a_single_step():
    result = estimate([launch(1), ["call", 7, "Net"], launch(2 * MS), ["step"], launch(1)])
    assert result.timing.kernels == 2 * MS


def test_with_no_optimiser_a_step_is_a_call_of_the_costliest_model():
    token = [["call", 7, "Net"], launch(3 * MS), launch(1 * MS, site=4)]
    result = estimate(
        [["call", 8, "Encoder"], launch(2 * MS, site=1), *token * 4, launch(1, site=1)]
    )
    assert (result.step.model, result.step.count, result.timing.kernels) == ("Net", 4, 4 * MS)


def test_with_no_module_the_whole_run_is_timed():
    assert estimate([launch(MS), launch(MS)]).timing.kernels == 2 * MS


@pytest.mark.parametrize(
    ("step", "bound"),
    [
        ([launch(MS)] * 10, "kernels"),
        ([launch(2e-6)] * 1000, "host"),
        ([launch(0, kind="graph"), *[launch(2e-6, replayed=True)] * 1000], "kernels"),
        ([launch(MS), launch(5 * MS, kind="collective")], "collectives"),
    ],
)
def test_the_range_holds_what_bounds_the_step(step, bound):
    timing = estimate(steps(step, step)).timing
    assert timing.bound == bound
    assert timing.least <= getattr(timing, bound) * 1.0001 < timing.most


def test_the_slowest_rank_is_timed():
    ranks = [steps([launch(ms * MS)]) for ms in (1, 3, 2)]
    assert estimate(*ranks).timing.kernels == 3 * MS


def test_a_wait_costs_the_overlap_that_it_prevents():
    step = [*[launch(0)] * 100, launch(10 * MS), launch(0, kind="copy", site=4, waits=True)]
    [wait] = estimate(steps(step, step)).findings
    assert (wait.finding.rule, wait.finding.line, wait.calls) == ("sync-in-loop", 40, 1)
    assert wait.seconds == pytest.approx(101 * 14e-6)
    assert estimate(step).findings == []


def test_slow_paths_are_ranked_by_their_cost():
    step = [
        launch(MS, "aclnnSort", "ai_cpu", slow="ai-cpu", wasted=0.9 * MS),
        launch(2 * MS, kind="copy", site=4, waits=True, bytes=4096),
    ]
    findings = [
        Diagnostic("ai-cpu", "model.py", 20, 20, {"operator": "aclnnSort", "chip": "a2"}),
        Diagnostic("ai-cpu", "train.py", 10, 10, {"operator": "aclnnSort", "chip": "a2"}),
        Diagnostic("cpu-fallback", "train.py", 40, 40, {"operator": "aten::mode"}),
    ]
    result = estimate(steps(step, step), findings=findings)
    assert slow_paths(result) == [("cpu-fallback", 40), ("ai-cpu", 20), ("ai-cpu", 10)]
    assert "train.py:40 (2 ms, 1 call, 4.0 KiB)" in summary(result)
    assert "train.py:10 (not in the timed step)" in summary(result)


def test_only_compiling_after_the_first_step_is_a_slow_path():
    compiled, cached = [launch(MS, "Conv2D", slow="recompilation")], [launch(MS, "Conv2D")]
    assert slow_paths(estimate(steps(compiled, cached, cached))) == []
    assert slow_paths(estimate(steps(compiled, compiled, compiled))) == [("recompilation", 20)]


def test_a_hand_written_norm_gets_its_operator_and_its_gain():
    names = ("PowTensorScalar", "Mean", "Adds", "Rsqrt", "Mul")
    [fusion] = estimate([launch(MS, f"aclnn{name}", bytes=2**20) for name in names] * 2).findings
    assert (fusion.finding.field("operator"), fusion.calls) == ("npu_rms_norm", 2)
    assert fusion.seconds == pytest.approx(10 * MS, rel=0.01)
    assert "saves an estimated 9.99 ms" in fusion.finding.message


def test_the_peak_is_split_by_what_each_tensor_turns_out_to_be():
    events = [
        *(["alloc", 0, 100, 40, 1], ["alloc", 0, 200, 30, 2], ["level", 0, 70], launch(MS)),
        *(["alloc", 0, 300, 20, 3], ["level", 0, 95], ["free", 0, 200], ["level", 0, 60]),
        *(["use", "weights", [100]], ["use", "gradients", [300, 999]]),
        *(["alloc", 0, 200, 25, 4], ["level", 0, 85], ["use", "optimiser", [200]]),
    ]
    result = estimate(events)
    [memory] = result.memory
    parts = {use: size for use, size in memory.parts.items() if size}
    assert parts == {"weights": 40, "activations": 30, "gradients": 20, "other": 5}
    assert memory.lines[0] == ("train.py", 10, "weights", 40)
    assert result.as_json()["peak_memory"] == [95, 0]


def test_two_devices_may_have_one_address_in_turn():
    events = [
        *(["alloc", 0, 100, 40, 1], ["level", 0, 40], ["alloc", 1, 100, 30, 2], ["level", 1, 30]),
        *(["free", 0, 100], ["level", 0, 0], ["use", "weights", [100]], ["level", 1, 35]),
        ["free", 1, 100],
    ]
    devices = parse_events([*SITES, *events]).devices
    lives = [(each.end_level, each.use) for n in (0, 1) for each in devices[n].allocations]
    assert lives == [(1, ""), (2, "weights")]


@pytest.mark.parametrize(
    ("spare", "exit_code", "fits"), [(0, 0, True), (-1, 0, False), (0, 3, None)]
)
def test_the_allowance_counts_against_the_fit(spare, exit_code, fits):
    result = estimate(
        [launch(MS)], reserved=CHIP.memory - allowance_of(CHIP) - spare, exit_code=exit_code
    )
    assert result.fits is fits
    assert [each.finding.rule for each in result.findings] == ["out-of-memory"] * (fits is False)


def test_a_cache_that_a_card_would_free_is_not_needed():
    result = estimate([["level", 0, 80 * GIB], launch(MS)], reserved=110 * GIB)
    assert result.memory[0].needed == 80 * GIB + allowance_of(CHIP)
    assert "caches" not in summary(result)


def test_layers_are_added_up_with_their_backward():
    shares = estimate([launch(MS), launch(2 * MS, site=3), launch(MS, site=1)]).by_module()
    assert {share.name: (share.forward_seconds, share.backward_seconds) for share in shares} == {
        **dict.fromkeys(["Net", "Net.layers", "Net.layers.*", "Net.layers.*.mlp"], (MS, 2 * MS)),
        "(outside modules)": (MS, 0),
    }


def test_no_slices_of_a_track_overlap():
    step = [launch(MS / 3), launch(1e-6), launch(MS, kind="collective"), launch(0, waits=True)] * 5
    events = json.loads(render_trace(estimate(step)))["traceEvents"]
    slices = sorted((e["pid"], e["tid"], e["ts"], e["dur"]) for e in events if e["ph"] == "X")
    assert len(slices) == 2 * len(step)
    assert all(a[:2] != b[:2] or a[2] + a[3] <= b[2] for a, b in pairwise(slices))


def test_a_line_that_a_crash_cut_short_is_dropped(tmp_path):
    whole = json.dumps(launch(MS, site=0))
    (tmp_path / "cut").write_text(f"{whole}\n{whole[:20]}")
    assert len(read_trace(tmp_path / "cut").launches) == 1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "no command"),
        (["train.py"], "npuport estimate python train.py"),
        (["--json", "train.py", "sh", "train.py"], "an input of this command"),
        (["--json", "out", "--html", "out", "true"], "both name"),
    ],
)
def test_bad_input_is_refused_before_the_run(words, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").write_text("mine")
    assert cli.main(["estimate", *words]) == 2
    assert complaint in capsys.readouterr().err
    assert (tmp_path / "train.py").read_text() == "mine"
