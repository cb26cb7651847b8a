"""A fit takes the cores that it is allowed, and leaves the process as it found it."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_info, threadpool_limits

from smedoids_nb import Smedoids
from smedoids_nb.support.threads import in_threads, serial_blas, thread_count

X = np.random.default_rng(0).normal(size=(300, 4))


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def python(code, **environment):
    command, env = [sys.executable, "-c", code], os.environ | environment
    return subprocess.check_output(command, env=env, text=True).strip()


def test_the_first_of_two_overlapping_fits_may_end_first():
    before, entered, may_leave, during = blas_threads(), threading.Event(), threading.Event(), []

    def second():
        with serial_blas():
            entered.set()
            may_leave.wait()
            during.extend(blas_threads())

    thread = threading.Thread(target=second)
    with serial_blas():
        thread.start()
        entered.wait()
    may_leave.set()
    thread.join()
    assert 1 in during and blas_threads() == before


def test_another_thread_can_set_limits_after_a_fit():
    Smedoids(3).fit(X)
    seen = []

    def limit():
        with threadpool_limits(1):
            seen.extend(blas_threads())

    thread = threading.Thread(target=limit)
    thread.start()
    thread.join()
    assert set(seen) == {1}


def test_the_users_own_limit_is_kept():
    before = blas_threads()
    with threadpool_limits(3, "blas"):
        limited = blas_threads()
        Smedoids(3).fit(X)
        assert blas_threads() == limited
    assert blas_threads() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_child_forked_during_a_fit_has_its_threads():
    before = blas_threads()
    with serial_blas(), multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(blas_threads).get(60) == before


def test_omp_num_threads_holds():
    code = """
import threading
import time, numpy
from smedoids_nb import Smedoids

Smedoids(30).fit(numpy.random.rand(20_000, 40))
print(sum(thread.name.startswith("smedoids") for thread in threading.enumerate()))
"""
    assert python(code, OMP_NUM_THREADS="1") == "0"


@pytest.mark.parametrize("setting", ["", "many", "0"])
def test_a_meaningless_omp_num_threads_is_no_limit(monkeypatch, setting):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    unlimited = thread_count()
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert thread_count() == unlimited


def test_joblib_workers_share_the_cores():
    counts = Parallel(2)(delayed(thread_count)() for _ in range(2))
    assert max(counts) <= max(1, cpu_count() // 2)


def test_threadpool_limits_holds_unless_n_jobs_is_given():
    with threadpool_limits(1):
        assert (thread_count(), thread_count(3)) == (1, 3)


def test_a_fit_in_a_thread_that_outlives_the_main_one():
    code = """
import threading
import time, numpy
from smedoids_nb import Smedoids

def fit():
    threading.main_thread().join()
    print(len(Smedoids(30, n_jobs=2).fit(numpy.random.rand(20_000, 40)).indices_))

threading.Thread(target=fit).start()
"""
    assert python(code) == "30"


def test_our_own_limit_on_blas_takes_no_cores_away():
    cores = thread_count()
    with serial_blas(), threadpool_limits(1, "openmp"):  # as a BLAS built on OpenMP does
        assert thread_count() == cores


def test_ctrl_c_stops_calls_that_other_threads_have_nested():
    started, done = threading.Event(), []

    def step(i):
        started.set()
        time.sleep(0.01)
        done.append(i)

    def item(_):
        if threading.current_thread() is not threading.main_thread():
            return in_threads(step, range(500))
        started.wait(5)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_threads(item, range(2), 2)
    assert 0 < len(done) < 250
