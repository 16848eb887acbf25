"""The watcher: one loop that serves every site in turn, and the threads around it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np

from hullsong.audio.sound import Sound
from hullsong.cancellation import CancelledError
from hullsong.db import feed_store
from hullsong.db.database import explained
from hullsong.db.sqlite import WATCH_LOCK
from hullsong.errors import HullsongError
from hullsong.index.derived.contacts import Joiner
from hullsong.index.derived.refresh import store_columns
from hullsong.index.ingest.run import use_models
from hullsong.index.ingest.write import RecordingWriter
from hullsong.index.store import Store
from hullsong.live.chores import Chores
from hullsong.live.health import Health
from hullsong.live.last_resort import LastResort
from hullsong.live.sending import Sender
from hullsong.live.set_up import SitePlan, checked_plans, store_site
from hullsong.live.site_watch import Shared, SiteWatch
from hullsong.live.sources import Sources
from hullsong.live.trouble import Log, Trouble, problem_in
from hullsong.numerals import counted
from hullsong.paths import as_path
from hullsong.progress import Progress
from hullsong.records.live import AlertMessage
from hullsong.records.watching import WatchSettings

TICK_S, RETRY_S, _HEALTH_EVERY_S = 0.25, 5.0, 1.0
_LONGEST_WITHOUT_CHORE_S = 60


def watch(
    store: Store,
    settings: WatchSettings,
    stop: threading.Event,
    on_alert: Callable[[AlertMessage], None],
    log: Log,
) -> None:
    plans = checked_plans(store, settings)
    if settings.model:
        store.models.find(settings.model)
    if settings.classifier:
        store.classifiers.find(settings.classifier)
    save_to = as_path(settings.save_to).absolute() if settings.save_to else store.folder
    with _sole_watcher(store), closing(Sources(store, save_to, log)) as sources:
        watcher = _Watcher(store, settings, sources, stop, on_alert, log)
        try:
            watcher.set_up(plans)
            watcher.run()
        except CancelledError:
            pass
        finally:
            sources.close()
            with suppress(HullsongError):
                _sign_off(store)


def _sign_off(store: Store) -> None:
    with store.database.writing() as session:
        feed_store.report_on_feeds(session, [])
    store_columns(store.database)


@contextmanager
def _sole_watcher(store: Store) -> Iterator[None]:
    store.make_folder()
    with explained(store.backend), store.backend.locks() as locks:
        if not locks.take(WATCH_LOCK):
            raise HullsongError(
                "Another watcher is running on this archive: stop it, and give one watcher every "
                "site with --settings."
            )
        store.create()
        yield


class _Watcher:
    def __init__(
        self,
        store: Store,
        settings: WatchSettings,
        sources: Sources,
        stop: threading.Event,
        on_alert: Callable[[AlertMessage], None],
        log: Log,
    ) -> None:
        self._store, self._settings, self._sources = store, settings, sources
        self._stop, self._on_alert, self._log = stop, on_alert, log
        self._sender, self._health = Sender(store, sources.stop, log), Health(store, settings, log)
        self._shared = Shared(store, settings, self._health, self._announce, self._on_progress, log)
        self._reporting = Trouble("The state of the feeds", log)
        self._sites: list[SiteWatch] = []
        self._chores: deque[tuple[SiteWatch, Chores]] = deque()
        # For each step that has failed, when to try it again.
        self._retry_s: dict[Callable[[], bool], float] = {}
        self._stage, self._chore_s = "", time.monotonic()

    def set_up(self, plans: Sequence[SitePlan]) -> None:
        self._sources.start(self._sender.run)
        for warning in use_models(
            self._store, self._settings.model, self._settings.classifier, self._on_progress
        ):
            self._log(warning)
        for plan in plans:
            self._add_site(plan)
        self._load_models()
        self._report()
        self._sources.start(self._keep_health)
        earlier = sum(feed.waiting.earlier_count for site in self._sites for feed in site.audio)
        names = ", ".join(each.site.name for each in self._sites)
        backlog = f" {counted(earlier, 'file')} from before will be indexed without alerts."
        self._sources.start(lambda: self._keep_last_resort(names))
        self._log(f"Watching {names}.{backlog if earlier else ''}")

    def _add_site(self, plan: SitePlan) -> None:
        with self._store.turn(self._on_progress, alone=False):
            site, warnings = store_site(self._store, plan, self._on_progress)
            joiner, sources = Joiner(), self._sources
            audio = [sources.audio(site.id, plan, each) for each in plan.given.paths]
            ais = [sources.ais(site.id, plan, each, joiner) for each in plan.given.ais]
            self._sites.append(watched := SiteWatch(self._shared, site, audio, ais, joiner))
            self._report()  # Until then, another run would drop a site that has no audio.
        self._chores.append((watched, Chores(self._store, watched, plan.given.keep_days)))
        for warning in warnings:
            self._log(warning)

    def _load_models(self) -> None:
        """Now, so that the first alert does not wait for them."""
        writer = RecordingWriter.with_models_of(self._store)
        writer.embedder.register()
        encoder = writer.embedder.model.encoder()
        encoder.encode_audio(Sound(np.zeros(8000, np.float32), 8000))
        if writer.labeller:
            writer.labeller.stored.load()

    def run(self) -> None:
        while not self._stop.is_set():
            is_busy = self._check_alerts()
            for site in self._sites:
                if self._try(site, site.index_new_audio):
                    is_busy = True
                    self._check_alerts()  # No alert waits for the other sites' audio.
            if not (self._do_a_chore(is_busy) or is_busy):
                self._stop.wait(TICK_S)

    def _check_alerts(self) -> bool:
        return sum(self._try(site, site.check_alerts) for site in self._sites) > 0

    def _do_a_chore(self, is_busy: bool) -> bool:
        """Chores wait for a pause, though not for ever."""
        if is_busy and time.monotonic() < self._chore_s + _LONGEST_WITHOUT_CHORE_S:
            return False
        self._chore_s = time.monotonic()
        for _ in self._sites:
            self._chores.rotate()
            site, chores = self._chores[0]
            if self._try(site, chores.do_one):
                return True
        return False

    def _try(self, site: SiteWatch, step: Callable[[], bool]) -> bool:
        """No failure stops the other steps or the other sites."""
        if time.monotonic() < self._retry_s.get(step, 0):
            return False
        try:
            did_work = step()
        except CancelledError:
            raise
        except Exception as error:
            site.trouble.report(str(error) if isinstance(error, HullsongError) else repr(error))
            self._retry_s[step] = time.monotonic() + RETRY_S
            return False
        if self._retry_s.pop(step, None) and not self._retry_s:
            for each in self._sites:
                each.trouble.clear()
        return did_work

    def _on_progress(self, progress: Progress) -> None:
        if self._stop.is_set():
            raise CancelledError
        if progress.stage != self._stage and progress.stage.startswith("Waiting for another"):
            self._log(f"{progress.stage}.")
        self._stage = progress.stage

    def _announce(self, messages: Sequence[AlertMessage]) -> None:
        if messages:
            self._sender.wake()
        for message in messages:
            self._on_alert(message)

    def _keep_health(self) -> None:
        """In a thread of its own, as it must tell when the loop is held up."""
        trouble, reported_s = self._reporting, time.monotonic()
        while not self._sources.stop.wait(_HEALTH_EVERY_S):
            try:
                now_s = time.time()
                self._announce(self._health.check([s.state(now_s) for s in self._sites], now_s))
                if time.monotonic() > reported_s + feed_store.REPORT_EVERY_S:
                    reported_s = time.monotonic()
                    self._report()
                    trouble.clear()
            except Exception as error:
                trouble.report(problem_in(error))

    def _keep_last_resort(self, site_names: str) -> None:
        def problem() -> str | None:
            troubles = (self._reporting, *(site.trouble for site in self._sites))
            return next(filter(None, (each.problem for each in troubles)), None)

        last_resort = LastResort(self._store, self._settings, site_names, problem)
        while not self._sources.stop.wait(_HEALTH_EVERY_S):
            self._announce(last_resort.check())

    def _report(self) -> None:
        with self._store.database.writing() as session:
            feed_store.report_on_feeds(session, [r for site in self._sites for r in site.reports()])
