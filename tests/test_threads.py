"""Sums over blocks: the same on any number of threads, and tidy when they fail."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info, threadpool_limits

import mmviz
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


def test_a_large_step_is_the_formula_to_the_same_bits_on_any_threads():
    y = np.random.default_rng(0).normal(size=(30_000, 30))
    centres, steps = y[:50] + 0.1, []
    for limit in (1, 3):
        with threadpool_limits(limit, "blas"):
            power = mmviz.PowerClustering(y, 50, -3).surrogate(centres)
            steps.append(
                (power.optimize(), mmviz.KMeans(y, 50).surrogate(centres).labels)
            )
    x = cdist(y, centres, "sqeuclidean")
    w = (x / np.mean(x**-3, axis=1, keepdims=True) ** (-1 / 3)) ** -4
    assert_allclose(steps[0][0], w.T @ y / w.sum(axis=0)[:, None], atol=1e-11)
    assert_array_equal(steps[0][0], steps[1][0])
    assert_array_equal([labels for _, labels in steps], [x.argmin(axis=1)] * 2)
