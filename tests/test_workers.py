import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from survsel.workers import cached, one_thread, run_tasks


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_threads_run_side_by_side_on_the_callers_own_objects():
    values, both_running = np.zeros(3), threading.Barrier(2, timeout=30)

    def task(shared, number):
        both_running.wait()
        return shared is values, number

    assert run_tasks(task, range(4), (values,), n_jobs=2, threads=True) == [(True, number) for number in range(4)]


def test_blas_stays_at_one_thread_until_the_last_holder_leaves():
    with one_thread():  # loads every BLAS that it limits
        pass
    with threadpool_limits(2):
        first, second = one_thread(), one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}
        assert run_tasks(lambda _: blas_threads(), range(4), n_jobs=2, threads=True) == [{1}] * 4
        with pytest.raises(ZeroDivisionError):
            run_tasks(lambda number: 1 / number, [0], n_jobs=2, threads=True)
        assert blas_threads() == {2}


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_ends_a_run_in_threads():
    program = (
        "import signal, time; from survsel.workers import run_tasks\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "run_tasks(lambda _: (print(flush=True), time.sleep(600)), range(9), n_jobs=2, threads=True)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_cluster_runs_every_task_and_is_sent_the_cohort_once(workers):
    distributed = pytest.importorskip("distributed")
    pickled = []

    class Cohort:
        def __reduce__(self):
            pickled.append(True)
            return str, ("cohort",)

    def task(cohort, number):
        time.sleep(0.02)
        return cohort, number, os.getpid()

    options = {"n_workers": workers, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(**options), joblib.parallel_config(backend="dask"):
        cohorts, numbers, processes = zip(*run_tasks(task, range(30), (Cohort(),), -1, threads=True), strict=True)
    assert (set(cohorts), numbers) == ({"cohort"}, tuple(range(30)))
    assert os.getpid() not in processes
    assert len(pickled) <= 2  # dask pickles again with cloudpickle where plain pickle will not do


def test_two_threads_work_out_a_cached_value_side_by_side():
    both_inside = threading.Barrier(2, timeout=20)

    class Fold:
        @cached
        def matrix(self):
            return both_inside.wait()

    folds = [Fold(), Fold()]
    assert sorted(run_tasks(lambda fold: fold.matrix, folds, n_jobs=2, threads=True)) == [0, 1]
    assert sorted(fold.matrix for fold in folds) == [0, 1]
