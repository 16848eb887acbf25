"""Values that threads share."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hullsong.index.derived.memo import Memo


def test_threads_that_ask_together_share_one_value():
    memo, together, made = Memo(), threading.Barrier(8), []

    def make():
        made.append(object())
        memo.get("another", lambda: threading.Event().wait(0.05))
        return made[-1]

    def ask(_):
        together.wait()
        return memo.get("key", make)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(8))) == made * 8


def test_only_the_latest_version_is_kept():
    memo, values = Memo(), iter(range(9))
    assert [memo.get("key", values.__next__, version) for version in "aaba"] == [0, 0, 1, 2]


def test_a_failure_is_not_kept():
    memo = Memo()
    with pytest.raises(ZeroDivisionError):
        memo.get("key", lambda: 1 / 0)
    assert memo.get("key", lambda: 1) == 1
