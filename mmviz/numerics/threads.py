"""Share blocks of rows among the processor's cores.

numpy uses several cores only in matrix products, and these gain little on a block that fits
the cache. So each thread takes whole blocks, and computes their products on one core.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

# The number of partial sums is the same on every machine, and so is the order of addition.
PARTS = 16
SHARE = 3  # a thread with fewer blocks than this costs more time than it saves

# Some BLAS libraries have one thread limit for the whole process, so only the holder of
# this lock may change it. Nobody waits for the lock: in a forked child it may never be free.
_threads_in_use = threading.Lock()


def block_sum(work: Callable[[slice], Any], blocks: Sequence[slice]) -> Any:
    """Add up ``work(block)`` over the blocks, on as many threads as a matrix product may use.

    `work` may also write to its own rows of an array. No thread is started if another sum
    is under way, or if the limit on matrix products cannot be read, as with Apple's Accelerate.
    """
    if len(blocks) < 2:
        return sum(map(work, blocks))
    parts, sums, over = iter(range(PARTS)), [0] * PARTS, threading.Event()

    @np.errstate()  # on leaving, this restores the size of the buffer
    def add_parts() -> None:
        np.setbufsize(512)  # with a larger buffer, numpy copies the rows of a block
        try:
            for i in parts:
                sums[i] = sum(work(b) for b in blocks[i::PARTS] if not over.is_set())
        except BaseException:
            over.set()  # after Ctrl-C or an error, the other threads stop too
            raise

    if _threads_in_use.acquire(blocking=False):
        try:
            _run_together(add_parts, min(PARTS, len(blocks) // SHARE))
        finally:
            _threads_in_use.release()
    else:
        add_parts()
    return sum(sums)


def for_each(work: Callable[[slice], object], blocks: Sequence[slice]) -> None:
    """Share out work that only writes to its own rows of some arrays."""
    block_sum(lambda block: work(block) or 0, blocks)


def _run_together(task: Callable[[], None], most: int) -> None:
    """Run the task on this thread and on others, with at most `most` threads in all."""
    allowed = min((library["num_threads"] for library in _blas().info()), default=1)
    if allowed == 1:
        task()
        return
    # MKL and OpenMP keep a limit for each thread, so each new thread sets its own.
    one_core = partial(_blas().limit, limits=1)
    with one_core(), ThreadPoolExecutor(PARTS, initializer=one_core) as pool:
        # A copy of the context carries the caller's np.errstate.
        contexts = (copy_context() for _ in range(min(allowed, most) - 1))
        others = [pool.submit(context.run, task) for context in contexts]
        task()
        for other in others:
            other.result()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
