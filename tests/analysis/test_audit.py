"""A quick, seeded part of the audit. Its figures are pooled over each setting, since the runs are few."""

import pytest

from benchmarks.audit import audit


@pytest.mark.parametrize(("setting", "runs"), [("small", 40), ("four noise", 25), ("left-out noise", 20)])
def test_intervals_cover_the_truth_and_noise_is_not_claimed(setting, runs):
    found = audit(setting, runs)
    intervals, claims = found.dropna(subset="width"), found[found["width"].isna()]
    assert len(intervals) > 8
    assert intervals["share"].mean() >= 0.92
    assert claims["share"].mean() <= 0.07
    assert intervals["width"]["Harrell's C"] < 0.35
