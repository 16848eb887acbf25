import os
import shutil

import pytest

from hullsong.index.files.digests import Stamp
from hullsong.live import folders
from hullsong.live.folders import Folder
from hullsong.live.waiting import QUIET_S, WaitingFiles


def put(path, content=b"x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content)
    return str(path)


def changed(folder, polls=1):
    return sorted(path for _ in range(polls) for path, _ in folder.changes())


def test_new_files_subfolders_and_growth_are_each_told_once(audio):
    old = put(audio / "2024/03/01/a.wav")
    folder = Folder(audio)
    assert [path for path, _ in folder.first_look()] == [old]
    assert changed(folder, 3) == []
    new = put(audio / "2024/03/02/deep/b.wav")
    put(audio / ".hidden/c.wav"), put(audio / "._b.wav")
    assert changed(folder) == [new]
    put(audio / "2024/03/01/a.wav")
    assert changed(folder, 3) == [old]


def test_a_poll_looks_at_few_of_many_old_files_yet_finds_a_change_in_any(audio, monkeypatch):
    paths = [put(audio / f"{number // 10}/{number}.wav") for number in range(200)]
    (folder := Folder(audio)).first_look()
    looks, stamp_of = [], folders.stamp_of
    monkeypatch.setattr(folders, "stamp_of", lambda path: looks.append(path) or stamp_of(path))
    assert changed(folder) == []
    assert len(looks) < 20
    put(audio / "3/31.wav")
    added = put(audio / "5/new.wav")
    assert changed(folder, 60) == [paths[31], added]


def test_a_drive_that_keeps_a_folders_time_is_listed_again(audio, monkeypatch):
    monkeypatch.setattr(folders, "_RELIST_S", 0)
    monkeypatch.setattr(folders, "_LISTING_SHARE", float("inf"))
    (folder := Folder(audio)).first_look()
    changed(folder, 2)
    status, added = audio.stat(), put(audio / "a.wav")
    os.utime(audio, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert changed(folder) == [added]


def test_a_drive_that_goes_and_comes_back_is_followed_again(audio, tmp_path):
    put(audio / "day/a.wav")
    (folder := Folder(audio)).first_look()
    audio.rename(tmp_path / "away")
    with pytest.raises(FileNotFoundError):
        folder.changes()
    added = put(tmp_path / "away/day/b.wav").replace("away", "audio")
    (tmp_path / "away").rename(audio)
    assert changed(folder, 2) == [added]
    shutil.rmtree(audio / "day")
    assert changed(folder, 2) == []
    added = put(audio / "day/c.wav")
    assert changed(folder, 2) == [added]


def test_links_are_followed_once_and_never_upwards(audio, tmp_path):
    elsewhere = put(tmp_path / "elsewhere/a.wav")
    for name, target in {"one": "elsewhere", "two": "elsewhere", "up": "."}.items():
        (audio / name).symlink_to(tmp_path / target)
    assert [path for path, _ in Folder(audio).first_look()] == [elsewhere]


def test_a_recorder_that_writes_seldom_is_given_longer_to_finish(tmp_path):
    waiting, first, second = WaitingFiles(), tmp_path / "1.wav", tmp_path / "2.wav"
    waiting.note(first, Stamp(10, 1), 1000)
    assert waiting.take(1000 + QUIET_S / 2) == []
    (taken,) = waiting.take(1000 + QUIET_S)
    assert not taken.is_growing
    waiting.done(taken)
    waiting.note(first, Stamp(20, 2), 1060)
    waiting.note(second, Stamp(10, 3), 1060)
    assert [file.is_growing for file in waiting.take(1170)] == [True, True]
    assert [file.is_growing for file in waiting.take(1180)] == [False, False]


def test_a_touched_or_slowly_copied_file_does_not_delay_whole_ones_for_long(tmp_path):
    waiting, paths = WaitingFiles(), [tmp_path / f"{number}.wav" for number in range(4)]

    def finish(path, stamp, now_s, wait_s=QUIET_S):
        waiting.note(path, stamp, now_s)
        (taken,) = waiting.take(now_s + wait_s)
        assert not taken.is_growing
        waiting.done(taken)

    finish(paths[0], Stamp(10, 1), 1000)
    finish(paths[0], Stamp(10, 2), 1040)
    finish(paths[1], Stamp(10, 3), 1050)
    finish(paths[1], Stamp(20, 4), 1090, wait_s=80)
    finish(paths[2], Stamp(10, 5), 1200, wait_s=80)
    finish(paths[3], Stamp(10, 6), 1300)


def test_a_growing_file_does_not_overtake_the_one_before_it(tmp_path):
    waiting, first, second = WaitingFiles(), tmp_path / "1.wav", tmp_path / "2.wav"
    waiting.note(first, Stamp(10, 1), 1000)
    waiting.note(second, Stamp(5, 2), 1000)
    waiting.note(second, Stamp(10, 3), 1000.5)
    assert waiting.take(1001) == []
    assert [file.path for file in waiting.take(1000 + QUIET_S)] == [first, second]
