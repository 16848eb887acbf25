"""The orders in which clips can answer a search."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.db.embedding_store import Ids
from hullsong.db.site_store import load_sites
from hullsong.index.derived.clip_table import ClipTable, Mask, Rows
from hullsong.index.search.filters import detector_probability, levels_db, select_passages
from hullsong.index.search.passage_table import passage_table
from hullsong.index.vectors.scoring import Scorer
from hullsong.lazy import lazy
from hullsong.records.conditions import PASSAGE_LEVELS, Conditions, Sort

# Differences in cosine smaller than this are noise between clips of one steady sound.
_LEAST_TOLERANCE = 0.02
_SAME_LEVEL_DB = 3
# The best clips usually hold all the hits, so the rest are sorted only when they are needed.
_FIRST_SORTED, _SAMPLED = 2_048, 16_384
# Each order of vessels: what it goes by, and whether the highest value comes first.
VESSEL_ORDERS: dict[Sort, tuple[str, bool]] = {
    "fastest": ("speed_kn", True),
    "slowest": ("speed_kn", False),
    "farthest": ("range_km", True),
    "nearest": ("range_km", False),
    "longest": ("length_m", True),
    "shortest": ("length_m", False),
}
PASSAGE_ORDERS = {
    sort: (level, sort == sorts[0]) for level, sorts in PASSAGE_LEVELS.items() for sort in sorts
}
VESSEL_ORDERS |= PASSAGE_ORDERS

Ranked = Iterator[tuple[int, float | None]]


class Ranking(Protocol):
    def ranked(self, taken: Container[int]) -> Ranked:
        """Clip ids with their scores, best first. Those in `taken` may be left out."""

    def companions(self, best: int, score: float | None, rows: Rows) -> Mask:
        """Which of the rows may join the run of the clip in the row `best`."""


@dataclass
class ByTime:
    """Earliest first, with no score. `contacts` are those of the vessels asked for, if any are."""

    table: ClipTable
    allowed: Mask
    contacts: Mask | None

    def ranked(self, taken: Container[int]) -> Ranked:
        return self._unscored(self.table["start_s"], self.allowed)

    def companions(self, best: int, score: float | None, rows: Rows) -> Mask:
        """Where vessels were asked for, the clips with the same one, so that a hit is a passage."""
        if self.contacts is None or (own := self._leading_contact(best)) is None:
            return self.allowed[rows]
        contact_rows, vessels = self.table.contact_rows, self.table.contact_vessels
        mmsis = self.table.derived("mmsis", lambda: np.array([v.mmsi for v in vessels.values]))
        firsts, ends = contact_rows.searchsorted([rows, rows + 1])
        has_it = np.zeros(len(rows), bool)
        for nth in range((ends - firsts).max()):
            at = (firsts + nth).clip(max=len(contact_rows) - 1)
            is_it = mmsis[vessels.codes[at]] == mmsis[vessels.codes[own]]
            has_it |= (firsts + nth < ends) & self.contacts[at] & is_it
        return self.allowed[rows] & has_it

    def _leading_contact(self, row: int) -> int | None:
        """The contact that earned the clip its place, which here is the nearest."""
        return next(iter(self._asked_contacts(row)), None)

    def _asked_contacts(self, row: int) -> list[int]:
        if self.contacts is None:
            return []
        first, end = self.table.contact_rows.searchsorted([row, row + 1])
        return [at for at in range(first, end) if self.contacts[at]]

    def _unscored(self, keys: Floats, allowed: Mask) -> Ranked:
        for rows in ascending(keys, allowed):
            yield from ((clip_id, None) for clip_id in self.table.ids[rows].tolist())

    def _scored(self, rows: Rows, scores: Floats) -> Ranked:
        known = [None if np.isnan(score) else score for score in scores.tolist()]
        return zip(self.table.ids[rows].tolist(), known, strict=True)


class ByRecency(ByTime):
    """Latest first, with no score."""

    def ranked(self, taken: Container[int]) -> Ranked:
        return self._unscored(-self.table["start_s"], self.allowed)


@dataclass
class ByContact(ByTime):
    """The vessel with the lowest key comes first. Clips where none has a key come last."""

    contacts: Mask
    # Both have a value for each contact.
    keys: Floats
    scores: Floats

    def ranked(self, taken: Container[int]) -> Ranked:
        """Contacts are ranked, so a clip with two vessels comes again, when it is `taken`."""
        rows, start_s, keys = self.table.contact_rows, self.table["start_s"], self.keys
        range_km, unranked = self.table["contact_range_km"], self.allowed.copy()
        for batch in ascending(keys, self.contacts & self.allowed[rows] & ~np.isnan(keys)):
            # A vessel has one length throughout, so its best clip is the one where it is nearest.
            batch = batch[np.lexsort((start_s[rows[batch]], range_km[batch], keys[batch]))]
            unranked[rows[batch]] = False
            yield from self._scored(rows[batch], self.scores[batch])
        yield from self._unscored(start_s, unranked)

    def _leading_contact(self, row: int) -> int | None:
        asked = self._asked_contacts(row)
        return min(asked, key=lambda at: (np.isnan(self.keys[at]), self.keys[at]), default=None)


@dataclass
class ByPrediction(ByTime):
    """The score is what is sorted on, with 1 − uncertainty for the surest."""

    sort: Sort

    def ranked(self, taken: Container[int]) -> Ranked:
        is_surest = self.sort == "surest"
        values = self.table["vessel_probability" if self._is_by_vessel else "uncertainty"]
        for rows in ascending(values if is_surest else -values, self.allowed):
            yield from self._scored(rows, 1 - values[rows] if is_surest else values[rows])

    def companions(self, best: int, score: float | None, rows: Rows) -> Mask:
        """The clips that the classifier says the same of."""
        if self._is_by_vessel:
            values = self.table["vessel_probability"][np.append(best, rows)]
            said = np.where(np.isnan(values), -1, values > 0.5)
            return self.allowed[rows] & (said[1:] == said[0])
        evidence = self.table.evidence
        return self.allowed[rows] & evidence.like(
            best, rows, lambda e: (e.predicted, e.needs_review)
        )

    @property
    def _is_by_vessel(self) -> bool:
        return self.sort == "vessel-probability"


@dataclass
class ByLevel(ByTime):
    """The score is the level. Unless it is a vessel's, a run stays within 3 dB of its best."""

    levels_db: Floats
    is_loudest_first: bool

    def ranked(self, taken: Container[int]) -> Ranked:
        keys = -self.levels_db if self.is_loudest_first else self.levels_db
        for rows in ascending(keys, self.allowed & ~np.isnan(keys)):
            yield from self._scored(rows, self.levels_db[rows])

    def companions(self, best: int, score: float | None, rows: Rows) -> Mask:
        if self._leading_contact(best) is not None:
            return super().companions(best, score, rows)
        is_alike = np.abs(self.levels_db[rows] - self.levels_db[best]) <= _SAME_LEVEL_DB
        return self.allowed[rows] & is_alike


@dataclass
class ByDetection(ByTime):
    """The score is the detector's probability."""

    probability: Floats

    def ranked(self, taken: Container[int]) -> Ranked:
        for rows in ascending(-self.probability, self.allowed):
            yield from self._scored(rows, self.probability[rows])


def in_order(
    table: ClipTable,
    allowed: Mask,
    conditions: Conditions,
    sort: Sort | None,
    contacts: Mask | None,
) -> ByTime:
    """The order when no sound ranks. `contacts` are those of the vessels asked for, if any are."""
    if conditions.max_vessels == 0:
        contacts = None
    if conditions.detected and not sort:
        probability = detector_probability(table, conditions.detected)
        return ByDetection(table, allowed, contacts, probability)
    sort = sort or implied_sort(conditions)
    if sort in ("loudest", "quietest"):
        levels = levels_db(table, conditions.band_hz)
        return ByLevel(table, allowed, contacts, levels, sort == "loudest")
    if sort in VESSEL_ORDERS:
        quantity, is_highest_first = VESSEL_ORDERS[sort]
        values = _contact_values(table, quantity, conditions)
        asked = np.ones(len(values), bool) if contacts is None else contacts
        return ByContact(table, allowed, asked, -values if is_highest_first else values, values)
    if sort in ("earliest", "latest"):
        return (ByTime if sort == "earliest" else ByRecency)(table, allowed, contacts)
    if sort:
        return ByPrediction(table, allowed, contacts, sort)
    if contacts is None:
        return ByTime(table, allowed, None)
    shares = _range_shares(table)
    return ByContact(table, allowed, contacts, shares, 1 - shares)


def _contact_values(table: ClipTable, quantity: str, conditions: Conditions) -> Floats:
    if quantity in PASSAGE_LEVELS:
        passages = passage_table(table, conditions.band_hz)
        return passages.by_contact(quantity, select_passages(passages, conditions))
    if quantity != "length_m":
        return table[f"contact_{quantity}"]
    vessels = table.contact_vessels
    return np.array([each.length_m for each in vessels.values], float)[vessels.codes]


def _range_shares(table: ClipTable) -> Floats:
    """Each contact's range, as a share of its site's near radius."""
    sites = load_sites(table.session)
    near_km = np.ones(max(sites) + 1)
    near_km[list(sites)] = [site.near_km for site in sites.values()]
    return table.derived(
        ("range_shares", near_km.tobytes()),
        lambda: table["contact_range_km"] / near_km[table["site_id"][table.contact_rows]],
    )


def implied_sort(conditions: Conditions) -> Sort | None:
    if conditions.without_ais:
        return "vessel-probability"
    if conditions.needs_review or conditions.min_uncertainty is not None:
        return "least-sure"
    if conditions.heard_as:
        return "surest"
    for level, (highest, lowest) in PASSAGE_LEVELS.items():
        if conditions.max_vessels != 0 and getattr(conditions, f"min_{level}") is not None:
            return highest
        if conditions.max_vessels != 0 and getattr(conditions, f"max_{level}") is not None:
            return lowest
    return "loudest" if conditions.min_level_db is not None else None


@dataclass
class BySound:
    """Highest cosine first."""

    table: ClipTable
    allowed: Mask
    scorer: Scorer

    def ranked(self, taken: Container[int]) -> Ranked:
        ranked = self.scorer.ranked(None if self.allowed.all() else self._allowed_ids, taken)
        # Only in a damaged archive can a vector outlive its clip.
        return (pair for pair in ranked if len(self.table.rows_of([pair[0]])))

    def companions(self, best: int, score: float | None, rows: Rows) -> Mask:
        """The clips at least halfway from the archive's typical score up to the best one's."""
        ids, best_score = self.table.ids[rows], score or 0.0
        least = best_score - max((best_score - self._typical_score) / 2, _LEAST_TOLERANCE)
        scores = self.scorer.scores(ids[self.allowed[rows]].tolist())
        return np.array([scores.get(clip_id, -np.inf) >= least for clip_id in ids.tolist()])

    def _allowed_ids(self, within: list[int] | None) -> Ids:
        if within is None:
            return self.table.ids[self.allowed]
        rows = self.table.rows_of(within)
        return self.table.ids[rows[self.allowed[rows]]]

    @lazy
    def _typical_score(self) -> float:
        return self.scorer.typical()


def ascending(keys: Floats, allowed: Mask) -> Iterator[Rows]:
    """The allowed rows, in batches that grow. Equal keys keep their order, and NaN comes last."""
    waiting, wanted = allowed, _FIRST_SORTED
    while (count := np.count_nonzero(waiting)) > 0:
        batch = waiting
        if count > 4 * wanted:
            step = 1 + len(keys) // _SAMPLED
            sample = np.sort(keys[::step][waiting[::step]])
            if len(sample) and not np.isnan(cut := sample[len(sample) * wanted // count]):
                batch = waiting & (keys <= cut)
        rows = np.flatnonzero(batch)
        yield rows[np.argsort(keys[rows], kind="stable")]
        waiting, wanted = waiting & ~batch, 8 * wanted
