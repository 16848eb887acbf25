"""Work on many clips at once."""

import os
import sys
import threading

import numpy  # noqa: F401 (It loads a BLAS.)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hullsong.cores import giving_way, in_parallel, in_this_thread


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_has_one_thread_during_each_run_and_its_own_number_after():
    for threads in (2, 1):
        with threadpool_limits(threads, "blas"):
            before = blas_threads()
            assert list(in_parallel(blas_threads, range(2), lambda _: 1)) == [{1}, {1}]
            assert blas_threads() == before


def test_work_in_this_thread_is_in_order_and_has_one_blas_thread():
    def work(item):
        return item, threading.get_ident(), blas_threads()

    with threadpool_limits(2, "blas"):
        before, own = blas_threads(), threading.get_ident()
        assert list(in_this_thread(work, "ab")) == [("a", own, {1}), ("b", own, {1})]
        assert blas_threads() == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a thread its own priority")
def test_only_the_threads_of_work_that_gives_way_have_a_lower_priority():
    def niceness_of_workers():
        return set(in_parallel(lambda _: os.nice(0), range(4), lambda _: 0))

    own = os.nice(0)
    with giving_way():
        assert niceness_of_workers() == {min(own + 10, 19)}
    assert niceness_of_workers() == {own} == {os.nice(0)}
