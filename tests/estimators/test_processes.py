"""Threads, other processes, interrupts and memory change no answer, and hang nothing."""

import gc
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score

import widemargin as wm
from tests.samples import SVMS, TINY_CACHE, blobs, sample_for, values
from widemargin.base import progress

PATIENCE = 120  # Seconds. It tells a hang from a slow machine, and measures nothing.
GRID = {"C": [0.5, 8, 500], "gamma": [0.01, 0.3]}
MEGABYTE = 2**20


def fit_and_search(n_jobs=None):
    X, y = blobs(3, rows=600)
    search = wm.GridSearchCV(wm.SVC(n_jobs=n_jobs), GRID, scoring="accuracy").fit(X, y)
    return search.cv_results_["mean_test_score"], search.decision_function(X)


def assert_all_equal(found, wanted):
    for one, other in zip(found, wanted, strict=True):
        assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize(("rows", "cache_size"), [(500, None), (500, TINY_CACHE), (4000, 1)])
@pytest.mark.parametrize(("name", "classes"), [*((name, 2) for name in SVMS), ("SVC", 5)])
def test_one_thread_and_two_give_identical_models(name, classes, rows, cache_size):
    X, y = sample_for(name, classes, rows=rows)
    one, two = (getattr(wm, name)(n_jobs=n, cache_size=cache_size).fit(X, y) for n in (1, 2))
    assert_all_equal(*((m.dual_coef_, m.intercept_, values(m, X)) for m in (one, two)))


@pytest.mark.parametrize("cache_size", [None, TINY_CACHE])
def test_one_thread_and_two_give_identical_searches(cache_size):
    X, y = sample_for("SVR", rows=300)
    one, two = (
        wm.GridSearchCV(wm.SVR(cache_size=cache_size), GRID, n_jobs=n).fit(X, y) for n in (1, 2)
    )
    assert_array_equal(one.cv_results_["mean_test_score"], two.cv_results_["mean_test_score"])


def test_search_nested_in_a_process_pool_gives_the_same_scores():
    X, y = blobs(3, rows=200)
    search = wm.GridSearchCV(wm.SVC(), GRID, cv=3)
    assert_array_equal(*(cross_val_score(search, X, y, cv=2, n_jobs=n) for n in (1, 2)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_child_of_a_fork_gives_the_same_answers():
    wanted = fit_and_search()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_all_equal(pool.apply_async(fit_and_search).get(PATIENCE), wanted)


def test_threads_that_fit_at_once_give_the_same_answers():
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(fit_and_search, [None] * 3, timeout=PATIENCE):
            assert_all_equal(found, fit_and_search(1))


def test_threads_that_share_a_model_give_the_same_answers():
    X, y = blobs(3, rows=1000)
    model, parts = wm.SVC().fit(X, y), [X, X[:1], X[::-1], X[:500]] * 3
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(model.decision_function, parts, timeout=PATIENCE))
    assert_all_equal(found, map(model.decision_function, parts))


@pytest.mark.parametrize(("n_jobs", "most"), [(1, 1), (64, joblib.cpu_count())])
def test_search_works_on_no_more_threads_than_asked_for_or_than_there_are_cores(n_jobs, most):
    workers = set()

    class Census(progress.Progress):
        def advance(self, units=1):
            workers.add(threading.get_ident())

    with progress.reporting(Census()):
        fit_and_search(n_jobs)
    assert 1 <= len(workers) <= most


RELOAD = """
import pickle, sys, numpy as np, widemargin
X, model = np.load("rows.npy"), widemargin.load("model.wm")
answers = [model.predict(X), model.decision_function(X), model.predict_proba(X)]
pickle.dump((answers, set(sys.modules)), sys.stdout.buffer)
"""


@pytest.mark.parametrize(("rows", "heavy"), [(3, set()), (1000, {"numba"})])
def test_new_process_gives_identical_answers_and_for_few_rows_loads_little(tmp_path, rows, heavy):
    X, y = blobs(3, rows=1000)
    model = wm.SVC(probability=True, random_state=0).fit(X, y.astype(np.int16) * 7)
    wm.save(model, tmp_path / "model.wm")
    np.save(tmp_path / "rows.npy", new := X[:rows])
    answers, modules = pickle.loads(
        subprocess.check_output([sys.executable, "-c", RELOAD], cwd=tmp_path, timeout=PATIENCE)
    )
    wanted = [model.predict(new), model.decision_function(new), model.predict_proba(new)]
    assert_all_equal(answers, wanted)
    assert modules & {"numba", "sklearn"} <= heavy


# Each job would take many minutes. Joining the threads shows that the work itself has ended.
INTERRUPTED = """
import signal, threading, time, numpy as np, widemargin as wm
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
X, y = rng.normal(size=(200_000, 8)), rng.integers(2, size=200_000)
before = wm.SVC(cache_size=0.001).fit(X[:300], y[:300]).dual_coef_
wm.GridSearchCV(wm.SVC(), dict(C=[1])).fit(X[:300], y[:300])

def announce_once_busy(start):
    while time.process_time() < start + 1:
        time.sleep(0.01)
    print("busy", flush=True)

threading.Thread(target=announce_once_busy, args=[time.process_time()]).start()
try:
    {job}
except KeyboardInterrupt:
    for thread in set(threading.enumerate()) - set([threading.current_thread()]):
        thread.join()
    after = wm.SVC(cache_size=0.001).fit(X[:300], y[:300]).dual_coef_
    print("stopped, and fits again" if np.array_equal(before, after) else "spoiled")
"""


@pytest.mark.parametrize(
    "job",
    [
        "wm.SVC(C=1e4, gamma=0.1, cache_size=100).fit(X, y)",
        "wm.GridSearchCV(wm.SVC(), dict(C=[1e6], gamma=np.linspace(0.05, 0.1, 9999)))"
        ".fit(X[:5000], y[:5000])",
    ],
    ids=["fit", "search"],
)
def test_ctrl_c_ends_the_work_on_every_thread(job):
    arguments = [sys.executable, "-c", INTERRUPTED.format(job=job)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "busy\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=PATIENCE)[0] == "stopped, and fits again\n"
        finally:
            process.kill()


@contextmanager
def tracing_memory():
    """NumPy reports its arrays to tracemalloc, and compiled code allocates nothing."""
    gc.disable()  # Large buffers must not wait for the collector of cycles.
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize(
    ("model", "times"),
    [(wm.SVC(), 200), (wm.SVC(cache_size=TINY_CACHE), 50), (wm.GridSearchCV(wm.SVC(), GRID), 10)],
    ids=["stored", "streamed", "search"],
)
def test_fits_in_a_loop_keep_no_memory(model, times):
    X, y = blobs(rows=400)
    model.fit(X, y)
    with tracing_memory() as now_and_peak:
        for _ in range(times):
            model.fit(X, y)
        assert now_and_peak()[0] < MEGABYTE


@pytest.mark.parametrize("searched", [False, True])
def test_budget_holds_where_the_kernel_matrix_does_not_fit(searched):
    X, y = blobs(rows=5000)  # The matrix would take 95 MB.
    model = wm.SVC(cache_size=20)
    model = wm.GridSearchCV(model, {"C": [1, 4], "gamma": [0.1, 1]}, cv=2) if searched else model
    model.fit(X, y)
    with tracing_memory() as now_and_peak:
        model.fit(X, y)
        assert now_and_peak()[1] < (20 + 5) * MEGABYTE  # The rest is for copies of the rows.
