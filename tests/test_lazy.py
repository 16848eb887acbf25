"""The cached property of a request's objects."""

import threading
from concurrent.futures import ThreadPoolExecutor

from hullsong.lazy import lazy


def test_two_objects_make_their_values_at_the_same_time_and_only_once():
    both = threading.Barrier(2, timeout=60)

    class Request:
        @lazy
        def place(self):
            return both.wait()

    requests = Request(), Request()
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda each: each.place, requests))
    assert sorted(places) == [0, 1]
    assert [each.place for each in requests] == places
