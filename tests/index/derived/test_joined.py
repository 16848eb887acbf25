"""Columns that grow in place while earlier snapshots still read them."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hullsong.index.derived.joined import ColumnJoiner

# A block stands for its own values, as a revision does.
BLOCK = st.lists(st.integers(0, 2), max_size=3).map(tuple)
FULL = tuple(range(80))


def join(joiner, blocks, asked=None):
    def make(known):
        (asked if asked is not None else []).append(known)
        return [np.array(block, np.int32) for block in blocks[known:]]

    return joiner.joined(blocks, make)


@given(st.lists(st.lists(BLOCK, max_size=3), max_size=12))
def test_every_snapshot_keeps_its_own_values_whatever_comes_after_it(endings):
    joiner, snapshots = ColumnJoiner(np.int32), [(FULL, *ending) for ending in endings]
    columns = [join(joiner, blocks) for blocks in snapshots]
    for blocks, column in zip(snapshots, columns, strict=True):
        assert [tuple(column.values[rows]) for rows in column.slices] == list(blocks)
        assert len(column.values) == sum(map(len, blocks))
        assert not column.values.flags.writeable


def test_appending_makes_only_the_last_blocks_and_copies_nothing():
    joiner, asked = ColumnJoiner(np.int32), []
    first = join(joiner, (FULL, (1,)), asked)
    for blocks in (FULL, (1, 2)), (FULL, (1, 2, 3), (4,)), (FULL, (1, 2)):
        assert np.shares_memory(first.values, join(joiner, blocks, asked).values)
    assert asked == [0, 1, 1, 1]
    assert not np.shares_memory(first.values, join(joiner, (FULL, (7, 2))).values)


def test_a_value_that_is_not_a_number_is_no_change():
    joiner = ColumnJoiner(float)
    first = joiner.joined(["a"], lambda _: [np.full(80, np.nan)])
    later = joiner.joined(["b"], lambda _: [np.full(81, np.nan)])
    assert np.shares_memory(first.values, later.values)
