from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest

from data_loaders import read_cohort, read_cohorts
from survsel.cohort.cohort import Roles
from survsel.cohort.intake import cohorts_to_score, training_cohort
from survsel.errors import DataError, InputError

FATE = np.array(["event", "alive", "other"] * 4)
TIME = np.arange(10.0, 130, 10)
IS_EVENT, IS_OTHER, IS_DEAD = (FATE == "event") * 1, FATE == "other", (FATE != "alive") * 1


def coded(event, alive, other):
    return [{"event": event, "alive": alive, "other": other}[fate] for fate in FATE]


@pytest.fixture
def read_with(read, X):
    return lambda columns, **options: read(clinical=pd.DataFrame(columns, X.index).rename_axis("sample"), **options)


DSS = {"DSS_MONTHS": TIME, "DSS_STATUS": IS_EVENT}
RELAPSE = {"RFS_MONTHS": TIME, "RFS_STATUS": IS_EVENT}
PLAIN = {"time": TIME, "status": IS_EVENT}


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (DSS | {"cause_of_death": coded("cancer", "alive", "other")}, {}),
        (DSS | {"Death cause": coded("melanoma", None, "stroke")}, {}),
        (DSS | {"cause_of_death": coded("cancer", "in follow-up", "other cause")}, {}),
        (DSS | {"OS_STATUS": IS_DEAD}, {}),
        (DSS | {"vital_status": coded("Died of Disease", "Living", "Died of Other Causes")}, {}),
        (RELAPSE | {"OS_STATUS": IS_DEAD, "OS_DAYS": (TIME + 9 * IS_EVENT) * 30.44}, {"endpoint": "rfs"}),
        (PLAIN | {"cause_of_death": coded("cancer", "", "heart")}, {}),
        (PLAIN | {"status": coded(1, 0, 2)}, {"competing_value": 2}),
        (PLAIN | {"status": coded(2, 0, 1)}, {"competing_value": "1", "event_value": 2}),
        (DSS | {"cause_of_death": coded(1, 3, 2)}, {"competing_value": 2}),
    ],
)
def test_competing_events_are_read(read_with, columns, options):
    data = read_with(columns, **options)
    assert (data.competing.tolist(), data.y["event"].tolist()) == (IS_OTHER.tolist(), IS_EVENT.tolist())
    assert "competing event" in str(data.account)
    assert "with 4 competing events" in data.brief[0]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (DSS | {"OS_STATUS": IS_DEAD}, {"competing_value": "none"}),
        (DSS | {"cause_of_death": coded(1, 3, 2)}, {}),
        (RELAPSE | {"OS_STATUS": IS_DEAD, "OS_MONTHS": TIME + 24}, {"endpoint": "rfs"}),
        (PLAIN | {"status": coded(1, 0, 2)}, {"event_value": 1, "censored_value": "0,2"}),
        ({"DSS_MONTHS": np.where(IS_OTHER, 200, TIME), "DSS_STATUS": IS_EVENT, "OS_STATUS": IS_DEAD}, {}),
    ],
)
def test_deaths_that_are_later_unclear_or_declined_stay_censored(read_with, columns, options):
    data = read_with(columns, **options)
    assert (data.competing.sum(), data.y["event"].sum()) == (0, 4)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (PLAIN | {"status": coded(1, 0, 2)}, {}, "--competing-value"),
        (PLAIN, {"competing_value": 2}, "no patient has the --competing-value 2"),
        (PLAIN, {"competing_value": 1, "event_value": 1}, "the same status"),
        (PLAIN | {"entry": TIME / 3}, {}, "no delayed entry"),
        ({"tstart": TIME - 10, "tstop": TIME, "status": IS_EVENT}, {}, "time-varying"),
        ({"start": TIME - 10, "stop": TIME, "status": IS_EVENT}, {"time": "stop"}, "time-varying"),
    ],
)
def test_outcomes_that_do_not_fit_are_refused(read_with, columns, options, message):
    with pytest.raises(DataError, match=message):
        read_with(columns, **options)


def test_the_start_of_a_treatment_is_no_delayed_entry(read_with):
    assert len(read_with(PLAIN | {"chemo_start": TIME / 3, "age_at_entry": TIME / 2, "start": 0}).X) == 12


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [("cohorts/breast_metabric", {}, 480), ("more/bladder_gse5479", {"competing_value": 2}, 33)],
)
def test_real_cohorts(shared_data, name, options, count):
    data = read_cohort(shared_data / f"{name}.expression.tsv.gz", shared_data / f"{name}.clinical.csv", **options)
    assert training_cohort(data, None, Roles()).outcome.competing.sum() == count


def test_every_way_in_carries_them(read_with, X):
    y = pd.DataFrame({"event": IS_EVENT == 1, "time": TIME, "competing": IS_OTHER}, X.index)
    data = read_with(DSS | {"OS_STATUS": IS_DEAD})
    for given in [(data, None), (X, y), (X, y[::-1]), (X, y.to_records(index=False)), (anndata.AnnData(X, y), None)]:
        (scored,) = cohorts_to_score(*given, Roles(), None).values()
        for cohort in (training_cohort(*given, Roles()), scored):
            assert cohort.outcome.competing.tolist() == IS_OTHER.tolist()
    with pytest.raises(InputError, match="both event and competing"):
        training_cohort(X, y.assign(competing=True), Roles())


def test_they_follow_a_subset_and_an_edited_outcome(read_with):
    data = read_with(DSS | {"OS_STATUS": IS_DEAD})
    assert data.subset(TIME > 40).competing.tolist() == IS_OTHER[4:].tolist()
    cut = data.y.copy()
    cut["time"] = np.minimum(TIME, 75)
    cohort = training_cohort(replace(data, y=cut), None, Roles())
    assert cohort.outcome.competing.tolist() == (IS_OTHER & (TIME < 75)).tolist()
    assert "only 2 of 4 competing events" in cohort.account.warnings[-1]


def test_pooled_cohorts_keep_them_in_one_unit(save, X):
    for name, unit, factor in (("a", "MONTHS", 1), ("b", "DAYS", 33)):
        values = X + np.random.default_rng(factor).normal(size=X.shape)
        outcome = {f"DSS_{unit}": TIME * factor, "DSS_STATUS": IS_EVENT, "OS_STATUS": IS_DEAD}
        save(f"{name}.csv", values.assign(**outcome).rename_axis("sample"))
    data = read_cohorts(save("cohorts.csv", "name,expression\na,a.csv\nb,b.csv\n"))
    assert training_cohort(data, None, Roles(cohort="cohort")).outcome.competing.tolist() == 2 * IS_OTHER.tolist()
    line = "12 patients, 4 events, 5 genes; disease-specific survival in months, with 4 competing events; no transform."
    assert data.brief == [f"a: {line}", f"b: {line}"]
