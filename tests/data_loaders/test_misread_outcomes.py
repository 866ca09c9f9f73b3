"""Outcomes that could be read wrongly without a sign."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_loaders import DataError, read_cohort
from survsel.cohort.origin import Origin


def words(outcome, dead="Died of disease", alive="Living"):
    return outcome.event.map({1: dead, 0: alive})


@pytest.mark.parametrize("name", ["overall_survival", "survivor", "relapse_free", "event_free", "disease_free_status"])
def test_a_flag_named_for_surviving_needs_its_direction(name, read, outcome, assert_clean):
    clinical = outcome[["time"]].assign(**{name: 1 - outcome.event})
    with pytest.raises(DataError, match="either could be the event"):
        read(clinical=clinical, event=name)
    assert_clean(read(clinical=clinical, event=name, event_value=0))


def test_words_and_legends_show_the_direction_under_any_name(read, outcome, assert_clean):
    assert_clean(read(clinical=outcome[["time"]].assign(censor=words(outcome, "dead", "alive"))))
    for name in ("status (0=dead, 1=alive)", "status (1: alive)"):
        assert_clean(read(clinical=outcome[["time"]].assign(**{name: 1 - outcome.event})))


@pytest.mark.parametrize("options", [{}, {"event": "event", "event_value": 1}])
def test_a_status_that_another_column_reverses_is_refused(options, read, outcome, assert_clean):
    clinical = outcome.assign(remark=words(outcome))
    assert_clean(data := read(clinical=clinical, **options))
    assert not data.account.warnings
    assert "remark" in data.endpoints
    with pytest.raises(DataError, match="'event' and the column 'remark' contradict"):
        read(clinical=clinical.assign(event=1 - outcome.event), **options)


@pytest.mark.parametrize(
    ("name", "event", "censored"), [("alive", "no", "yes"), ("relapse", 1, 0), ("date_of_death", "2019-03-15", None)]
)
def test_other_signs_of_a_reversed_status(name, event, censored, read, outcome, assert_clean):
    clinical = outcome.assign(**{name: words(outcome, event, censored)})
    assert_clean(read(clinical=clinical))
    with pytest.raises(DataError, match=f"{name!r} contradict"):
        read(clinical=clinical.assign(event=1 - outcome.event))


def test_a_plain_column_is_not_given_to_one_of_two_endpoints(read, outcome, assert_clean):
    two_events = outcome.set_axis(["followup", "dead"], axis=1).assign(relapse=1)
    two_times = outcome.set_axis(["os_days", "event"], axis=1).assign(rfs_days=range(3, 15))
    for clinical in (two_events, two_times):
        for options in ({}, {"endpoint": "rfs"}, {"prefer": Origin(endpoint="rfs")}):
            with pytest.raises(DataError, match="several possible outcomes"):
                read(clinical=clinical, **options)
    assert_clean(read(clinical=outcome.set_axis(["rfs_days", "rfs_event"], axis=1).assign(status=0)))


def test_some_conflicts_stop_overall_survival_but_not_relapse(read, outcome):
    vital = outcome.event.mask(outcome.index.isin(["P-00", "P-02"]), 0)
    clinical = outcome.set_axis(["os_days", "os_status"], axis=1).assign(vital_status=vital)
    with pytest.raises(DataError, match=r"disagree for 2 patients \(P-00, P-02\)"):
        read(clinical=clinical)
    assert "disagree" in read(clinical=clinical, event="os_status").account.warnings[0]
    relapse = clinical.set_axis(["rfs_days", "rfs_status", "vital_status"], axis=1)
    assert not read(clinical=relapse).account.warnings


@pytest.fixture
def large(save):
    """Read 200 patients, of whom every other one dies, with the times of these rows missing."""

    def run(missing):
        rng, ids = np.random.default_rng(0), pd.Index([f"P{row}" for row in range(200)], name="sample")
        table = pd.DataFrame({"time": rng.exponential(9, 200), "event": [1, 0] * 100, "MYC": rng.random(200)}, ids)
        table.iloc[missing, 0] = np.nan
        return read_cohort(save("large.csv", table))

    return run


def test_losses_must_not_depend_on_the_outcome(large):
    even = large(slice(60))
    assert (even.account.exclusions, even.account.warnings) == ({"Patients with no time or status": 60}, [])
    for first in (0, 1):
        with pytest.raises(DataError, match="depends on the outcome"):
            large(slice(first, 60, 2))


def test_a_status_that_is_blank_for_the_censored_is_refused(read, outcome):
    with pytest.raises(DataError, match="marks only events"):
        read(clinical=outcome.assign(event=outcome.event.where(outcome.event == 1)))


def test_a_competing_death_must_be_placed(read, outcome, assert_clean):
    clinical = outcome.assign(event=[1, 2, 1, 1, 0, 1] * 2)
    with pytest.raises(DataError, match="2 is neither"):
        read(clinical=clinical, event_value=1, censored_value=0)
    assert_clean(read(clinical=clinical, event_value=1, censored_value="0,2"))


@pytest.mark.parametrize(
    "names", [("study_days_to_death", "study_days_to_last_contact"), ("survival_time", "last_seen"), ("a", "b")]
)
def test_split_times(names, read, outcome, assert_clean):
    dead = outcome.event == 1
    times = {names[0]: outcome.time.where(dead), names[1]: outcome.time.where(~dead)}
    clinical = pd.DataFrame({"vital_status": words(outcome, "dead", "alive"), **times})
    for order in (1, -1):
        assert_clean(read(clinical=clinical, time=",".join(names[::order])))
    if names[0] != "a":
        assert_clean(read(clinical=clinical))


@pytest.mark.parametrize("time", ["OS_MONTHS", "time"])
@pytest.mark.parametrize("half", ["days_to_death", "days_to_last_follow_up"])
def test_a_whole_time_is_preferred_to_half_of_a_split_one(time, half, read, outcome, assert_clean):
    clinical = outcome.set_axis([time, "status"], axis=1)
    assert_clean(read(clinical=clinical.assign(**{half: (outcome.time * 30).where(outcome.event == 1)})))


def test_split_times_in_two_units(read, outcome):
    dead = outcome.event == 1
    times = {"days_to_death": outcome.time.where(dead), "followup_weeks": outcome.time / 7}
    data = read(clinical=outcome[["event"]].assign(**times))
    assert (data.times, data.origin.time_unit) == (pytest.approx(outcome.time.to_numpy()), "days")


@pytest.mark.parametrize("names", [("days_to_death", "vital_status"), ("followup", "dead"), ("my_os_span", "my_os")])
def test_death_is_preferred_to_other_endpoints(names, read, outcome, assert_clean):
    clinical = outcome.set_axis(names, axis=1).assign(days_to_recurrence=range(3, 15), recurrence_status=1)
    assert_clean(read(clinical=clinical))
    assert read(clinical=clinical, endpoint="rfs").times.tolist() == list(range(3, 15))


@pytest.mark.parametrize("first", [20190301, 43539, 2005, 1.55e9])
def test_dates_are_no_times(first, read, outcome):
    with pytest.raises(DataError, match="holds dates"):
        read(clinical=outcome.assign(time=first + np.arange(12)))


@given(st.sampled_from([1 / 365, 1 / 30, 1, 24]), st.integers(0, 99))
def test_lengths_of_time_are_no_dates(scale, seed):
    from data_loaders.assembly.outcome import _dates

    assert _dates(pd.Series(np.random.default_rng(seed).exponential(1500 * scale, 30))).empty


def test_endpoint_and_unit_are_known_or_stated_and_never_guessed(read, X, outcome):
    def known(names, **options):
        origin = read(clinical=outcome.set_axis(names, axis=1), **options).origin
        return origin.endpoint, origin.time_unit

    assert known(["time", "event"]) == (None, None)
    assert known(["time", "event"], endpoint="pfs", time_unit="weeks") == ("pfs", "weeks")
    assert known(["DFS_MONTHS", "DFS_STATUS"]) == ("dfs", "months")
    assert known(["OS.time", "OS"]) == ("os", None)
    with pytest.raises(DataError, match="says days, but the name 'OS_MONTHS' says months"):
        known(["OS_MONTHS", "OS"], time_unit="days")
    with pytest.raises(DataError, match="no columns for the endpoint pfs"):
        known(["OS_MONTHS", "OS"], endpoint="pfs")
    barcodes = [f"TCGA-AB-{number:04}" for number in range(12)]
    xena = outcome.set_axis(["OS.time", "OS"], axis=1).set_axis(barcodes)
    assert read(X.set_axis(barcodes).T, xena).origin.time_unit == "days"
    assert read(X.set_axis(barcodes).T, xena.div([30.4, 1])).origin.time_unit is None


def test_the_training_endpoint_is_read_again(read, outcome, assert_clean):
    other = {"OS.time": range(3, 15), "OS": 1}
    training = Origin(endpoint="pfs", outcome_columns=("PFS.time", "PFS"))
    clinical = outcome.set_axis(["pfs_months", "pfs_event"], axis=1).assign(**other)
    assert_clean(read(clinical=clinical, prefer=training))
    assert read(clinical=clinical, prefer=training, time="OS.time").origin.endpoint == "os"
    clinical = outcome.set_axis(["span", "flag"], axis=1).assign(**other)
    assert_clean(read(clinical=clinical, prefer=Origin(outcome_columns=("span", "flag"))))


def test_geo_cells_saved_from_r(read, outcome, assert_clean):
    times, events = "time: " + outcome.time.astype(str), "status: " + outcome.event.astype(str)
    swapped = np.arange(12) % 2 == 0
    cells = {"characteristics_ch1": times.mask(swapped, events), "characteristics_ch1.1": events.mask(swapped, times)}
    clinical = pd.DataFrame(cells).assign(status="Public on Jan 01 2020")
    assert_clean(read(clinical=clinical))
    assert_clean(read(clinical=clinical.assign(**{"time:ch1": outcome.time, "status:ch1": outcome.event})))
