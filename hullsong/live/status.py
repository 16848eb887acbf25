"""How the watcher and its sites stand. This reads only the database, and never every clip."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from hullsong.ais.reading import DAY_S
from hullsong.ais.tracks import MAX_GAP_S
from hullsong.analysis.pictures import RECENT_S
from hullsong.db import Session, fault_store, feed_store, live_store
from hullsong.db.ais_store import day_of
from hullsong.db.site_store import Site, load_sites
from hullsong.db.tables import EventRow, FeedRow
from hullsong.index.derived.summaries import HOUR_S
from hullsong.index.store import Store
from hullsong.live.addresses import shown_feed
from hullsong.live.nearby import CLOCK_SLACK_S, nearby_vessels
from hullsong.records.live_status import (
    AisState,
    EventCount,
    FeedStatus,
    LiveSite,
    LiveStatus,
    OpenFault,
    RecentClip,
)
from hullsong.records.results import to_time

# A long write may hold up a report or two.
_PRESUMED_DEAD_S = 4 * feed_store.REPORT_EVERY_S


def read_live(store: Store, now_s: float, count_events: bool = False) -> LiveStatus:
    now = datetime.fromtimestamp(round(now_s, 3), UTC)
    if not store.exists:
        return LiveStatus(now=now, event_counts=[] if count_events else None)
    with store.database.reading() as session:
        feeds, sites = feed_store.load_feeds(session), load_sites(session)
        followed = [feed for feed in feeds if _is_followed(feed, now_s)]
        return LiveStatus(
            now=now,
            watching=bool(followed),
            reported=to_time(max((f.reported_s for f in feeds if f.reported_s), default=None)),
            sites=[
                _live_site(session, site, own, now_s)
                for site in sites.values()
                if (own := [feed for feed in followed or feeds if feed.site_id == site.id])
            ],
            deliveries_waiting=live_store.count_waiting_deliveries(session),
            event_counts=_event_counts(session, sites) if count_events else None,
        )


def _is_followed(feed: FeedRow, now_s: float) -> bool:
    return feed.reported_s is not None and now_s - feed.reported_s < _PRESUMED_DEAD_S


def _live_site(session: Session, site: Site, rows: Sequence[FeedRow], now_s: float) -> LiveSite:
    feeds = [_feed_status(row, now_s) for row in rows]
    clips, end_s = _recent_clips(session, site.id, now_s)
    arrivals_s = [row.last_arrival_s for row in rows if row.kind == "audio" and row.last_arrival_s]
    until_s = now_s + CLOCK_SLACK_S
    heard_s = live_store.last_heard_s(session, site.id, day_of(until_s), until_s)
    ais, position = _ais_state(rows, heard_s, now_s), site.deployment_at(now_s).position
    return LiveSite(
        site=site.name,
        feeds=feeds,
        lag_s=None if end_s is None else round(now_s - end_s, 3),
        waiting_s=max((f.waiting_s for f in feeds if f.waiting_s is not None), default=None),
        audio_age_s=_age_s(max(arrivals_s, default=None), now_s),
        faults=list(map(_open_fault, fault_store.open_faults(session, site.id))),
        clips=clips,
        ais=ais,
        ais_age_s=None if ais == "none" else _age_s(heard_s, now_s),
        radius_km=site.clear_km,
        vessels=(
            nearby_vessels(session, site, position, now_s) if ais == "heard" and position else None
        ),
    )


def _feed_status(row: FeedRow, now_s: float) -> FeedStatus:
    """What a watcher said before it was killed no longer holds."""
    is_followed = _is_followed(row, now_s)
    return FeedStatus(
        kind="ais" if row.kind == "ais" else "audio",
        address=shown_feed(row.address),
        last_arrival=to_time(row.last_arrival_s),
        waiting_s=_age_s(row.waiting_since_s, now_s) if is_followed else None,
        problem=row.problem if is_followed else None,
    )


def _recent_clips(
    session: Session, site_id: int, now_s: float
) -> tuple[list[RecentClip], float | None]:
    """Also returns the end of the newest. No zone explains a time more than a day ahead."""
    if newest := live_store.newest_clip(session, site_id, HOUR_S, now_s + DAY_S):
        end_s = newest.start_s + newest.duration_s
        rows = live_store.clips_between(session, site_id, end_s - RECENT_S, end_s)
    else:
        rows = live_store.last_added_clips(session, site_id)
    clips = [
        RecentClip(clip_id=row.id, start=to_time(row.start_s), **row._asdict()) for row in rows
    ]
    ends_s = (row.start_s + row.duration_s for row in rows if row.start_s is not None)
    return clips, max(ends_s, default=None)


def _ais_state(feeds: Sequence[FeedRow], heard_s: float | None, now_s: float) -> AisState:
    if heard_s is not None and now_s - heard_s <= MAX_GAP_S:
        return "heard"
    return "silent" if any(feed.kind == "ais" for feed in feeds) else "none"


def _open_fault(row: EventRow) -> OpenFault:
    start, text = (
        datetime.fromtimestamp(round(row.start_s, 3), UTC),
        json.loads(row.message)["text"],
    )
    return OpenFault(alert=row.name, event_id=row.event_id, start=start, text=text)


def _event_counts(session: Session, sites: dict[int, Site]) -> list[EventCount]:
    return [
        EventCount(alert=name, site=sites[site_id].name, kind=kind, events=count)
        for name, site_id, kind, count in live_store.count_events(session)
    ]


def _age_s(then_s: float | None, now_s: float) -> float | None:
    return None if then_s is None else round(max(0, now_s - then_s), 3)
