"""Whatever is written, what is stored equals what would be worked out afresh."""

import random
from datetime import timedelta

import pytest

from hullsong import Archive, Conditions
from hullsong.db import clip_store, column_store, outdated_store
from hullsong.index.derived import refresh
from tests.making import HERE, NOON, noise, voyage, write, write_ais

NEARBY = (HERE[0] + 0.005, HERE[1])


def name_at(minute):
    return f"rec_{NOON + timedelta(minutes=minute):%Y%m%d_%H%M%S}.wav"


@pytest.fixture
def small_blocks(monkeypatch):
    """With blocks of eight clips, a few files cross many of them."""
    monkeypatch.setattr(clip_store, "COLUMN_BLOCK_IDS", 8)
    monkeypatch.setattr("hullsong.db.column_store.COLUMN_BLOCK_IDS", 8)
    monkeypatch.setattr(outdated_store, "COLUMN_BLOCK_IDS", 8)


@pytest.mark.parametrize("seed", range(3))
def test_derived_data_stays_true_through_any_writes(archive, audio, tmp_path, small_blocks, seed):
    chance, lengths_s = random.Random(seed), {}
    minutes = [0, 2, 4, 57, 59, 718, 720]  # Across an hour, and across midnight.

    def clip_ids():
        return [hit.clip_id for hit in archive.search(sort="loudest", top=999, clips=True).hits]

    def answers(asked):
        texts = ("loudest", "tankers", "rain", "passages with no source level", "quietest at 63 Hz")
        return [asked.status(), *map(asked.search, texts)]

    def add_or_grow():
        minute = chance.choice(minutes)
        lengths_s[minute] = min(120, lengths_s.get(minute, 0) + chance.choice([25, 60, 120]))
        samples = noise(120, minute, 1000)[: 1000 * lengths_s[minute]]
        archive.index(write(audio / name_at(minute), samples, rate_hz=1000), site="A", clip_s=20)

    def import_ais():
        span = chance.choice([(-40, 40), (-40, -2), (3, 40)])
        kind, minute = chance.choice([70, 80]), chance.choice(minutes)
        rows = voyage(257000001 + minute % 3, minute, kind=kind, minutes=span)
        archive.index(ais=write_ais(tmp_path / "ais.csv", rows), site="A")

    def review():
        said = chance.choice(["tug", "tanker", "no ship", "rain"])
        archive.review(chance.choice(clip_ids()), said, present=said != "rain")

    def undo():
        for each in archive.reviews()[:1]:
            archive.undo_review(each.review_id)

    def remove():
        if len(lengths_s) > 1:
            del lengths_s[minute := chance.choice(sorted(lengths_s))]
            archive.remove(audio / name_at(minute))

    def deploy():
        start = NOON + timedelta(minutes=chance.choice(minutes), seconds=30)
        archive.index(site="A", deployed=start, sensitivity=chance.choice([-160, -170]))

    def move_the_site():
        archive.index(site="A", at=chance.choice([HERE, NEARBY]), near_km=chance.choice([3, 4]))

    def shift_the_clock():
        archive.index(site="A", clock_shift_s=chance.choice([0, 45, 86_400]))

    archive.index(site="A", at=HERE, model="tiny")
    add_or_grow()
    steps = [add_or_grow] * 5 + [import_ais, review] * 4
    steps += [undo, remove, deploy, move_the_site, shift_the_clock] * 2
    most_passages = 0
    for step in chance.sample(steps, len(steps)):
        step()
        assert archive.check().problems == [], step.__name__
        assert archive.status().clips == len(clip_ids())
        with Archive(archive.folder) as fresh:
            assert answers(archive) == answers(fresh), step.__name__
        most_passages = max(most_passages, len(archive.passages()))
    assert most_passages


def test_after_a_write_only_its_blocks_are_read_and_earlier_snapshots_keep_theirs(
    archive, audio, small_blocks, monkeypatch
):
    archive.index(write(audio / name_at(0), noise(60)), model="tiny", clip_s=2)
    store, read, load_column = archive._store, set(), column_store.load_column

    def reviewed(table):
        return table.ids[table.where_verdict(lambda verdict: verdict.present)].tolist()

    def noted(session, name, numbers):
        read.update(numbers)
        return load_column(session, name, numbers)

    with store.database.reading() as session:
        earlier = store.clip_tables.current(session)
        (run,) = archive.search(sort="earliest").hits
        archive.review(20, "rain")
        monkeypatch.setattr(column_store, "load_column", noted)
        runs = [hit.clip_ids for hit in archive.search(sort="earliest").hits]
        assert runs == [run.clip_ids[:19], [20], run.clip_ids[20:]]
        assert read == {20 // 8}
        assert reviewed(earlier) == []
    with store.database.reading() as session:
        assert reviewed(store.clip_tables.current(session)) == [20]


def test_a_search_during_a_run_sees_each_recording_that_has_committed(archive, audio):
    for minute in range(4):
        write(audio / name_at(minute), noise(2, minute))
    seen = set()

    def look(_):
        if clips := other.status().clips:
            assert len(other.search(where=Conditions(after=NOON), clips=True).hits) == clips
            seen.add(clips)

    with Archive(archive.folder) as other:
        archive.index(audio, model="tiny", on_progress=look)
    assert 4 in seen
    assert len(seen) > 1


def test_a_new_method_rebuilds_on_opening_and_keeps_the_passages_ids(
    archive, audio, tmp_path, monkeypatch
):
    write(audio / name_at(0), noise(60))
    log = write_ais(tmp_path / "ais.csv", voyage(257000001, 0), voyage(257000002, 1))
    archive.index(audio, ais=log, at=HERE, model="tiny")
    before = archive.passages()
    monkeypatch.setattr("hullsong.index.derived.passages.level_unit", lambda _: "bels")
    with Archive(archive.folder) as reopened:
        assert reopened.passages() == before
    monkeypatch.setattr(refresh, "METHOD", "later")
    with Archive(archive.folder) as reopened:
        assert reopened.passages() == [p.model_copy(update={"level_unit": "bels"}) for p in before]
