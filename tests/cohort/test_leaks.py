import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel.cohort.chance import centred_ranks
from survsel.cohort.leaks import find_non_genes
from survsel.cohort.outcome import Outcome


def cohort(patients=120, genes=300, effect=0.0, seed=0, counts=False):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(patients, genes))
    death, censoring = 30 * rng.exponential(np.exp(-effect * z[:, 0])), rng.uniform(3, 90, patients)
    values = (z + rng.uniform(5, 10, genes)).round(2)
    if counts:
        values = rng.poisson(np.exp(z + rng.uniform(-3, 7, genes))).astype(float)
    frame = pd.DataFrame(values, columns=[f"G{gene}" for gene in range(genes)])
    return frame, death <= censoring, np.minimum(death, censoring).round(1) + 0.1, rng


def found(frame, event=None, time=None, cohorts=None):
    return {
        non.name: non.kind
        for non in find_non_genes(
            frame.to_numpy(float),
            frame.columns,
            None if event is None else Outcome(np.asarray(event, bool), np.asarray(time, float)),
            cohorts,
        )
    }


LEAKS = {
    "time in days": lambda e, t, rng: (t * 30.4).round(),
    "noisy log time": lambda e, t, rng: 8 - np.log(t) + rng.normal(0, 0.2, len(t)),
    "time with gaps": lambda e, t, rng: np.where(rng.random(len(t)) < 0.5, np.nan, t),
    "whole years": lambda e, t, rng: t // 12,
    "progression": lambda e, t, rng: t * rng.uniform(0.1, 1, len(t)),
    "logged relapse": lambda e, t, rng: np.log2(1 + t * np.where(rng.random(len(t)) < 0.6, rng.random(len(t)), 1)),
    "days to death": lambda e, t, rng: np.where(e, t, np.nan),
    "days to death or 0": lambda e, t, rng: np.where(e, t, 0),
    "time of the censored": lambda e, t, rng: np.where(e, rng.uniform(0, 90, len(t)), t),
    "known for the dead": lambda e, t, rng: np.where(e, rng.normal(8, 1, len(t)), np.nan),
    "noisy status": lambda e, t, rng: 7 + e + rng.normal(0, 0.15, len(t)),
    "other status": lambda e, t, rng: e | (rng.random(len(t)) < 0.3),
}


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("kind", LEAKS)
def test_an_outcome_is_found_under_a_genes_name(kind, counts):
    frame, event, time, rng = cohort(counts=counts)
    frame["G150"] = LEAKS[kind](event, time, rng)
    assert found(frame, event, time) == {"G150": "outcome"}


@given(st.sampled_from([30, 60, 200, 1000]), st.floats(0, 3), st.integers(0, 10**6), st.booleans())
def test_strong_sparse_and_bimodal_genes_are_kept(patients, effect, seed, counts):
    frame, event, time, rng = cohort(patients, 60, effect, seed, counts)
    frame["XIST"] = (rng.random(patients) < 0.5) * (frame["G1"] + 3)
    assert found(frame, event, time) == {}
    assert found(np.log2(frame + 1), event, time) == {}


def test_rounded_intensities_are_not_taken_for_codes():
    frame, event, time, _ = cohort()
    assert found((2 ** ((frame - 4) / 2)).round(), event, time) == {}


def test_genes_of_a_batch_with_shorter_follow_up_are_kept():
    frame, event, time, rng = cohort(600)
    late = rng.random(600) < 0.5
    frame.loc[late, "G0":"G99"] += 3
    assert found(frame, event & ~late, np.where(late, time / 10, time)) == {}


def test_outcome_names_need_no_outcome_but_genes_keep_theirs():
    frame = cohort(genes=8)[0].set_axis(["OS_MONTHS", "futime", "fustat", "EFS", "OS9", "FUT1", "DAP", "arm"], axis=1)
    assert found(frame) == dict.fromkeys(["OS_MONTHS", "futime", "fustat"], "outcome")


@pytest.mark.parametrize(
    ("counts", "make"),
    [
        (False, lambda rng: rng.integers(0, 2, 120)),
        (False, lambda rng: rng.integers(5, 11, 120)),
        (False, lambda rng: rng.choice([6.5, 7.5, 8.5], 120)),
        (False, lambda rng: rng.normal(60, 10, 120)),
        (True, lambda rng: rng.normal(27, 4, 120)),
        (True, lambda rng: rng.integers(1, 4, 120)),
    ],
)
def test_a_clinical_column_is_found_by_its_values(counts, make):
    frame, event, time, rng = cohort(counts=counts)
    frame["G150"] = make(rng)
    assert found(frame, event, time) == {"G150": "clinical"}


def test_a_worded_column_beside_the_genes_is_clinical_only_if_it_lies_apart():
    frame, event, time, rng = cohort()
    frame.insert(0, "albumin", rng.normal(3, 0.4, 120))
    frame["planted"] = rng.normal(8, 1, 120)
    assert found(frame, event, time) == {"albumin": "clinical"}


def test_stacked_cohorts_are_judged_one_by_one():
    (a, a_event, a_time, _), (b, b_event, b_time, _) = cohort(), cohort(seed=1)
    frame = pd.concat([a.iloc[:, :290], b.iloc[:, 5:] * 100 + 0.5], ignore_index=True)
    event, time, labels = np.append(a_event | True, b_event), np.append(a_time, b_time * 9), np.repeat(["a", "b"], 120)
    assert found(frame, event, time, labels) == {}
    frame.loc[120:, "G200"] = b_time
    assert found(frame, event, time, labels) == {"G200": "outcome"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("leak-ttp-column/table.csv", {"TTP": "outcome"}),
        ("double-log-lab-column/table.csv", {"LDH": "clinical"}),
        (
            "clinical-score-kept-as-gene/cohort.csv",
            {"nottingham_prognostic_index": "clinical", "tumor_size": "clinical"},
        ),
    ],
)
def test_example_faults(faults, path, expected):
    table = pd.read_csv(faults / path, index_col=0)
    assert found(table.iloc[:, 2:], table["event"].to_numpy(bool), table["time"].to_numpy(float)) == expected


@given(st.lists(st.sampled_from([0.0, 1.0, 2.5, -3.0, np.nan]), min_size=2, max_size=24))
def test_ranks_equal_those_of_pandas(cells):
    frame = pd.DataFrame({"a": cells, "b": cells[::-1]})
    expected = ((frame.rank() - 0.5) / frame.count() - 0.5).fillna(0)
    np.testing.assert_allclose(centred_ranks(frame.to_numpy()), expected, atol=1e-12)
