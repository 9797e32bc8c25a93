"""Share blocks of rows among the processor's cores.

numpy uses several cores only in matrix products. On a block that fits the cache, that gains
little and scatters the block. So each thread takes whole blocks, and their products with them.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

# So many partial sums are formed on any machine, so that all add in one order.
LANES = 16
SHARE = 3  # fewer blocks do not repay the starting of a thread

_turn = threading.Lock()  # the limit on products is global, so sums take turns


def block_sum(work: Callable[[slice], Any], blocks: Sequence[slice]) -> Any:
    """Add up ``work(block)`` over the blocks, on as many threads as a matrix product may use.

    `work` may also write to its own rows of an array. It must not call this function.
    """
    if len(blocks) < 2:
        return sum(map(work, blocks))
    lanes, sums, over = iter(range(LANES)), [0] * LANES, threading.Event()

    @np.errstate()  # on leaving, this restores the size of the buffer
    def take_lanes() -> None:
        np.setbufsize(512)  # or numpy copies rows of a block to make its loops longer
        for i in lanes:
            sums[i] = sum(work(b) for b in blocks[i::LANES] if not over.is_set())

    with _turn, ThreadPoolExecutor(LANES) as pool:
        allowed = (library["num_threads"] for library in _blas().info())
        cores = min(allowed, default=os.cpu_count() or 1)
        threads = min(cores, LANES, len(blocks) // SHARE)
        with _blas().limit(limits=1):
            try:
                # A copy of the context carries the caller's np.errstate.
                contexts = (copy_context() for _ in range(threads - 1))
                helpers = [pool.submit(each.run, take_lanes) for each in contexts]
                take_lanes()
                for helper in helpers:
                    helper.result()
            finally:
                over.set()  # after Ctrl-C or an error, the helpers stop too
    return sum(sums)


def for_each(work: Callable[[slice], object], blocks: Sequence[slice]) -> None:
    """Share out work that only writes to its own rows of some arrays."""
    block_sum(lambda block: work(block) or 0, blocks)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
