"""The clips that meet an alert's rule. A check and a preview both go by this."""

from dataclasses import dataclass

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.index.derived.clip_table import ClipTable, Mask, Rows
from hullsong.index.search.candidates import Candidates, find_candidates
from hullsong.index.search.filters import detector_probability
from hullsong.index.search.ranking import ByDetection, Ranking, in_order
from hullsong.index.store import Store
from hullsong.live.alerts.listening import cosines_and_chances
from hullsong.live.alerts.rule import Rule
from hullsong.records.results import LIKELY, MatchedBy


@dataclass(frozen=True)
class Matches:
    """The arrays have a value for each clip. The last two are None unless a sound is described."""

    table: ClipTable
    rule: Rule
    candidates: Candidates
    clips: Mask
    cosines: Floats | None
    chances: Floats | None

    def rows_and_mmsis(self) -> tuple[Rows, Rows]:
        """A pair for each matching clip, or for each vessel in it. An MMSI of 0 is no vessel's."""
        if not self.rule.is_per_vessel:
            rows = np.flatnonzero(self.clips)
            return rows, np.zeros_like(rows)
        contacts = np.flatnonzero(self._contacts & self.clips[self.table.contact_rows])
        return self.table.contact_rows[contacts], self._mmsis[contacts]

    def ranking(self, rows: Rows, mmsi: int | None) -> Ranking:
        """The order in which a search gives these clips."""
        allowed = np.zeros(len(self.table), bool)
        allowed[rows] = True
        if self.cosines is not None:
            return ByDetection(self.table, allowed, None, self.cosines)
        contacts = self._contacts & (self._mmsis == mmsi) if mmsi else self.candidates.contacts
        return in_order(self.table, allowed, self.rule.conditions, None, contacts)

    def matched_by(self, row: int) -> MatchedBy:
        if self.candidates.reviewed[row]:
            return "review"
        if self.candidates.confirmed[row]:
            return "ais"
        return "sound" if self.rule.sound else "conditions"

    def vessel_place(self, row: int, mmsi: int | None) -> int | None:
        """Where the vessel, or else the nearest that was asked for, is among the clip's."""
        if not mmsi and self.candidates.contacts is None:
            return None
        own = slice(*self.table.contact_rows.searchsorted([row, row + 1]))
        is_meant = self._mmsis[own] == mmsi if mmsi else self._contacts[own]
        return int(is_meant.argmax()) if is_meant.any() else None

    @property
    def _contacts(self) -> Mask:
        asked = self.candidates.contacts
        return np.ones(len(self.table.contact_rows), bool) if asked is None else asked

    @property
    def _mmsis(self) -> Rows:
        vessels = self.table.contact_vessels
        return self.table.derived(
            "contact_mmsis", lambda: np.array([v.mmsi for v in vessels.values], int)[vessels.codes]
        )


def find_matches(store: Store, table: ClipTable, rule: Rule, allowed: Mask) -> Matches:
    conditions, least = rule.conditions, rule.min_probability
    if conditions.detected and least and not rule.sound:
        allowed = allowed & (detector_probability(table, conditions.detected) >= least)
        conditions = conditions.model_copy(update={"detected": []})
    found = find_candidates(table, conditions, rule.sound or None)
    # A type of vessel is never guessed by sound.
    clips = allowed & (found.confirmed if conditions.types else found.anywhere)
    cosines = chances = None
    if rule.sound and least:
        cosines, chances = cosines_and_chances(store, table, rule.sound, clips, least)
        chances[found.reviewed] = 1
        clips &= chances >= least
    for sound in rule.not_sounds:
        clips &= cosines_and_chances(store, table, sound, clips, LIKELY)[1] < LIKELY
    return Matches(table, rule, found, clips, cosines, chances)
