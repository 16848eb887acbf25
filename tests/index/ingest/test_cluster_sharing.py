"""What passes between a driver and its workers. None of this needs Ray to be running."""

import os

import pytest

from hullsong import HullsongError
from hullsong.index.files.digests import stamp_of
from hullsong.index.ingest.cluster_files import check_copy, doubtful_copy, read_copy
from hullsong.index.ingest.cluster_models import read_files, sha256_of, write_once

FILES = {"card.json": b"{}", "graphs/audio.onnx": b"\x08\x09"}


def test_a_models_whole_folder_arrives_and_is_fetched_once(tmp_path):
    write_once(tmp_path / "node" / "mine", lambda: FILES)
    write_once(tmp_path / "node" / "mine", lambda: pytest.fail("fetched again"))
    assert read_files(tmp_path / "node" / "mine") == FILES


def test_a_process_that_is_overtaken_uses_the_other_ones_copy(tmp_path):
    def overtaken():
        write_once(tmp_path / "mine", lambda: FILES)
        return FILES

    write_once(tmp_path / "mine", overtaken)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
    assert read_files(tmp_path / "mine") == FILES


def test_a_node_that_cannot_store_the_model_says_so(tmp_path):
    (tmp_path / "node").touch()
    with pytest.raises(HullsongError, match="Cannot write the model"):
        write_once(tmp_path / "node" / "mine", lambda: FILES)


def test_a_model_that_was_trained_again_under_its_name_is_another_model():
    assert sha256_of(FILES) == sha256_of(dict(reversed(FILES.items())))
    assert sha256_of(FILES) != sha256_of(FILES | {"graphs/audio.onnx": b"\x08\x0a"})


@pytest.fixture
def drivers(tmp_path):
    (path := tmp_path / "drivers.wav").write_bytes(b"sound")
    return path


def seen_by_worker(drivers, content):
    if content:
        (drivers.parent / "workers.wav").write_bytes(content)
        os.utime(drivers.parent / "workers.wav", (0, 0))
    return doubtful_copy(drivers.parent / "workers.wav", stamp_of(drivers))


def test_a_shared_file_or_a_true_copy_is_accepted(drivers):
    assert doubtful_copy(drivers, stamp_of(drivers)) is None
    copy = seen_by_worker(drivers, b"sound")
    assert copy.digest.sha256 == read_copy(drivers).digest.sha256
    check_copy(drivers, stamp_of(drivers), copy)


@pytest.mark.parametrize(("content", "fault"), [(None, "cannot read"), (b"other", "another file")])
def test_a_worker_without_the_recording_stops_the_run(drivers, content, fault):
    with pytest.raises(HullsongError, match=fault):
        check_copy(drivers, stamp_of(drivers), seen_by_worker(drivers, content))


@pytest.mark.parametrize("change", [lambda path: path.write_bytes(b"sound, more"), os.remove])
def test_a_file_that_grows_or_goes_is_not_blamed_on_the_worker(drivers, change):
    sent, copy = stamp_of(drivers), seen_by_worker(drivers, b"sound,")
    change(drivers)
    assert check_copy(drivers, sent, copy) is None
