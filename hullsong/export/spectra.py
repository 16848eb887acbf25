"""Choose the site and the minutes whose spectra are exported, and read them a piece at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.bands import MILLIDECADES
from hullsong.ais.geodesy import Floats
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db import Session, clip_store
from hullsong.db.site_store import Deployment, Site, load_sites, site_named
from hullsong.db.spectrum_store import Source, count_untimed, load_sources
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.noise.seconds import MINUTE_S, Spectra, load_seconds_and_spectra
from hullsong.index.passages import span_of
from hullsong.index.search.reading import read_query
from hullsong.index.search.request import Request
from hullsong.numerals import counted
from hullsong.records.conditions import Conditions

# A whole number of them makes a day, and one takes some tens of megabytes.
_PIECE_S = 6 * 3600
_SITE_AND_DATES = {"sites", "not_sites", "after", "before", "months", "weekdays"}
_REMEDY = 'choose only a site and dates, as in "at Haro in March"'
Span = tuple[float, float]


def read_request(session: Session, request: Request) -> tuple[Conditions, list[str]]:
    """Return its site and dates, with any warnings about its words. All else is refused."""
    query = read_query(session, request.text, request.by_sound)
    conditions = query.conditions.overridden_by(request.where)
    for words, fields in conditions.parts():
        if not _SITE_AND_DATES.issuperset(fields):
            raise HullsongError(f'Spectra cannot be chosen by "{words}": {_REMEDY}.')
    if query.sound or query.not_sounds or request.examples:
        raise HullsongError(f"Spectra cannot be chosen by a sound or an example: {_REMEDY}.")
    if query.sort or query.top or request.sort or request.top or request.merge:
        raise HullsongError(f"Spectra come a minute at a time, in order of time: {_REMEDY}.")
    if query.warnings and not query.conditions.given():
        raise HullsongError(" ".join([*query.warnings, "Nothing was written."]))
    return conditions, query.warnings


def choose_site(session: Session, conditions: Conditions) -> Site:
    """Without a name, it is the only one that has audio on those dates."""
    sites = list(load_sites(session).values())

    def named(name: str) -> Site:
        if (site := site_named(sites, name)) is None:
            raise NotFoundError(f"There is no site {name!r}: see the archive's status.")
        return site

    wanted = {named(name).id for name in conditions.sites} or {site.id for site in sites}
    wanted -= {named(name).id for name in conditions.not_sites}
    if not (allowed := [site for site in sites if site.id in wanted]):
        raise HullsongError("The conditions rule out every site: leave one in.")
    with_audio = [site for site in allowed if next(_pieces(session, site, conditions), None)]
    if len(with_audio) > 1:
        raise HullsongError(
            f"A netCDF file holds one site, and {', '.join(site.name for site in with_audio)} each "
            f'have audio: name one in the query, as in "at {with_audio[0].name}".'
        )
    return (with_audio or allowed)[0]


@dataclass
class SiteSpectra:
    """A site's minutes in one unit, which is dB re 1 µPa²/Hz if any of them is calibrated."""

    session: Session
    site: Site
    conditions: Conditions
    _relative_minutes: int = 0

    @cached_property
    def pieces(self) -> list[Span]:
        return list(_pieces(self.session, self.site, self.conditions))

    @cached_property
    def is_calibrated(self) -> bool:
        return any(source.is_measured for source in self._sources[True])

    @property
    def is_simulated(self) -> bool:
        return any(source.simulated for source in self._written_sources)

    @property
    def band_count(self) -> int:
        """The highest sample rate reaches this many of `MILLIDECADES`."""
        rate_hz = max((source.rate_hz for source in self._written_sources), default=0)
        return MILLIDECADES.count_below(rate_hz / 2)

    def read(self, piece: Span) -> Spectra:
        _, spectra = load_seconds_and_spectra(self.session, self.site, *piece)
        is_kept = spectra.is_calibrated == self.is_calibrated
        self._relative_minutes += int((~is_kept).sum())
        kept = {name: values[is_kept] for name, values in vars(spectra).items()}
        return replace(spectra, **kept)

    def deployments_of(self, start_s: Floats) -> tuple[list[Deployment], NDArray[np.intp]]:
        """Return the deployments of these minutes, and each minute's place among them.

        A minute in which the instrument changes goes to the later one, if that has the file's unit.
        """
        alike = [d for d in self.site.deployments if bool(d.sensitivity) == self.is_calibrated]
        places = np.searchsorted([each.start_s for each in alike], start_s + MINUTE_S) - 1
        used, numbers = np.unique(places.clip(0), return_inverse=True)
        return [alike[place] for place in used], numbers

    def omissions(self) -> Iterator[str]:
        """Ask for them last, as they count what was passed over."""
        name, sources = self.site.name, self._sources[True] | self._sources[False]
        if unmeasured := {each.recording_id for each in sources if not each.is_measured}:
            yield (
                f"An older version indexed {counted(len(unmeasured), 'recording')} of {name} "
                "without spectra: add them with `hullsong check --repair`."
            )
        if untimed := count_untimed(self.session, self.site.id):
            yield (
                f"Spectra are left out for {counted(untimed, 'recording')} of {name} with no start "
                "time: if the names hold one, give --name-pattern."
            )
        if self._relative_minutes:
            yield (
                f"The spectra of {counted(self._relative_minutes, 'minute')} are left out, as "
                f"{name} had no sensitivity then: give it with --sensitivity, or export those "
                "dates by themselves."
            )

    @property
    def _written_sources(self) -> list[Source]:
        return [source for source in self._sources[self.is_calibrated] if source.is_measured]

    @cached_property
    def _sources(self) -> dict[bool, set[Source]]:
        """By whether their deployment is calibrated."""
        sources: dict[bool, set[Source]] = {True: set(), False: set()}
        for from_s, to_s in self.pieces:
            clips = clip_store.overlapping(self.site.id, from_s, to_s - 0.5)
            for each in self.site.deployments:
                if each.start_s < to_s and each.end_s > from_s - MAX_CLIP_S:
                    first_s, end_s = max(each.start_s, from_s - MAX_CLIP_S), min(each.end_s, to_s)
                    its = clips & clip_store.starting_in(self.site.id, first_s, end_s)
                    sources[bool(each.sensitivity)].update(load_sources(self.session, its))
        return sources


def _pieces(session: Session, site: Site, conditions: Conditions) -> Iterator[Span]:
    """The spans that may have audio. A minute is chosen if it starts on the dates asked for."""
    from_s, to_s = (math.ceil(each / MINUTE_S) * MINUTE_S for each in span_of(conditions))
    while from_s < to_s:
        clip_s = clip_store.first_start_s(session, site.id, from_s - MAX_CLIP_S, to_s)
        if clip_s is None:
            return
        start_s = max(from_s, int(clip_s // _PIECE_S) * _PIECE_S)
        from_s = min(to_s, (start_s // _PIECE_S + 1) * _PIECE_S)
        if _is_on_a_chosen_day(datetime.fromtimestamp(start_s, UTC), conditions):
            yield start_s, from_s


def _is_on_a_chosen_day(time: datetime, c: Conditions) -> bool:
    is_in_month = not c.months or time.month in c.months
    return is_in_month and (not c.weekdays or time.isoweekday() in c.weekdays)
