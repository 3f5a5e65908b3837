"""What a cluster shows as a hang or a wrong number is an error on every rank, and a finding."""

import pytest


@pytest.fixture(scope="module")
def faults(job):
    return job("faults.py", 3)


@pytest.mark.parametrize(
    ("check", "ranks", "rule", "text"),
    [
        ("collective", 3, "collective-mismatch", "disagree on which collective to run"),
        ("barrier", 3, "collective-mismatch", "rank 1 calls barrier at"),
        # On the other ranks a copy to the host fails, with torch_npu's own text.
        ("fused", 1, "collective-mismatch", "rank 0 calls aclnnMatmulAllReduce at"),
        (
            "dtype",
            3,
            "collective-mismatch",
            "the dtype: rank 0 calls all-reduce (SUM) on 4 float32",
        ),
        ("count", 3, "collective-mismatch", "rank 1 calls all-reduce (SUM) on 5 float32"),
        ("padded_count", 3, "collective-mismatch", "rank 1 calls all-gather on 5 float32"),
        ("split", 3, "collective-mismatch", "rank 0 sends 1 elements to rank 1, which expects 2"),
        ("root", 3, "collective-mismatch", "disagree on the root"),
        ("reduction", 3, "collective-mismatch", "disagree on the reduction"),
        ("transfer", 2, "collective-mismatch", "rank 1 calls receive on 3 float32"),
        ("device", 3, "wrong-device", "rank 1 passes a tensor on npu:0"),
        ("shared_device", 3, "wrong-device", "one rank per device"),
        ("left", 2, "rank-left", "Rank 1 has left"),
        ("left_before_the_first_call", 2, "rank-left", "rank 1 has not come to its first"),
    ],
)
def test_a_fault_is_raised_on_each_rank_and_recorded(faults, check, ranks, rule, text):
    outcomes = faults.outcomes[check]
    assert sum(text in outcome for outcome in outcomes) == ranks, "\n".join(outcomes)
    assert any(found["rule"] == rule and text in found["message"] for found in faults.findings)


def test_a_mismatch_names_the_line_of_each_rank_and_is_listed_once_for_each_line(faults, line_of):
    places = [line_of("faults.py", "# even"), line_of("faults.py", "# odd")]
    found = [found for found in faults.findings if "calls broadcast on 4" in found["message"]]
    found = [one for one in found if "which collective" in one["message"]]
    assert sorted(f"{one['file']}:{one['line']}" for one in found) == sorted(places)
    assert all(place in found[0]["message"] for place in places)


def test_a_rank_that_left_is_named_with_its_last_line(faults, line_of):
    for mark in ("# last together", "# alone"):
        assert line_of("faults.py", mark) in faults.outcomes["left"][0]


@pytest.mark.parametrize(
    ("check", "rule", "message"),
    [
        (
            "float64",
            "refused-dtype",
            "HCCL on a2 has no float64 reduction. That is allowed on 950.",
        ),
        ("product", "refused-dtype", "HCCL on a2 has no bfloat16 PRODUCT reduction."),
        ("bitwise", "refused-operator", "HCCL on a2 has no BOR reduction. No chip is known to"),
    ],
)
def test_a_rejected_reduction_is_one_finding_for_all_ranks(faults, check, rule, message):
    assert all("RuntimeError" in outcome for outcome in faults.outcomes[check])
    [found] = [found for found in faults.findings if found["message"].startswith(message)]
    assert found["rule"] == rule


def test_the_group_still_works_after_its_ranks_disagreed(faults):
    assert faults.outcomes["afterwards"] == ["ok"] * 3
