"""Work on many clips at once."""

import os
import sys

import pytest

from hullsong.cores import giving_way, in_parallel


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a thread its own priority")
def test_only_the_threads_of_work_that_gives_way_have_a_lower_priority():
    def niceness_of_workers():
        return set(in_parallel(lambda _: os.nice(0), range(4), lambda _: 0))

    own = os.nice(0)
    with giving_way():
        assert niceness_of_workers() == {min(own + 10, 19)}
    assert niceness_of_workers() == {own} == {os.nice(0)}
