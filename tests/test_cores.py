"""Parallel work keeps each library to one thread, and gives the others back afterwards."""

import numpy  # noqa: F401 (It loads a BLAS.)
from threadpoolctl import threadpool_info, threadpool_limits

from hullsong.cores import in_parallel


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_has_one_thread_during_each_run_and_its_own_number_after():
    for threads in (2, 1):
        with threadpool_limits(threads, "blas"):
            before = blas_threads()
            assert list(in_parallel(blas_threads, range(2), lambda _: 1)) == [{1}, {1}]
            assert blas_threads() == before
