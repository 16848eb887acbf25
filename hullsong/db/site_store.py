"""Sites and their deployments, to and from the database."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from hullsong.acoustics.propagation import Seabed, Waveguide
from hullsong.ais.geodesy import Floats, Position
from hullsong.ais.traffic import CLEAR_KM, NEAR_KM, Waters
from hullsong.audio.sensitivity import Curve
from hullsong.db import Clause
from hullsong.db.expressions import among, delete_counting
from hullsong.db.outdated_store import at_site, mark_columns, mark_passages, mark_span
from hullsong.db.snapshot import once_a_snapshot
from hullsong.db.tables import (
    FOREVER_S,
    ClipRow,
    DeploymentRow,
    FeedRow,
    RecordingRow,
    SiteRow,
    TrackRow,
)
from hullsong.names import name_key

DEFAULT_SITE = "default"
_HAS_RECORDINGS = exists().where(RecordingRow.site_id == SiteRow.id)
_IS_WATCHED = exists().where(FeedRow.site_id == SiteRow.id, FeedRow.reported_s.is_not(None))
_IS_EMPTY = ~_HAS_RECORDINGS & ~_IS_WATCHED & ~exists().where(TrackRow.site_id == SiteRow.id)
# Built once, as most transactions run them.
_SITES = select(SiteRow).order_by(SiteRow.name)
_DEPLOYMENTS = select(DeploymentRow).order_by(DeploymentRow.start_s)


class Instrument(NamedTuple):
    """What a deployment says of the clips that start in it."""

    position: Position | None
    depth_m: float | None
    sensitivity: Curve | None
    water_depth_m: float | None = None
    seabed: Seabed | None = None


@dataclass(frozen=True)
class Deployment:
    """One instrument at a site, from `start_s` until just before `end_s`."""

    start_s: float = -FOREVER_S
    end_s: float = FOREVER_S
    position: Position | None = None
    depth_m: float | None = None
    sensitivity: Curve | None = None
    # The stored tracks are complete out to here. None until a log is read.
    ais_kept_km: float | None = None
    water_depth_m: float | None = None
    seabed: Seabed | None = None

    @property
    def instrument(self) -> Instrument:
        return Instrument(
            self.position, self.depth_m, self.sensitivity, self.water_depth_m, self.seabed
        )

    @property
    def is_blank(self) -> bool:
        return all(each is None for each in self.instrument)

    @property
    def waveguide(self) -> Waveguide | None:
        """None until both depths are known. An unknown seabed is taken to be sand."""
        if not (self.depth_m and self.water_depth_m):
            return None
        return Waveguide(self.depth_m, self.water_depth_m, self.seabed or "sand")


@dataclass(frozen=True)
class Site:
    """Its deployments are in order, and cover all of time. `id` is 0 until it is stored."""

    name: str
    id: int = 0
    near_km: float = NEAR_KM
    clear_km: float = CLEAR_KM
    ignore_moored: bool = False
    ais_revision: int = 0
    deployments: tuple[Deployment, ...] = (Deployment(),)

    @property
    def latest(self) -> Deployment:
        return self.deployments[-1]

    @property
    def positions(self) -> list[Position]:
        return list(dict.fromkeys(each.position for each in self.deployments if each.position))

    @property
    def has_ais(self) -> bool:
        return any(each.ais_kept_km is not None for each in self.deployments)

    def deployment_at(self, time_s: float | None) -> Deployment:
        """A clip with no time belongs to the first deployment of which anything is known."""
        if len(self.deployments) == 1:
            return self.deployments[0]
        if time_s is None:
            return next((each for each in self.deployments if not each.is_blank), self.latest)
        return self.deployments[bisect(self.deployments, time_s, key=lambda d: d.start_s) - 1]

    def split_by_deployment(self, time_s: Floats) -> Iterator[tuple[Deployment, NDArray[np.intp]]]:
        """Each deployment that holds any of the times, with their places."""
        for each in self.deployments:
            is_held = (each.start_s <= time_s) & (time_s < each.end_s)
            if is_held.any():
                yield each, np.flatnonzero(is_held)

    def waters(self, deployment: Deployment) -> Waters | None:
        if deployment.position is None:
            return None
        return Waters(deployment.position, self.near_km, self.clear_km, self.ignore_moored)


@once_a_snapshot
def load_sites(session: Session) -> dict[int, Site]:
    """By id, in order of name."""
    rows = defaultdict(list)
    for row in session.connection().execute(_DEPLOYMENTS):
        rows[row.site_id].append(row)
    deployments = {
        site_id: tuple(
            Deployment(
                row.start_s,
                following.start_s if following else FOREVER_S,
                None if row.lat is None else Position(row.lat, row.lon),
                row.depth_m,
                row.sensitivity,
                row.ais_kept_km,
                row.water_depth_m,
                row.seabed,
            )
            for row, following in zip(own, [*own[1:], None], strict=True)
        )
        for site_id, own in rows.items()
    }
    sites = session.connection().execute(_SITES)
    return {
        row.id: Site(**row._asdict(), deployments=deployments.get(row.id, (Deployment(),)))
        for row in sites
    }


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_AnySite = TypeVar("_AnySite", bound=_Named)


def site_named(sites: Iterable[_AnySite], name: str) -> _AnySite | None:
    """An exact match comes first, as a data set may have made two that differ only in case."""
    same = [site for site in sites if name_key(site.name) == name_key(name)]
    return min(same, key=lambda site: site.name != name, default=None)


def ensure_site(session: Session, name: str) -> Site:
    return site_named(load_sites(session).values(), name) or store_site(session, Site(name.strip()))


def store_site(session: Session, site: Site) -> Site:
    """Marks the spans in which its rules or its instruments have changed."""
    earlier = load_sites(session).get(site.id)
    row = session.get_one(SiteRow, site.id) if earlier else SiteRow(ais_revision=0)
    row.name, row.near_km, row.clear_km = site.name, site.near_km, site.clear_km
    row.ignore_moored = site.ignore_moored
    session.add(row)
    session.flush()
    session.execute(delete(DeploymentRow).filter_by(site_id=row.id))
    session.add_all(
        DeploymentRow(
            site_id=row.id,
            start_s=each.start_s,
            lat=each.position and each.position.lat,
            lon=each.position and each.position.lon,
            depth_m=each.depth_m,
            sensitivity=each.sensitivity,
            ais_kept_km=each.ais_kept_km,
            water_depth_m=each.water_depth_m,
            seabed=each.seabed,
        )
        for each in site.deployments
    )
    revise_ais(session, row.id)
    if earlier:
        _mark_changes(session, earlier, site)
    session.flush()
    return load_sites(session)[row.id]


def move_deployment_start(session: Session, site_id: int, from_s: float, to_s: float) -> bool:
    """If a deployment starts at `from_s`, start it at `to_s`, unless that passes another one.

    Returns whether one was moved.
    """
    site = load_sites(session)[site_id]
    for place, (before, moved) in enumerate(pairwise(site.deployments)):
        if moved.start_s == from_s and before.start_s < to_s < moved.end_s:
            pair = replace(before, end_s=to_s), replace(moved, start_s=to_s)
            deployments = (*site.deployments[:place], *pair, *site.deployments[place + 2 :])
            store_site(session, replace(site, deployments=deployments))
            return True
    return False


def revise_ais(session: Session, site_id: int) -> None:
    revised = update(SiteRow).values(ais_revision=SiteRow.ais_revision + 1)
    session.execute(revised.filter_by(id=site_id))


def _mark_changes(session: Session, earlier: Site, site: Site) -> None:
    edges_s = sorted({each.start_s for each in (*earlier.deployments, *site.deployments)})
    for from_s, to_s in zip(edges_s, [*edges_s[1:], FOREVER_S], strict=True):
        old, new = earlier.deployment_at(from_s), site.deployment_at(from_s)
        has_moved = earlier.waters(old) != site.waters(new)
        if has_moved or old.instrument != new.instrument:
            mark_span(session, site.id, from_s, to_s, needs_join=has_moved)
        elif old.start_s != new.start_s:  # An hour's levels are kept apart by deployment.
            mark_span(session, site.id, from_s, from_s)
    if earlier.deployment_at(None) != site.deployment_at(None):
        mark_columns(session, at_site(site.id) & ClipRow.start_s.is_(None))


def drop_empty_sites(session: Session, keep_id: int | None) -> None:
    _drop_empty(session, SiteRow.id != keep_id)


def drop_if_empty(session: Session, site_ids: list[int]) -> None:
    _drop_empty(session, among(SiteRow.id, site_ids))


def _drop_empty(session: Session, sites: Clause) -> None:
    if delete_counting(session, delete(SiteRow).where(sites, _IS_EMPTY)):
        mark_passages(session)  # Any that were left have gone with their site.
