"""A reader follows a block that is written to many times before it is stored."""

from hullsong import Archive
from hullsong.db import column_store
from hullsong.index.derived import column_blocks, columns, refresh
from hullsong.index.derived.column_blocks import Block, BlockCache
from tests.making import HERE, noise, voyage, write, write_ais


def test_only_changed_clips_are_read_and_the_block_equals_a_new_one(
    archive: Archive, audio, tmp_path, monkeypatch
):
    monkeypatch.setattr(refresh, "store_columns", lambda *_, **__: None)
    cache, read, load_facts = BlockCache(), [], column_blocks.load_facts

    def noted(*arguments, **options):
        clips = load_facts(*arguments, **options)
        read[:] = [clip.row.id for clip in clips]
        return clips

    def ids_read():
        with archive._store.database.reading() as session:
            ((number, revision, is_stored),) = column_store.load_blocks(session)
            assert not is_stored
            assert cache._build(session, Block(number, revision)) == columns.build_block(session, 0)
        return read

    def add(minute):
        path = write(audio / f"rec_20240301_12{minute:02}00.wav", noise(4, minute))
        archive.index(path, model="tiny", clip_s=2, at=HERE)
        return path

    monkeypatch.setattr(column_blocks, "load_facts", noted)
    first = add(0)
    assert ids_read() == [1, 2]
    add(1), add(2)
    assert ids_read() == [3, 4, 5, 6]
    archive.review(5, "rain"), archive.review(4, "tug")
    assert ids_read()[-3:] == [4, 5, 6]
    assert 2 not in read
    archive.index(ais=write_ais(tmp_path / "ais.csv", voyage(257000001, 0)))
    assert ids_read() == [1, 2, 3, 4, 5, 6]
    archive.remove(first)
    assert ids_read() == [3, 4, 5, 6]
    add(3)
    for _ in range(40):  # These outnumber the revisions that are kept.
        archive.undo_review(archive.review(8, "rain").review_id)
    assert ids_read() == [3, 4, 5, 6, 7, 8]
