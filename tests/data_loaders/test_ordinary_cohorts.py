"""Sound cohorts that resemble a fault, and faults that hide under neutral names."""

import numpy as np
import pandas as pd
import pytest

from data_loaders import DataError, read_cohort, read_cohorts
from survsel.cohort.cohort import Roles
from survsel.cohort.frames import as_outcome
from survsel.cohort.intake import training_cohort
from survsel.errors import InputError


def simulated(seed, patients=70, end=None):
    """With an ``end``, everyone still alive is censored on that one day."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{row}" for row in range(patients)], name="sample")
    X = pd.DataFrame(rng.normal(8, 1, (patients, 30)).round(3), ids).add_prefix("g")
    death, censoring = rng.exponential(1000, patients), end or rng.uniform(100, 2500, patients)
    return X, pd.DataFrame({"time": np.ceil(np.minimum(death, censoring)), "event": (death <= censoring) * 1}, ids)


X, OUTCOME = simulated(1)
EVENT, TIME = OUTCOME["event"], OUTCOME["time"]


def test_serial_ids_and_one_closing_date_do_not_make_cohorts_the_same(save):
    for seed, name in enumerate("ab"):
        values, outcome = simulated(seed, end=200)
        save(f"{name}.csv", outcome.join(values))
    assert len(read_cohorts(save("cohorts.csv", "name,expression\na,a.csv\nb,b.csv\n")).X) == 140


@pytest.mark.parametrize("seed", range(4))
def test_equal_ages_and_one_closing_date_do_not_make_patients_the_same(read, seed):
    values, outcome = simulated(seed, end=100)
    ages = np.random.default_rng(seed).integers(40, 80, len(values))
    assert len(read(values.T, outcome.assign(age=ages)).X) == 70


def test_mutations_stay_among_continuous_genes_but_a_clinical_flag_does_not(read):
    flags = np.random.default_rng(2).integers(0, 2, (4, len(X)))
    data = read(X.assign(g3=flags[0], g9=flags[3], TP53_mut=flags[1], ER=flags[2]).T, OUTCOME)
    assert list(data.X) == [*X, "TP53_mut"]


@pytest.mark.parametrize("flag", [TIME.median() < TIME, (TIME < 500) & (EVENT == 1)])
def test_a_cut_in_time_is_no_mutation(read, flag):
    assert list(read(X.assign(TP53_mut=flag * 1).T, OUTCOME).X) == list(X)


def test_time_to_progression_is_found_among_twenty_patients(read):
    values, outcome = simulated(3, patients=20)
    counts = np.exp(values - 2).round()
    progression = np.ceil(outcome["time"] * np.resize([1, 0.1, 0.6], 20))
    assert list(read(counts.assign(g30=progression).T, outcome).X) == list(values)


@pytest.mark.parametrize("group", [EVENT == 1, TIME.median() < TIME, (TIME < 500) & (EVENT == 1)])
def test_keep_refuses_the_outcome_under_a_neutral_name(read, group):
    with pytest.raises(DataError, match="follows their status or time"):
        read(X.T, OUTCOME.assign(group=np.where(group, "a", "b")), keep="group=a")


def test_keep_warns_if_it_leaves_out_only_the_living(read):
    group = np.where((EVENT == 0) & (np.arange(70) % 2 == 0), "b", "a")
    assert "are censored" in read(X.T, OUTCOME.assign(group=group), keep="group=a").account.warnings[0]
    assert not read(X.T, OUTCOME.assign(group=["a", "b"] * 35), keep="group=a").account.warnings


@pytest.mark.parametrize(("name", "codes"), [("Death (0=yes, 1=no)", 1 - EVENT), ("Death (1=yes)", EVENT)])
def test_yes_and_no_in_a_heading_give_the_direction(read, name, codes):
    assert read(X.T, pd.DataFrame({"time": TIME, name: codes})).y["event"].tolist() == (EVENT == 1).tolist()


def test_a_negated_name_does_not_give_the_direction(read):
    with pytest.raises(DataError, match="--event-value"):
        read(X.T, pd.DataFrame({"time": TIME, "notDead": 1 - EVENT}), event="notDead")


@pytest.mark.parametrize(("dead", "alive"), [("DOD", "NED"), ("died", "survived"), ("expired", "alive"), ("D", "A")])
def test_one_known_word_is_enough_to_show_a_reversed_status(read, dead, alive):
    clinical = OUTCOME.assign(last_known=np.where(EVENT, dead, alive))
    assert read(X.T, clinical).y["event"].sum() == EVENT.sum()
    with pytest.raises(DataError, match="contradict"):
        read(X.T, clinical.assign(event=1 - EVENT))


def test_many_blank_statuses_are_a_warning(read):
    data = read(X.T, OUTCOME.assign(event=EVENT.where((EVENT == 1) | (np.arange(70) < 20))))
    assert "have a time but no 'event'" in data.account.warnings[0]


@pytest.mark.parametrize("form", ["%Y%m%d", "%d%m%Y", "%m%d%Y"])
def test_dates_in_digits_are_refused_in_files_and_in_python(read, form):
    dates = (pd.Timestamp("2012-01-01") + pd.to_timedelta(TIME, unit="D")).dt.strftime(form).astype(int)
    with pytest.raises(DataError, match="dates"):
        read(X.T, OUTCOME.assign(time=dates))
    with pytest.raises(InputError, match="dates"):
        as_outcome(OUTCOME.assign(time=dates), X)


def test_a_field_of_y_named_for_the_living_is_refused():
    with pytest.raises(InputError, match="nothing happened"):
        as_outcome(np.rec.fromarrays([EVENT == 0, TIME], names=["alive", "time"]), X)
    assert as_outcome(np.rec.fromarrays([EVENT == 1, TIME], names=["cens", "time"]), X).n_events == EVENT.sum()


@pytest.mark.parametrize("group", [np.where(EVENT, "a", "b"), pd.qcut(TIME, 3)])
def test_a_covariate_of_text_cannot_be_the_outcome_but_strata_may_differ_freely(group):
    with pytest.raises(InputError, match="cannot be a predictor"):
        training_cohort(X.assign(kind=group), OUTCOME, Roles(covariates=["kind"]))
    late = X.assign(kind=(TIME > 500) * 1)
    assert set(training_cohort(late, OUTCOME, Roles(strata=["kind"])).stratum) == {"0", "1"}


def test_samples_marked_as_normal_tissue_are_a_warning(read):
    clinical = OUTCOME.assign(tissue=["Normal"] * 3 + ["Primary tumour"] * 67)
    assert "marks 3 samples as normal" in read(X.T, clinical).account.warnings[0]
    assert not read(X.T, clinical, keep="tissue=Primary tumour").account.warnings


def test_living_alone_is_no_vital_status(read):
    clinical = pd.DataFrame({"os_days": TIME, "os_status": EVENT, "home": ["living alone", "with family"] * 35})
    data = read(X.T, clinical)
    assert not data.account.warnings
    assert "home" in data.with_clinical("home")


def test_a_numbered_series_is_the_genes_whatever_its_word(read):
    sites = X.rename(columns=lambda gene: gene.replace("g", "site_"))
    assert list(read(sites.assign(site=X["g0"] + 0.5), OUTCOME).X) == list(sites)


def test_a_worded_column_among_the_clinical_ones_is_no_gene_whatever_its_values(save):
    index = np.random.default_rng(4).normal(8, 1, len(X)).round(3)
    table = save("table.csv", OUTCOME.assign(nottingham=index, age=range(20, 90)).join(X))
    assert list(read_cohort(table).X) == list(X)
    assert read_cohort(table).clinical["nottingham"].tolist() == index.tolist()
    assert "nottingham" in read_cohort(table, as_genes="nottingham").X
