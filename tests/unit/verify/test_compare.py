"""The comparison of two trace files, on values made without torch."""

import numpy as np
import pytest

from npuport.verify.compare import compare
from npuport.verify.instrument.record import projection, trace_file

SCORES = np.random.default_rng(0).normal(size=400).astype(np.float32)
SEEN = np.arange(400) % 7 == 0


def value(array, reference, *, kind="read", name="x", on_device=True):
    array, reference = np.asarray(array), np.asarray(reference)
    bound = projection.outlier_bound(reference)
    made = projection.project_array(array, bound)
    return trace_file.Value(
        *(kind, name, "main.py", 1, 0, 0, True, array.shape, made.numbers.tobytes()),
        on_device=on_device,
        extremes=made.extremes,
        outliers=made.outliers.tobytes() if made.outliers.any() else b"",
        positions=made.positions,
        checksum=projection.checksum(array) if projection.is_exact(reference) else None,
    )


@pytest.fixture
def compared(tmp_path):
    def run(expected, found, *, on_host=(), **options):
        for side, arrays in (("reference", expected), ("port", found)):
            (tmp_path / side).mkdir()
            writer = trace_file.Writer(tmp_path / side / "a.trace")
            writer.write(trace_file.ABOUT, ("main.py", []))
            for turn, (array, reference) in enumerate(zip(arrays, expected, strict=True)):
                on_device = side == "reference" or turn not in on_host
                writer.write(turn + 1, value(array, reference, on_device=on_device, **options))
            writer.close()
        return compare(tmp_path / "reference", tmp_path / "port")

    return run


@pytest.mark.parametrize("mask", [-1e3, -1e4, -1e9, 1e12, -np.inf, np.nan])
@pytest.mark.parametrize(("factor", "agrees"), [(1.00001, True), (1.001, False)])
def test_no_mask_drowns_the_scores(compared, mask, factor, agrees):
    result = compared([np.where(SEEN, mask, SCORES)], [np.where(SEEN, mask, SCORES * factor)])
    assert (result.divergence is None) == agrees


@pytest.mark.parametrize("mask", [-1e9, -np.inf, np.nan])
def test_a_mask_is_matched_by_position(compared, mask):
    assert compared([np.where(SEEN, mask, 0)], [np.where(np.roll(SEEN, 1), mask, 0)]).divergence


def test_outliers_are_compared_too(compared):
    assert compared([[1.0, 5.5e6]], [[1.0, 5.6e6]]).divergence.expected == "1, 5.5e+06"


def test_rounding_moves_nothing_across_the_bound(compared):
    assert compared([[1.0, 512.0]], [[1.0, 511.999]]).divergence is None


@pytest.mark.parametrize(
    ("expected", "found"),
    [
        ([202501170001], [202501170002]),
        ([2**62], [2**62 + 1]),
        ([202501170001.0], np.float32([202501170001])),
        (np.ones(10**6, bool), np.arange(10**6) > 0),
    ],
)
def test_integers_and_booleans_are_exact(compared, expected, found):
    assert compared([expected], [found]).divergence.how == "value"


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_a_port_may_hold_the_same_integers_in_another_type(compared, dtype):
    assert compared([np.arange(100)], [np.arange(100, dtype=dtype)]).divergence is None


def test_each_number_of_a_setting_counts_by_itself(compared):
    divergence = compared([[100.0, 1e-8]], [[100.0, 1e-6]], kind="setting").divergence
    assert (divergence.expected, divergence.found) == ("100, 1e-08", "100, 1e-06")


def test_settings_alone_are_no_comparison(compared):
    assert compared([[0.1]], [[0.1]], kind="setting").compared == 0


@pytest.mark.parametrize(
    ("kind", "series", "proves"),
    [
        ("read", [np.nan], False),
        ("read", [np.inf, np.inf], False),
        ("read", [np.inf], True),
        ("read", [np.nan, 1.0], True),
        ("output", [1.0, np.nan], False),
        ("gradient", [np.inf, 1.0, np.inf], True),
        ("gradient", [np.inf, np.inf], False),
    ],
)
def test_what_is_never_finite_proves_nothing(compared, kind, series, proves):
    assert compared(series, series, kind=kind).not_finite == ("" if proves else "x")


@pytest.mark.parametrize("kind", ["read", "gradient", "update"])
@pytest.mark.parametrize(("on_host", "how"), [({2}, None), ({1, 2}, "device")])
def test_most_of_the_work_must_stay_on_the_device(compared, kind, on_host, how):
    divergence = compared([1.0] * 3, [1.0] * 3, kind=kind, on_host=on_host).divergence
    assert (divergence and divergence.how) == how
