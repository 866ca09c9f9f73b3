import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from survsel.studies.tables import holm, rank_methods, signed_rank_test


@given(st.integers(4, 30), st.integers(3, 8), st.integers(0, 999))
def test_friedman_equals_scipy_with_ties(blocks, methods, seed):
    losses = np.random.default_rng(seed).integers(4, size=(blocks, methods)).astype(float)
    found, expected = rank_methods(losses), stats.friedmanchisquare(*losses.T)
    assert (found.statistic, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    assert found.mean_ranks.sum() == pytest.approx(methods * (methods + 1) / 2)


def test_nemenyi_equals_demsar_and_r(run_r, tmp_path):
    # Demšar (2006), section 3.2.2: four methods on 14 data sets have a critical difference of 1.25.
    found = rank_methods(np.tile([0.1, 0.2, 0.3, 0.4], (14, 1)))
    assert found.mean_ranks.tolist() == [1, 2, 3, 4]
    assert found.critical_difference == pytest.approx(1.25, abs=0.005)
    printed = run_r("cat(ptukey(sqrt(2) * 1:3 / sqrt(4 * 5 / (6 * 14)), 4, Inf, lower.tail = FALSE))", tmp_path)
    assert found.pair_p_values[0, 1:] == pytest.approx([float(word) for word in printed.split()], rel=1e-3)


def test_methods_that_differ_by_rounding_alone_tie():
    found = rank_methods(np.tile([0.1 + 0.2, 0.3], (9, 1)))
    assert (found.mean_ranks.tolist(), found.p_value) == ([1.5, 1.5], 1.0)
    assert signed_rank_test(np.full(9, 0.1 + 0.2 - 0.3)) == (0, 9, 0, 1.0)


def test_signed_ranks_and_holm_by_hand():
    # Of the 32 ways to sign five ranks, 2 have a negative sum of at most 1.
    assert signed_rank_test(np.array([-1.0, 2, 3, 0, 4, 5])) == (4, 1, 1, pytest.approx(2 * 2 / 32))
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_a_long_study_gets_the_normal_approximation_under_a_name_that_scipy_1_14_knows(monkeypatch):
    def wilcoxon(gains, method, real=stats.wilcoxon):
        assert method in ("auto", "exact")
        return real(gains, method=method)

    monkeypatch.setattr(stats, "wilcoxon", wilcoxon)
    gains = np.arange(1.0, 61) * np.repeat([-1, 1], [35, 25])
    z = (35 * 36 / 2 - 60 * 61 / 4) / np.sqrt(60 * 61 * 121 / 24)
    assert signed_rank_test(gains) == (25, 0, 35, pytest.approx(2 * stats.norm.cdf(z)))
