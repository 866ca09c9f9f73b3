import pytest

from data_loaders import DataError, read_cohort


def coded(outcome, censored, event, name="event"):
    return outcome[["time"]].assign(**{name: outcome.event.map({0: censored, 1: event})})


@pytest.mark.parametrize(
    "names",
    [
        ("OS.time", "OS"),
        ("_OS", "_OS_IND"),
        ("futime", "fustat"),
        ("time_to_event", "event"),
        ("Overall Survival (Months)", "Overall Survival Status"),
        ("SurvivalTime", "death"),
        ("follow-up days:ch1", "vital status:ch1"),
        ("rfs_months", "relapse"),
        ("OS", "Censor (alive=0; dead=1)"),
        ("rfs.delay", "rfs.event"),
        ("donor_survival_time", "donor_vital_status"),
        ("overall survival follow-up time", "overall_event (death from any cause)"),
    ],
)
def test_usual_names_are_recognised(names, read, outcome, assert_clean):
    assert_clean(read(clinical=outcome.set_axis(names, axis=1).assign(er_status=1, age_years=range(50, 62))))


@pytest.mark.parametrize(
    "codes", [("0.0", "1.0"), ("F", "T"), ("ALIVE", "Dead"), ("no", "yes"), ("1:LIVING", "0:DECEASED")]
)
def test_plain_codes(codes, read, outcome, assert_clean):
    assert_clean(read(clinical=coded(outcome, *codes)))


@pytest.mark.parametrize(
    ("name", "censored", "event"),
    [("event", 1, 2), ("event", 2, 1), ("status", "A", "B"), ("censorship", 1, 0), ("cens", 0, 1), ("alive", 1, 0)],
)
def test_direction_is_never_guessed(name, censored, event, read, outcome, assert_clean):
    clinical = coded(outcome, censored, event, name)
    for options in ({}, {"event": name}):
        with pytest.raises(DataError, match=rf"(?i)holds {event} \(8\), {censored} \(4\).*--event-value"):
            read(clinical=clinical, **options)
    assert_clean(read(clinical=clinical, event_value=event))


def test_one_patient_does_not_hide_a_coding_of_1_and_2(read, X, outcome):
    with pytest.raises(DataError, match="--event-value"):
        read(X[1:2].T, coded(outcome, 1, 2), require_outcome=False)


def test_a_third_code_is_never_taken_for_censored(read, outcome):
    clinical = coded(outcome, "Alive", "Dead")
    clinical.iloc[0, 1] = "Unknown"
    with pytest.raises(DataError, match=r"unknown \(1\).*--censored-value"):
        read(clinical=clinical, event_value="dead")
    assert read(clinical=clinical, event_value="dead", censored_value="alive").size.startswith("11 patients, 7 events")


def test_no_events_and_a_mistyped_event_value(read, outcome):
    with pytest.raises(DataError, match=r"no events.*0 \(12\)"):
        read(clinical=outcome.assign(event=0))
    with pytest.raises(DataError, match="not the --event-value 2"):
        read(event_value=2)


def test_endpoints_are_never_mixed(read, outcome, assert_clean):
    clinical = outcome.set_axis(["OS_MONTHS", "OS_STATUS"], axis=1).assign(DFS_MONTHS=7.5, DFS_STATUS=1)
    assert_clean(read(clinical=clinical))
    assert set(read(clinical=clinical, time="dfs_months").y.tolist()) == {(True, 7.5)}
    with pytest.raises(DataError, match="different endpoints"):
        read(clinical=clinical, time="OS_MONTHS", event="DFS_STATUS")
    with pytest.raises(DataError, match="different endpoints"):
        read(clinical=clinical[["OS_MONTHS", "DFS_STATUS"]])
    with pytest.raises(DataError, match="another endpoint"):
        read(clinical=clinical).with_clinical(["DFS_STATUS"])


@pytest.mark.parametrize("extra", [{"status": 1}, {"survival_days": 9}, {"OS.time": 9, "OS": 1}])
def test_rival_outcomes_need_a_choice(extra, read, outcome, assert_clean):
    with pytest.raises(DataError, match="several possible outcomes"):
        read(clinical=outcome.assign(**extra))
    assert_clean(read(clinical=outcome.assign(**extra), time="time", event="event"))


def test_missing_is_dropped_and_negative_is_refused(read, outcome):
    clinical = outcome.astype(object)
    clinical.iloc[1, 0], clinical.iloc[2, 1], clinical.iloc[3, 0] = "[Not Available]", "", "-Inf"
    with pytest.raises(DataError, match="negative for P-03"):
        read(clinical=clinical)
    data = read(clinical=clinical, drop_negative_times=True)
    assert data.y["time"].tolist() == [0, *outcome.time[4:]]
    assert "Dropped 2 patients with no time or status: P-01, P-02." in data.account.lines


def test_gdc_uses_both_time_columns(read, outcome, assert_clean):
    dead = outcome.event == 1
    clinical = coded(outcome, "Alive", "Dead", "demographic.vital_status")
    time = clinical.pop("time")
    clinical["demographic.days_to_death"] = time.where(dead, "'--")
    clinical["diagnoses.days_to_last_follow_up"] = time.where(~dead, 3)
    assert_clean(read(clinical=clinical))
    with pytest.raises(DataError, match="only some patients"):
        read(clinical=clinical, time="diagnoses.days_to_last_follow_up")
    with pytest.raises(DataError, match="4 of 4 censored"):
        read(clinical=clinical.iloc[:, :2], time="demographic.days_to_death")
    clinical.iloc[1, 1] = 20
    with pytest.raises(DataError, match="P-01 are alive"):
        read(clinical=clinical)


def test_labelled_table_keeps_age_as_a_feature_and_is_not_logged(save, X):
    table = X.assign(age=range(50, 62), proline=[10] * 11 + [9000], kind=list("ab") * 6)
    data = read_cohort(save("table.csv", table.to_csv(index=False)), label="kind")
    assert (data.X.to_numpy() == table.drop(columns="kind").to_numpy()).all()
    assert (data.y.tolist(), data.is_survival) == (list("ab") * 6, False)
