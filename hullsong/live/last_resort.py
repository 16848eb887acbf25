"""Tell people that the archive cannot be written. This alone is sent without being stored."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from uuid import uuid4

from hullsong.db import fault_store
from hullsong.db.destination_store import load_destinations
from hullsong.errors import HullsongError
from hullsong.index.store import Store
from hullsong.live.links import live_link
from hullsong.live.sending import Timing
from hullsong.live.sending.destinations import send
from hullsong.records.live import AlertMessage, EventKind
from hullsong.records.watching import WatchSettings

CANNOT_STORE = "cannot store"
# A problem, or its end, must last this long to be told of. Sending is tried again as often.
LASTING_S = 30.0


class LastResort:
    """`problem` says why the watcher cannot store what arrives, if it cannot."""

    def __init__(
        self, store: Store, settings: WatchSettings, sites: str, problem: Callable[[], str | None]
    ) -> None:
        self._store, self._settings, self._sites, self._problem = store, settings, sites, problem
        self._urls = list(settings.health_to)
        self._is_open, self._agreed_s, self._try_s = False, time.monotonic(), 0.0
        self._unsent: list[tuple[str, AlertMessage]] = []

    def check(self) -> list[AlertMessage]:
        """Call this often, from a thread that may wait. Returns any new message."""
        problem, now_s, messages = self._problem(), time.monotonic(), []
        if bool(problem) == self._is_open:
            self._agreed_s = now_s
        elif now_s >= self._agreed_s + LASTING_S:
            self._is_open, self._agreed_s, self._try_s = bool(problem), now_s, 0
            words = f"the watcher cannot store what arrives. {problem}"
            messages = [self._message("fault", words) if problem else self._recovery()]
        if now_s >= self._try_s:
            self._try_s = now_s + LASTING_S
            self._read_destinations()
            self._unsent += [(url, message) for message in messages for url in self._urls]
            self._send()
        return messages

    def _recovery(self) -> AlertMessage:
        return self._message("recovery", "the watcher is storing again.")

    def _message(self, kind: EventKind, words: str) -> AlertMessage:
        return AlertMessage(
            alert=CANNOT_STORE,
            event_id=str(uuid4()),
            site=self._sites,
            start=datetime.now(UTC),
            hit=None,
            link=live_link(self._settings.page_url),
            kind=kind,
            late=False,
            text=f"{self._sites}: {words}",
        )

    def _read_destinations(self) -> None:
        """They are remembered for a time when the database does not answer."""
        if not self._settings.health_to:
            with suppress(HullsongError), self._store.database.reading() as session:
                urls = load_destinations(session)
                self._urls = [urls[id_] for id_ in fault_store.destinations_of_alerts(session)]

    def _send(self) -> None:
        waiting, self._unsent = self._unsent, []
        for url, message in waiting:
            is_behind_another = any(url == other for other, _ in self._unsent)
            content, deadline_s = message.model_dump_json(), Timing().deadline_s
            if is_behind_another or send(url, message.event_id, content, deadline_s):
                self._unsent.append((url, message))
