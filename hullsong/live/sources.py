"""The threads that fetch from outside: they save streams and AIS feeds, and poll folders."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from hullsong.db import feed_store
from hullsong.index.derived.contacts import Joiner
from hullsong.index.files.digests import Stamp
from hullsong.index.files.own_audio import AIS_FOLDER, STREAMS_FOLDER
from hullsong.index.store import Store
from hullsong.live.addresses import scheme_of
from hullsong.live.ais import AisFollower, record_ais
from hullsong.live.audio_feed import AudioFeed
from hullsong.live.folders import Folder
from hullsong.live.set_up import SitePlan, feed_address, folder_name
from hullsong.live.streams import record_stream
from hullsong.live.trouble import Log, Trouble
from hullsong.paths import as_path

POLL_S = 0.5
# A thread may be stuck on a drive that does not answer.
_JOIN_S = 5


@dataclass(frozen=True)
class AisFeed:
    id: int
    follower: AisFollower
    troubles: list[Trouble]


class Sources:
    """Each feed has threads of its own, so one that hangs holds up no other."""

    def __init__(self, store: Store, save_to: Path, log: Log) -> None:
        self._store, self._save_to, self._log = store, save_to, log
        self.stop = threading.Event()
        self._threads: list[threading.Thread] = []
        # Sites may share a receiver, and a port can be listened on only once.
        self._receivers: dict[str, Trouble] = {}

    def audio(self, site_id: int, plan: SitePlan, given: str) -> AudioFeed:
        address, options, path = feed_address(given), plan.reading, as_path(given)
        trouble = Trouble(address, self._log)
        if is_stream := bool(scheme_of(given)):
            path = self._made(STREAMS_FOLDER, f"{site_id}-{folder_name(given)}")
            shift_s = options.shift_s or 0
            options = replace(options, zone="UTC", name_pattern="", skip_s=0, shift_s=shift_s)
        feed = AudioFeed(self._store, site_id, address, Folder(path), options, trouble)
        if is_stream:
            self.start(lambda: record_stream(given, path, self.stop, trouble))
        self._poll(feed.folder, feed.note, Trouble(str(path), self._log) if is_stream else trouble)
        return feed

    def ais(self, site_id: int, plan: SitePlan, given: str, joiner: Joiner) -> AisFeed:
        address, is_socket = feed_address(given), bool(scheme_of(given))
        path = self._made(AIS_FOLDER, folder_name(given)) if is_socket else as_path(given)
        with self._store.database.writing() as session:
            key = site_id, "ais", address
            row = feed_store.find_feed(session, *key) or feed_store.add_feed(session, *key, {})
        of_folder, of_logs = Trouble(address, self._log), Trouble(address, self._log)
        follower = AisFollower(self._store, row.id, site_id, plan.hints, of_logs, joiner)
        folder = Folder(path)
        for found, _ in folder.first_look():
            follower.note(Path(found), None)
        self._poll(folder, lambda found, _, now_s: follower.note(Path(found), now_s), of_folder)
        of_socket = [self._receiver(given, path)] if is_socket else []
        return AisFeed(row.id, follower, [*of_socket, of_folder, of_logs])

    def _receiver(self, url: str, folder: Path) -> Trouble:
        if (address := feed_address(url)) not in self._receivers:
            trouble = self._receivers[address] = Trouble(address, self._log)
            self.start(lambda: record_ais(url, folder, self.stop, trouble))
        return self._receivers[address]

    def _made(self, *names: str) -> Path:
        (folder := self._save_to.joinpath(*names)).mkdir(parents=True, exist_ok=True)
        return folder

    def _poll(
        self, folder: Folder, note: Callable[[str, Stamp, float], None], trouble: Trouble
    ) -> None:
        def follow() -> None:
            while not self.stop.wait(POLL_S):
                try:
                    for path, stamp in folder.changes():
                        note(path, stamp, time.time())
                    trouble.clear()
                except OSError as error:
                    trouble.report(
                        f"it cannot be read ({error.strerror}), and will be tried again."
                    )

        self.start(follow)

    def start(self, work: Callable[[], None]) -> None:
        self._threads.append(thread := threading.Thread(target=work, daemon=True))
        thread.start()

    def close(self) -> None:
        self.stop.set()
        deadline_s = time.monotonic() + _JOIN_S
        for thread in self._threads:
            thread.join(max(0, deadline_s - time.monotonic()))
