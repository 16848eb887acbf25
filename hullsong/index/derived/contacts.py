"""Join clips to the stored AIS: which vessels were in range, and what they then said they were."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.ais.particulars import VesselHistory
from hullsong.ais.traffic import Contact, Traffic
from hullsong.db import Session, clip_store
from hullsong.db.ais_store import REACH_S, day_of, load_traffic
from hullsong.db.site_store import Deployment, Site
from hullsong.db.vessel_store import load_histories

_Contacts = Sequence[dict[str, Any]] | None


@dataclass
class _Loaded:
    key: tuple[object, ...]
    traffic: Traffic
    histories: dict[int, VesselHistory] = field(default_factory=dict)

    def with_particulars(self, near: list[Contact] | None, at_s: float) -> _Contacts:
        if near is None or any(self._is_mistakable(each.mmsi, at_s) for each in near):
            return None
        return [vars(each) | vars(self.histories[each.mmsi].at(at_s)) for each in near]

    def _is_mistakable(self, mmsi: int, at_s: float) -> bool:
        """Two vessels that share an MMSI have one history, which cannot say which is which."""
        is_disputed = day_of(at_s) in self.histories[mmsi].disputed_days
        return is_disputed and self.traffic.is_shared(mmsi, at_s)


class Joiner:
    """Keeps the last days' traffic, which neighbouring recordings share. It lives for one run."""

    def __init__(self) -> None:
        self._loaded: _Loaded | None = None

    @contextmanager
    def forgetting_on_failure(self) -> Iterator[None]:
        """A write that is rolled back leaves its AIS revision to the next, whose AIS may differ."""
        try:
            yield
        except BaseException:
            self._loaded = None
            raise

    def join(self, session: Session, site: Site, from_s: float, to_s: float) -> None:
        """Store the contacts of the site's clips that start in the span."""
        during = clip_store.starting_in(site.id, from_s, to_s) & clip_store.IS_JOINED_TO_AIS
        clips = clip_store.load_levels(session, during)
        start_s = np.array([clip.start_s for clip in clips], float)
        end_s = start_s + [clip.duration_s for clip in clips]
        contacts: dict[int, _Contacts] = {}
        for deployment, rows in site.split_by_deployment(start_s):
            found = self._contacts(session, site, deployment, start_s[rows], end_s[rows])
            contacts.update(zip([clips[row].id for row in rows], found, strict=True))
        clip_store.store_contacts(session, contacts)

    def _contacts(
        self, session: Session, site: Site, deployment: Deployment, start_s: Floats, end_s: Floats
    ) -> list[_Contacts]:
        if (waters := site.waters(deployment)) is None or deployment.ais_kept_km is None:
            return [None for _ in start_s]
        days = day_of(start_s.min() - REACH_S), day_of(end_s.max() + REACH_S)
        key = site.id, site.ais_revision, waters, days
        if self._loaded is None or self._loaded.key != key:
            self._loaded = _Loaded(key, load_traffic(session, site.id, waters, *days))
        found, histories = self._loaded.traffic.join(start_s, end_s), self._loaded.histories
        if new := {each.mmsi for near in found for each in near or ()} - histories.keys():
            histories |= load_histories(session, site.id, new)
        middles_s = ((start_s + end_s) / 2).tolist()
        return list(map(self._loaded.with_particulars, found, middles_s))
