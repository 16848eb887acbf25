"""One watched site: index what arrives, store its AIS, and check its clips against the alerts."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hullsong.audio.clips import read_file
from hullsong.bcnn.quality import flags_of
from hullsong.db.arrival_store import Stage
from hullsong.db.clip_store import Values
from hullsong.db.file_store import DUPLICATE_OF
from hullsong.db.site_store import Site
from hullsong.errors import NotFoundError, UnusableFileError
from hullsong.index.clips.describe import read_sound
from hullsong.index.derived.contacts import Joiner
from hullsong.index.store import Store
from hullsong.live.alerts import check_arrivals
from hullsong.live.audio_feed import AudioFeed
from hullsong.live.health import Health, SiteState
from hullsong.live.indexing import Indexed, index_files
from hullsong.live.sources import AisFeed
from hullsong.live.trouble import Log, Trouble
from hullsong.live.waiting import WaitingFile
from hullsong.progress import OnProgress
from hullsong.records.live import AlertMessage
from hullsong.records.watching import WatchSettings

# AIS that no clip waits for is stored this often, or less if that would take more of the time.
AIS_EVERY_S, _AIS_SHARE, _AIS_LATEST_S = 2.0, 0.05, 10.0
_AIS_TURN_S = 1.0
# A file that has waited for this long is held up by the watcher, and not by its recorder.
_HELD_UP_S = 30


@dataclass(frozen=True)
class Shared:
    """What every site of a watcher uses."""

    store: Store
    settings: WatchSettings
    health: Health
    announce: Callable[[Sequence[AlertMessage]], None]
    on_progress: OnProgress
    log: Log


class SiteWatch:
    """Each step returns whether it had anything to do, and may be repeated after an error."""

    def __init__(
        self, shared: Shared, site: Site, audio: list[AudioFeed], ais: list[AisFeed], joiner: Joiner
    ) -> None:
        self._shared, self._store, self._joiner = shared, shared.store, joiner
        self.site, self.audio, self._ais = site, audio, ais
        self.trouble = Trouble(site.name, shared.log)
        # How far its audio reaches by the recorder's clock, and the clips that fire no alert.
        self.until_s, self.unscored_ids = 0.0, list[int]()
        self.ais_wait_s = shared.settings.ais_wait_s if ais else 0
        self._started_s = time.time()
        self._arrived_s: dict[int, float] = {}
        # An earlier watcher may have left clips unchecked, so each kind of check starts as due.
        self._has_new_clips = True
        self._awaiting_ais_s = [self._started_s]
        self._ais_due_s, self._has_read_old_ais = 0.0, False

    def index_new_audio(self) -> bool:
        return sum(self._index(feed, feed.waiting.take(time.time())) for feed in self.audio) > 0

    def index_earlier_audio(self) -> bool:
        return any(self._index(feed, feed.waiting.take_earlier(time.time())) for feed in self.audio)

    def _index(self, feed: AudioFeed, due: Sequence[WaitingFile]) -> bool:
        files, growing = feed.worth_indexing(due)
        if not files:
            return False
        indexed, on_progress = Indexed(), self._shared.on_progress
        try:
            index_files(
                self._store,
                self.site.id,
                feed.options,
                files,
                growing,
                self._joiner,
                indexed,
                on_progress,
            )
        finally:
            self._take_note(feed, indexed)
        feed.finish(files, growing, indexed)
        copies = {each.path for each in indexed.skipped if each.reason.startswith(DUPLICATE_OF)}
        for file in files:
            if str(file.path) in copies and not (file.is_late or file.is_earlier):
                self._note_any_silence(feed, file)
        return True

    def _take_note(self, feed: AudioFeed, indexed: Indexed) -> None:
        self.until_s = max(self.until_s, indexed.until_s)
        self.unscored_ids += indexed.other_ids
        if indexed.arrived_s:
            self._has_new_clips = True
            self._awaiting_ais_s += set(indexed.arrived_s.values())
            self._arrived_s[feed.id] = max(indexed.arrived_s.values())
        for clip_id in sorted(indexed.arrived_s):
            with (
                self._store.database.reading() as session,
                suppress(NotFoundError, UnusableFileError),
            ):
                self._shared.health.note_clip(self.site.id, clip_id, read_sound(session, clip_id))

    def _note_any_silence(self, feed: AudioFeed, copy: WaitingFile) -> None:
        """A dead recorder's files can all be the same, and are then left out as copies."""
        with suppress(UnusableFileError):
            for sound in read_file(copy.path, feed.options.channel):
                if "silent" not in flags_of(sound):
                    return
                self._arrived_s[feed.id] = copy.changed_s
                self._shared.health.note_clip(self.site.id, None, sound)

    def check_alerts(self) -> bool:
        if had_new_clips := self._has_new_clips:
            self.check(Stage.AUDIO, time.time())
            self._has_new_clips = False
        arrived_by_s = time.time() - self.ais_wait_s
        is_clip_due = any(each_s <= arrived_by_s for each_s in self._awaiting_ais_s)
        if not (is_clip_due or (self._has_new_ais and time.monotonic() >= self._ais_due_s)):
            return had_new_clips
        if self._has_new_ais:
            with self._store.turn(self._shared.on_progress, alone=False):
                self._store_ais()
        self._has_read_old_ais |= not self._has_new_ais
        if self._has_read_old_ais:
            self.check(Stage.VESSELS, arrived_by_s)
            self._awaiting_ais_s = [s for s in self._awaiting_ais_s if s > arrived_by_s]
        return True

    def check(self, stage: Stage, arrived_by_s: float) -> None:
        page_url = self._shared.settings.page_url
        self._shared.announce(
            check_arrivals(self._store, self.site.id, stage, arrived_by_s, page_url)
        )

    @property
    def _has_new_ais(self) -> bool:
        return any(feed.follower.has_news for feed in self._ais)

    def _store_ais(self) -> None:
        began_s, began_cpu_s = time.monotonic(), time.thread_time()
        while self._has_new_ais and time.monotonic() < began_s + _AIS_TURN_S:
            for feed in self._ais:
                if feed.follower.has_news:
                    feed.follower.store_new()
        share = _AIS_SHARE / sum(bool(site.ais) for site in self._shared.settings.sites)
        pause_s = max(AIS_EVERY_S, min((time.thread_time() - began_cpu_s) / share, _AIS_LATEST_S))
        is_unfinished = time.monotonic() >= began_s + _AIS_TURN_S and self._has_new_ais
        self._ais_due_s = 0 if is_unfinished else time.monotonic() + pause_s

    def state(self, now_s: float) -> SiteState:
        """Audio has arrived once it is indexed, so that files which cannot be read do not count."""
        since_s = min(filter(None, (f.waiting.waiting_since_s for f in self.audio)), default=None)
        arrivals_s: list[float | None] = [self._started_s, *self._arrived_s.values()]
        if since_s and since_s < now_s - _HELD_UP_S:
            arrivals_s += [feed.waiting.last_change_s for feed in self.audio]
        heard_s = [feed.follower.last_heard_s or self._started_s for feed in self._ais]
        return SiteState(
            self.site.id,
            self.site.name,
            audio_arrived_s=max(filter(None, arrivals_s)),
            ais_arrived_s=max(heard_s, default=None),
            waiting_since_s=since_s,
        )

    def reports(self) -> list[Values]:
        """For each feed, the values of its row in the table of feeds."""
        of_audio = [
            {
                "id": feed.id,
                "last_arrival_s": self._arrived_s.get(feed.id),
                "waiting_since_s": feed.waiting.waiting_since_s,
                "problem": feed.trouble.problem or self.trouble.problem,
            }
            for feed in self.audio
        ]
        of_ais = [
            {
                "id": feed.id,
                "last_arrival_s": feed.follower.last_heard_s,
                "problem": next(filter(None, (each.problem for each in feed.troubles)), None),
            }
            for feed in self._ais
        ]
        rows = ({key: v for key, v in row.items() if v is not None} for row in (*of_audio, *of_ais))
        return [row | {"reported_s": time.time()} for row in rows]
