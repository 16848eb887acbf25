import errno
import io
import socket
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from hullsong.ais.log import AisLog
from hullsong.errors import HullsongError
from hullsong.live.ais import check_ais_address, record_ais, sockets
from hullsong.live.ais.daily_log import DailyLog
from hullsong.live.ais.sentences import Sentences
from hullsong.live.trouble import Trouble
from tests.live.ais_servers import TcpFeed, particulars, position
from tests.live.receiver import wait_until

NOON_S = 1_709_294_400
MMSI = 257_000_001


def step(number, **fields):
    return position(MMSI, 48.5, -123.2 + number / 1000, **fields)


def saved(folder):
    return [
        line for path in sorted(folder.glob("*.nmea")) for line in path.read_text().splitlines()
    ]


def positions_in(folder):
    return pd.concat(
        block for path in sorted(folder.iterdir()) for block in AisLog(path).positions()
    )


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    for name in ("FIRST_PAUSE_S", "LONGEST_PAUSE_S", "LOOK_EVERY_S"):
        monkeypatch.setattr(sockets, name, 0.02)


@contextmanager
def recording(url, folder):
    stop, logged = threading.Event(), []
    arguments = url, folder, stop, Trouble("AIS", logged.append)
    (thread := threading.Thread(target=record_ais, args=arguments)).start()
    try:
        yield logged
        assert thread.is_alive()
    finally:
        stop.set()
        thread.join()


def test_a_sentence_keeps_its_own_time_or_gets_that_of_its_arrival(tmp_path):
    began_s = int(time.time())
    announced = ["$PGHP,1,2024,3,1,12,0,20,500,219,,2190047,1,4A*00", step(2)]
    with TcpFeed() as feed, recording(feed.url, tmp_path) as logged:
        feed.send([step(0, time_s=NOON_S), f"2024-03-01 12:00:10 {step(1)}", *announced])
        feed.send([step(3), f"\\s:mast*00\\{step(4)}"])
        wait_until(lambda: len(saved(tmp_path)) == 5)
    times_s = positions_in(tmp_path)["time_s"].tolist()
    assert times_s[:3] == [NOON_S, NOON_S + 10, NOON_S + 20.5]
    assert all(began_s <= each <= time.time() for each in times_s[3:])
    assert saved(tmp_path)[4].startswith("\\s:mast,c:")
    assert logged == []


@pytest.mark.parametrize("timed_part", [0, 1])
def test_a_message_keeps_the_time_of_either_part(tmp_path, timed_part):
    parts = particulars(MMSI, "EIDER")
    parts[timed_part] = particulars(MMSI, "EIDER", time_s=NOON_S)[timed_part]
    data = "".join(f"{part}\n" for part in parts).encode()
    DailyLog(tmp_path).append(Sentences(Trouble("", print)).take(data, None, NOON_S + 99), NOON_S)
    (block,) = AisLog(tmp_path / "2024-03-01.nmea", may_be_empty=True).blocks()
    assert block.particulars[["name", "time_s"]].to_numpy().tolist() == [["EIDER", NOON_S]]


def test_rubbish_and_half_lines_are_skipped_and_logged_once(tmp_path):
    whole = step(0, time_s=NOON_S)
    with TcpFeed() as feed, recording(feed.url, tmp_path) as logged:
        feed.send(bytes(range(256)) * 50 + b"x" * 300_000 + b"\xff" + whole[:30].encode())
        feed.send(f"{whole[30:]}\r\n{step(1)[:-1]}Z\n{step(2)[:25]}".encode())
        wait_until(lambda: saved(tmp_path))
        feed.drop_clients()
        feed.wait_for_client(2)
        feed.send([step(2)[25:], step(3, time_s=NOON_S + 30)])
        wait_until(lambda: len(logged) == 3)
    assert saved(tmp_path) == [whole, step(3, time_s=NOON_S + 30)]
    assert ["garbled" in logged[0], "closed" in logged[1], "again" in logged[2]] == [True] * 3


def test_a_feed_that_is_down_is_logged_once_and_found_again(tmp_path):
    with TcpFeed() as feed:
        feed.stop()
        with recording(feed.url, tmp_path) as logged:
            wait_until(lambda: logged)
            time.sleep(0.1)
            feed.start()
            feed.send([step(0)])
            wait_until(lambda: len(logged) == 2)
    assert "connection refused" in logged[0]
    assert logged[1] == "AIS: working again."


def test_a_silent_feed_is_connected_to_again(tmp_path, monkeypatch):
    monkeypatch.setattr(sockets, "SILENCE_S", 0.05)
    with TcpFeed() as feed, recording(feed.url, tmp_path) as logged:
        feed.wait_for_client(3)
    (line,) = logged
    assert "no new AIS sentence" in line


def test_a_replay_moves_no_vessel_back_even_after_a_restart(tmp_path):
    moored = position(MMSI + 1, 48.5, -123.1, speed_kn=0)
    backlog = [step(0), step(1), moored, step(5, time_s=NOON_S)]
    for run in (1, 2):
        with TcpFeed() as feed, recording(feed.url, tmp_path) as logged:
            feed.send([*backlog, *backlog, last := step(10 + run)])
            wait_until(lambda last=last: last in "".join(saved(tmp_path)))
        assert logged == ["AIS: The feed repeats old sentences, which are skipped."]
    assert positions_in(tmp_path)["mmsi"].value_counts().to_dict() == {MMSI: 5, MMSI + 1: 4}


def test_datagrams_may_hold_a_bare_sentence_or_half_of_one(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        place = probe.getsockname()
    with (
        socket.socket(type=socket.SOCK_DGRAM) as sender,
        recording(f"udp://127.0.0.1:{place[1]}", tmp_path),
    ):
        wait_until(lambda: sender.sendto(step(0).encode(), place) and saved(tmp_path))
        for data in (step(1)[:20], "", f"{step(1)[20:]}\r\n{step(2)}\r\n"):
            sender.sendto(data.encode(), place)
        wait_until(lambda: len(saved(tmp_path)) == 3)
    assert len(positions_in(tmp_path)) == 3


def test_a_full_disk_tears_one_line_and_loses_none(tmp_path, monkeypatch):
    class SmallDisk(io.FileIO):
        def write(self, data):
            if (room := 100 - self.seek(0, io.SEEK_END)) <= 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[:room])

    lines, log = [step(n, time_s=NOON_S + n) for n in range(4)], DailyLog(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda path, *_, **__: SmallDisk(path, "a+"))
        with pytest.raises(OSError, match="No space"):
            log.append(lines[:3], NOON_S)
    log.append(lines[3:], NOON_S)
    assert saved(tmp_path) == [lines[0], lines[1][: 99 - len(lines[0])], *lines[1:]]


def test_a_folder_that_cannot_be_made_is_reported_and_what_came_meanwhile_is_saved(tmp_path):
    (folder := tmp_path / "ais").touch()
    with TcpFeed() as feed, recording(feed.url, folder) as logged:
        feed.send([step(0)])
        wait_until(lambda: logged)
        folder.unlink()
        wait_until(lambda: len(logged) == 2)
    assert "Cannot save AIS" in logged[0]
    assert len(saved(folder)) == 1


@pytest.mark.parametrize(
    "url",
    [
        "tcp://mast",
        "tcp://:1",
        "udp://mast:0",
        "tcp://mast:99999",
        "http://mast:80",
        "tcp://a..b:1",
        "tcp://me:secret@mast:1",
        "tcp://mast:1/?key=secret",
        "tcp://[::1:1",
        "tcp://a b:1",
    ],
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(HullsongError, match="tcp://HOST:PORT") as refusal:
        check_ais_address(url)
    assert "secret" not in str(refusal.value)
