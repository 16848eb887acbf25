"""Which site and which span of time a report is about."""

import math
from dataclasses import dataclass
from datetime import datetime

from hullsong.analysis.noise.wording import moment
from hullsong.db.site_store import Deployment, Site, load_sites, site_named
from hullsong.db.summary_store import load_efforts
from hullsong.db.tables import FOREVER_S
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.noise.soundscape import HOUR_S
from hullsong.index.status import site_totals
from hullsong.records.conditions import Conditions
from hullsong.records.report import ReportPeriod
from hullsong.records.results import to_time


@dataclass(frozen=True)
class Period:
    """An end that was not `asked` for is that of the site's recordings."""

    site: Site
    asked: Conditions
    from_s: int
    to_s: int
    # The part of it that the site's recordings span, to within an hour.
    recorded_s: tuple[int, int]
    # By the start of each hour that has clips, the usable audio in the whole of that hour.
    clip_efforts_s: dict[float, float]

    @property
    def reach_s(self) -> tuple[float, float]:
        """An open end also takes in a ship that came closest while the recorder was off."""
        return (
            self.from_s if self.asked.after else -FOREVER_S,
            self.to_s if self.asked.before else FOREVER_S,
        )

    @property
    def deployments(self) -> list[Deployment]:
        first_s, end_s = self.recorded_s
        return [d for d in self.site.deployments if d.start_s < end_s and d.end_s > first_s]

    @property
    def record(self) -> ReportPeriod:
        return ReportPeriod.model_validate({"start": self.from_s, "end": self.to_s})


def checked_span(after: datetime | None, before: datetime | None, whose: str) -> Conditions:
    span = Conditions.checked(after=after, before=before)
    if span.after and span.before and span.after >= span.before:
        raise HullsongError(
            f"The {whose} starts at {moment(span.after)} and ends at {moment(span.before)}: give "
            "a start that is earlier than its end."
        )
    return span


def choose_site(table: ClipTable, name: str | None) -> tuple[Site, list[str]]:
    """Without a name, the one with most audio that has a time. Also returns any warning."""
    totals = site_totals(table)
    sites = [site for site in load_sites(table.session).values() if site.id in totals]
    if name is not None:
        if site := site_named(sites, name):
            return site, []
        raise NotFoundError(f"There is no site {name!r} with recordings: see the archive's status.")
    site = max(sites, key=lambda each: totals[each.id].timed_s)
    warning = (
        f"The archive has {len(sites):,} sites. This report is of {site.name}, which has the most "
        "audio: name a site to report on another."
    )
    return site, [warning] if len(sites) > 1 else []


def period_of(table: ClipTable, site: Site, asked: Conditions) -> Period:
    totals = site_totals(table)[site.id]
    if totals.first_s is None or totals.last_s is None:
        raise HullsongError(
            f"No recording at {site.name} has a time, which a report needs: if their names hold "
            "one, index them again with --name-pattern."
        )
    first_s, end_s = math.floor(totals.first_s + 0.5), math.floor(totals.last_s + 0.5)
    from_s = math.ceil(asked.after.timestamp()) if asked.after else first_s
    to_s = math.ceil(asked.before.timestamp()) if asked.before else end_s
    efforts_s = dict(load_efforts(table.session, site.id, HOUR_S, from_s // HOUR_S * HOUR_S, to_s))
    recorded_s = (
        int(max(from_s, first_s, min(efforts_s, default=to_s))),
        int(min(to_s, end_s, max(efforts_s, default=from_s) + HOUR_S)),
    )
    if recorded_s[0] >= recorded_s[1]:
        raise no_audio(table, site, asked)
    return Period(site, asked, from_s, to_s, recorded_s, efforts_s)


def no_audio(table: ClipTable, site: Site, asked: Conditions) -> HullsongError:
    totals = site_totals(table)[site.id]
    first, last = (moment(at) for at in map(to_time, (totals.first_s, totals.last_s)) if at)
    ends = (("from", asked.after), ("before", asked.before))
    when = " and ".join(f"{word} {moment(at)}" for word, at in ends if at) or "at all"
    return HullsongError(
        f"{site.name} has no audio {when}: choose a period that holds some of its recordings, "
        f"which run from {first} to {last} UTC."
    )
