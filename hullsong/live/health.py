"""The built-in alerts: no audio, no AIS, faulty audio and falling behind."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hullsong.audio.sound import Sound
from hullsong.db import fault_store
from hullsong.index.store import Store
from hullsong.live.audio_faults import AudioFault, fault_in
from hullsong.live.fault_events import Change, store_change
from hullsong.live.trouble import Log, Trouble, problem_in
from hullsong.records.live import AlertMessage
from hullsong.records.watching import WatchSettings

NO_AUDIO, NO_AIS, FAULTY_AUDIO, BEHIND = "no audio", "no AIS", "faulty audio", "falling behind"
# A database that has failed is left alone for this long.
RETRY_S = 5
# A watcher has caught up once its lag has stayed under this share of the limit for a while.
_CAUGHT_UP_SHARE = 0.5
_LONGEST_PROOF_S = 60


@dataclass(frozen=True)
class SiteState:
    """The arrival times start as the watcher's start. With no AIS feed, that of AIS is None.

    So the first times that `Health` is shown end no fault, and only later ones do.
    """

    site_id: int
    site: str
    audio_arrived_s: float
    ais_arrived_s: float | None
    waiting_since_s: float | None


class _Silence:
    """Whether a feed has stopped."""

    def __init__(self, site_id: int, name: str, noun: str, limit_s: float) -> None:
        self._site_id, self._name, self._noun, self._limit_s = site_id, name, noun, limit_s
        self._first_s: float | None = None

    def change(self, is_open: bool, arrived_s: float | None, now_s: float) -> Change | None:
        if arrived_s is None:
            words = f"{self._noun} is no longer followed."
            return Change(self._site_id, self._name, "recovery", now_s, words) if is_open else None
        is_quiet = now_s - arrived_s >= self._limit_s
        if self._first_s is None or is_quiet:
            self._first_s = arrived_s
        if is_quiet and not is_open:
            words = f"no {self._noun} has arrived for {_lasting(now_s - arrived_s)}."
            return Change(self._site_id, self._name, "fault", arrived_s, words)
        if is_open and arrived_s > self._first_s:
            words = f"{self._noun} is arriving again."
            return Change(self._site_id, self._name, "recovery", arrived_s, words)
        return None


class _Lag:
    """Whether indexing keeps up."""

    def __init__(self, site_id: int, limit_s: float) -> None:
        self._site_id, self._limit_s = site_id, limit_s
        self._last_long_s: float | None = None

    def change(self, is_open: bool, waiting_since_s: float | None, now_s: float) -> Change | None:
        indexed_to_s = now_s if waiting_since_s is None else waiting_since_s
        lag_s, short_s = now_s - indexed_to_s, _CAUGHT_UP_SHARE * self._limit_s
        if self._last_long_s is None or lag_s >= short_s:
            self._last_long_s = now_s
        if not is_open and lag_s >= self._limit_s:
            words = f"audio has waited {_lasting(lag_s)} to be indexed, so alerts are late."
            return Change(self._site_id, BEHIND, "fault", now_s, words)
        # After a restart an old queue looks new, so a short lag alone proves nothing.
        if is_open and indexed_to_s - self._last_long_s > min(short_s, _LONGEST_PROOF_S):
            return Change(self._site_id, BEHIND, "recovery", now_s, "indexing has caught up.")
        return None


@dataclass
class _Run:
    """Seconds of one sort of audio, less those of the other sort since it began."""

    seconds: float = 0
    first_clip_id: int | None = None

    def add(self, seconds: float, clip_id: int | None, limit_s: float) -> None:
        if self.seconds == 0:
            self.first_clip_id = clip_id
        self.seconds = min(max(0, self.seconds + seconds), limit_s)


class _Quality:
    """Whether the audio is faulty. Bad and good clips cancel, so a mixture changes nothing."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s, self._bad, self._good = limit_s, _Run(), _Run()
        self._last_clip: tuple[int | None, float] | None = None
        # What the audio last proved to be, and the clip from which it was so.
        self.verdict: tuple[AudioFault | None, int | None] | None = None

    def add(self, clip_id: int | None, duration_s: float, fault: AudioFault | None) -> None:
        """A clip that has grown counts only for what it gained."""
        last_id, last_s = self._last_clip or (None, 0)
        counted_s = last_s if clip_id and clip_id == last_id else 0
        self._last_clip, new_s = (clip_id, duration_s), max(0, duration_s - counted_s)
        self._bad.add(new_s if fault else -new_s, clip_id, self._limit_s)
        self._good.add(-new_s if fault else new_s, clip_id, self._limit_s)
        if (run := self._bad if fault else self._good).seconds >= self._limit_s:
            self.verdict = fault, run.first_clip_id

    def change(self, site_id: int, is_open: bool, now_s: float) -> Change | None:
        if self.verdict is None or bool(self.verdict[0]) == is_open:
            return None
        fault, clip_id = self.verdict
        if fault is None:
            words = "the audio is normal again."
            return Change(site_id, FAULTY_AUDIO, "recovery", now_s, words, clip_id)
        words = f"the audio has been faulty for {_lasting(self._limit_s)}, with {fault}."
        return Change(site_id, FAULTY_AUDIO, "fault", now_s, words, clip_id)


class _Site:
    def __init__(self, site_id: int, settings: WatchSettings, open_names: set[str]) -> None:
        self.open_names = open_names
        self._audio = _Silence(site_id, NO_AUDIO, "audio", 60 * settings.no_audio_minutes)
        self._ais = _Silence(site_id, NO_AIS, "AIS", 60 * settings.no_ais_minutes)
        self._lag = _Lag(site_id, 60 * settings.behind_minutes)

    def changes(self, state: SiteState, quality: _Quality, now_s: float) -> Iterator[Change | None]:
        yield self._audio.change(NO_AUDIO in self.open_names, state.audio_arrived_s, now_s)
        yield self._ais.change(NO_AIS in self.open_names, state.ais_arrived_s, now_s)
        yield self._lag.change(BEHIND in self.open_names, state.waiting_since_s, now_s)
        yield quality.change(state.site_id, FAULTY_AUDIO in self.open_names, now_s)


class Health:
    """`note_clip` and `check` may each have a thread. Neither raises if the database fails."""

    def __init__(self, store: Store, settings: WatchSettings, log: Log = lambda _: None) -> None:
        self._store, self._settings = store, settings
        self._trouble = Trouble("Built-in alerts", log)
        self._sites: dict[int, _Site] = {}
        self._qualities: dict[int, _Quality] = defaultdict(
            lambda: _Quality(60 * settings.faulty_minutes)
        )
        self._lock = threading.Lock()
        self._retry_s = -math.inf

    def note_clip(self, site_id: int, clip_id: int | None, sound: Sound) -> None:
        """Call this for each live clip, in order. One that was not stored has no id."""
        fault = fault_in(sound)
        with self._lock:
            self._qualities[site_id].add(clip_id, sound.duration_s, fault)

    def check(self, states: Sequence[SiteState], now_s: float) -> list[AlertMessage]:
        """Store the faults that have begun or ended, and return their messages.

        The database is read once for each site, and is then used only for such a change.
        """
        if now_s < self._retry_s:
            return []
        try:
            changes = [change for state in states for change in self._changes(state, now_s)]
            messages = self._store_all(changes, now_s) if changes else []
        except Exception as error:
            self._trouble.report(problem_in(error))
            self._retry_s = now_s + RETRY_S
            return []
        self._trouble.clear()
        return messages

    def _changes(self, state: SiteState, now_s: float) -> list[Change]:
        if state.site_id not in self._sites:
            with self._store.database.reading() as session:
                names = {fault.name for fault in fault_store.open_faults(session, state.site_id)}
            self._sites[state.site_id] = _Site(state.site_id, self._settings, names)
        with self._lock:
            quality = self._qualities[state.site_id]
            return list(filter(None, self._sites[state.site_id].changes(state, quality, now_s)))

    def _store_all(self, changes: Sequence[Change], now_s: float) -> list[AlertMessage]:
        with self._store.database.writing() as session:
            messages = [store_change(session, each, self._settings, now_s) for each in changes]
        for change in changes:
            self._sites[change.site_id].open_names ^= {change.name}
        return list(filter(None, messages))


def _lasting(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
