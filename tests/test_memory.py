import pytest

from survsel import CoxSelector, InputError, validate, workers


def test_too_little_memory_is_refused_before_any_fit(make_cohort, monkeypatch):
    monkeypatch.setattr(workers, "available_memory", lambda: 1000)
    monkeypatch.delattr("survsel.methods.cox_method.CoxMethod.choose")
    with pytest.raises(InputError, match="GB is free"):
        CoxSelector().fit(*make_cohort())
    with pytest.raises(InputError, match="GB is free"):
        validate(CoxSelector(), *make_cohort())


def test_fewer_workers_run_where_memory_is_short(monkeypatch):
    monkeypatch.setattr(workers, "available_memory", lambda: 3 * 100 * 1000 * workers.BYTES_A_CELL)
    assert [workers.workers_that_fit(jobs, 100, 1000) for jobs in (1, 2, 16)] == [1, 2, 3]
