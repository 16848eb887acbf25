from math import inf, nextafter

from hypothesis import given
from hypothesis import strategies as st

from hullsong.ais.particulars import Statement, VesselHistory, merge_statements
from hullsong.taxonomy.vessels import Vessel

HOUR_S, DAY_S = 3600.0, 86_400.0
VALUES = {"name": ["ALBA", "BRAE", "CORA"], "draught_m": [4.0, 9.5]}
# Statements are on whole hours, so their ends and the midpoints between them are all tried.
TIMES_S = [quarter * HOUR_S / 4 for quarter in range(-4, 4 * 73)]


@st.composite
def statement(draw):
    field = draw(st.sampled_from(sorted(VALUES)))
    day_s = draw(st.integers(0, 2)) * DAY_S
    first_s, last_s = sorted(day_s + draw(st.integers(0, 8)) * HOUR_S for _ in range(2))
    value = draw(st.sampled_from(VALUES[field]))
    return Statement(field, value, draw(st.booleans()), first_s, last_s)


statements = st.lists(statement(), max_size=8)


def named(name, first_h, last_h, is_near=True):
    return Statement("name", name, is_near, first_h * HOUR_S, last_h * HOUR_S)


def test_only_equal_statements_of_one_day_are_joined():
    apart = [named("ALBA", 3, 4, is_near=False), named("ALBA", 25, 26), named("BRAE", 2, 3)]
    merged = merge_statements([named("ALBA", 5, 6), *apart], [named("ALBA", 1, 2)])
    assert merged == sorted([named("ALBA", 1, 6), *apart])


@given(statements, statements, statements)
def test_merging_is_commutative_associative_and_idempotent(a, b, c):
    merged = merge_statements(a, b, c)
    assert merged == merge_statements(c[::-1], merge_statements(b, a))
    assert merged == merge_statements(merged, merged, a)


@given(statements)
def test_each_field_takes_a_statement_that_is_nearest_in_time(given):
    history, reversed_history = VesselHistory(1, given), VesselHistory(1, given[::-1])
    for field in VALUES:
        rivals = [s for s in merge_statements(given) if s.field == field]
        rivals = [s for s in rivals if s.is_near] or rivals
        for time_s in TIMES_S:
            gaps_s = {s: max(s.first_s - time_s, time_s - s.last_s, 0) for s in rivals}
            nearest = {s.value for s in rivals if gaps_s[s] == min(gaps_s.values())}
            assert getattr(history.at(time_s), field) in (nearest or {None})
            assert history.at(time_s) == reversed_history.at(time_s)


def test_a_value_in_the_middle_of_a_day_shows_through_the_one_around_it():
    history = VesselHistory(1, [named("ZETA", 1, 2), named("BRAE", 5, 5), named("ZETA", 8, 9)])
    assert [history.at(hour * HOUR_S).name for hour in (2, 5, 8)] == ["ZETA", "BRAE", "ZETA"]


def test_assumed_particulars_fill_only_the_fields_with_no_statement():
    history = VesselHistory(1, [named("NEW", 1, 2, is_near=False)], Vessel(1, "OLD", "tug"))
    assert history.at(-inf) == history.at(inf) == Vessel(1, "NEW", "tug")
    assert VesselHistory(1, []).at(0) == Vessel(1)


def test_a_change_reaches_halfway_to_the_statements_beside_it():
    visits = [named("ALBA", 0, 2), named("ALBA", 60, 61)]
    older = VesselHistory(1, visits)
    between = VesselHistory(1, [*visits, named("BRAE", 30, 32)])
    assert between.changed_span(older) == (16 * HOUR_S, 46 * HOUR_S)
    after = VesselHistory(1, [*visits, named("BRAE", 81, 82)])
    assert after.changed_span(older) == (71 * HOUR_S, inf)
    assert older.changed_span(VesselHistory(1, [])) == (-inf, inf)
    assert VesselHistory(1, [*visits, named("ALBA", 30, 32)]).changed_span(older) is None


@given(statements, statements)
def test_the_changed_span_holds_every_difference_and_no_more(old, new):
    older, newer = VesselHistory(1, old), VesselHistory(1, old + new)
    differing_s = [time_s for time_s in TIMES_S if older.at(time_s) != newer.at(time_s)]
    span_s = newer.changed_span(older)
    assert (span_s is None) == (not differing_s)
    if span_s:
        assert span_s[0] <= differing_s[0] <= differing_s[-1] < span_s[1]
        for end_s in (span_s[0], nextafter(span_s[1], -inf)):
            assert older.at(end_s) != newer.at(end_s)
