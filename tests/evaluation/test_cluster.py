import os
import signal
import threading
import time

import pandas as pd
import pytest

from survsel import CoxSelector, compare, validate
from survsel.cli.running import cluster

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def local_cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as started:
        yield started


def kill_a_busy_worker(started, killed):
    for _ in range(6000):
        busy = [worker for worker in list(started.scheduler.workers.values()) if worker.processing]
        if busy and started.scheduler.n_tasks > 4:
            os.kill(started.workers[busy[0].name].pid, signal.SIGKILL)
            killed.set()
            return
        time.sleep(0.01)


def test_validation_survives_a_killed_worker_with_the_same_result(make_cohort, local_cluster):
    X, y = make_cohort(80, 500)
    selector, killed = CoxSelector(iterations=10), threading.Event()
    alone = validate(selector, X, y, n_jobs=1, permutations=2)
    threading.Thread(target=kill_a_busy_worker, args=(local_cluster, killed), daemon=True).start()
    with cluster(local_cluster.scheduler_address):
        spread = validate(selector, X, y, permutations=2)
    assert killed.is_set()
    for name, table in alone.tables.items():
        pd.testing.assert_frame_equal(table, spread.tables[name], check_exact=True)


def test_a_study_gives_the_same_runs(make_cohort, local_cluster):
    options = {"datasets": {"made": make_cohort()}, "optimizers": ["aoa"], "runs": 3, "iterations": 5}
    with cluster(local_cluster.scheduler_address):
        spread = compare(**options, n_jobs=-1)
    runs = [study.tables["runs"].drop(columns="seconds") for study in (spread, compare(**options, n_jobs=1))]
    pd.testing.assert_frame_equal(*runs)
