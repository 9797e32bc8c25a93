"""Sums over blocks: the same on any number of threads, and tidy when they fail."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from mmviz.fit.clustering.fast_lloyd import FastKMeans
from mmviz.fit.clustering.fast_power import FastPowerClustering
from mmviz.numerics import threads
from mmviz.numerics.threads import block_sum

BLOCKS = [slice(i, i + 1) for i in range(200)]


def allowed():
    return {
        pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
    }


@pytest.fixture(params=[1, 3])
def cores(request):
    with threadpool_limits(request.param, "blas"):
        yield request.param
        assert allowed() == {request.param}


@pytest.mark.parametrize("count", [0, 1, 2, 17, 200])
def test_every_block_counts_once(cores, count):
    assert block_sum(lambda b: 2**b.start, BLOCKS[:count]) == 2**count - 1


def test_the_threads_are_those_that_products_may_use(cores):
    together, seen = threading.Barrier(cores, timeout=30), set()

    def work(block):
        if threading.get_ident() not in seen:
            seen.add(threading.get_ident())
            together.wait()
        return 1

    assert block_sum(work, BLOCKS) == 200
    assert len(seen) == cores


def test_each_thread_keeps_the_callers_error_settings(cores):
    before = np.getbufsize()
    with np.errstate(divide="raise"):
        assert block_sum(lambda _: np.geterr()["divide"] == "raise", BLOCKS) == 200
    assert np.getbufsize() == before


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_failure_reaches_the_caller_and_leaves_no_thread(cores, error):
    def work(block):
        if block.start == 3:
            raise error
        return 1

    before = threading.active_count()
    with pytest.raises(error):
        block_sum(work, BLOCKS)
    assert threading.active_count() == before
    assert block_sum(lambda _: 1, BLOCKS) == 200


def test_ctrl_c_stops_the_other_threads(cores):
    done = []

    def work(block):
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        time.sleep(0.05)
        done.append(block)
        return 1

    with pytest.raises(KeyboardInterrupt):
        block_sum(work, BLOCKS)
    assert len(done) < 100


def test_sums_begun_from_several_threads_restore_the_limit(cores):
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: block_sum(lambda _: n, BLOCKS), range(20))
    assert list(sums) == [200 * n for n in range(20)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_sum_can_sum(cores):
    begun, forked = threading.Event(), threading.Event()

    def wait(_):
        begun.set()
        return forked.wait(30)

    with ThreadPoolExecutor(1) as pool:
        total = pool.submit(block_sum, wait, BLOCKS)
        begun.wait(30)
        if (child := os.fork()) == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(20)  # this ends a child that hangs
                os._exit(block_sum(lambda _: 1, BLOCKS))
            finally:
                os._exit(1)
        forked.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == total.result() == 200


class LimitPerThread(threading.local):
    """A stand-in for MKL, whose limit binds only the thread that sets it."""

    allowed = 3

    def info(self):
        return [{"num_threads": self.allowed}]

    def limit(self, limits):
        restore = ExitStack()
        restore.callback(setattr, self, "allowed", self.allowed)
        self.allowed = limits
        return restore


def test_each_thread_limits_its_own_products(monkeypatch):
    library, together, seen = LimitPerThread(), threading.Barrier(3, timeout=30), {}
    monkeypatch.setattr(threads, "_blas", lambda: library)

    def work(_):
        if threading.get_ident() not in seen:
            seen[threading.get_ident()] = library.allowed
            together.wait()

    threads.for_each(work, BLOCKS)
    assert (list(seen.values()), library.allowed) == ([1, 1, 1], 3)


def test_no_thread_starts_if_the_limit_cannot_be_read(monkeypatch):
    nothing = ThreadpoolController().select(internal_api="accelerate")
    monkeypatch.setattr(threads, "_blas", lambda: nothing)
    before = threading.active_count()
    assert block_sum(lambda _: threading.active_count() == before, BLOCKS) == 200


def test_a_large_step_is_the_formula_to_the_same_bits_on_any_threads():
    y = np.random.default_rng(0).normal(size=(30_000, 30))
    centres, steps = y[:50] + 0.1, []
    for limit in (1, 3):
        with threadpool_limits(limit, "blas"):
            power = FastPowerClustering(y, 50, -3).surrogate(centres)
            steps.append(
                (power.optimize(), FastKMeans(y, 50).surrogate(centres).labels)
            )
    x = cdist(y, centres, "sqeuclidean")
    w = (x / np.mean(x**-3, axis=1, keepdims=True) ** (-1 / 3)) ** -4
    assert_allclose(steps[0][0], w.T @ y / w.sum(axis=0)[:, None], atol=1e-11)
    assert_array_equal(steps[0][0], steps[1][0])
    assert_array_equal([labels for _, labels in steps], [x.argmin(axis=1)] * 2)
