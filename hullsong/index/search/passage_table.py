"""The passages of one snapshot as columns, and the contacts that belong to each."""

import json
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import band_name, band_number
from hullsong.db.source_level_store import load_columns, load_reasons
from hullsong.index.derived.clip_table import ClipTable, Mask, Rows
from hullsong.index.derived.coded import Coded

# A key is a whole number with a site and a vessel above these bits, and a time in seconds in them.
_TIME_BITS = 38


@dataclass(frozen=True)
class PassageTable:
    """`passages` and `contacts` are rows that go in pairs: that contact is of that passage."""

    columns: dict[str, Floats]
    passages: Rows
    contacts: Rows
    contact_count: int

    def __len__(self) -> int:
        return len(self.columns["id"])

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]

    def contacts_of(self, chosen: Mask) -> Mask:
        """Turn a mask over the passages into one over the contacts."""
        contacts = np.zeros(self.contact_count, bool)
        contacts[self.contacts[chosen[self.passages]]] = True
        return contacts

    def with_contacts(self, contacts: Mask) -> Mask:
        """Turn a mask over the contacts into one over the passages."""
        chosen = np.zeros(len(self), bool)
        chosen[self.passages[contacts[self.contacts]]] = True
        return chosen

    def by_contact(self, name: str, chosen: Mask) -> Floats:
        """Each contact's value from its passage, or NaN unless that is among the chosen."""
        values, pairs = np.full(self.contact_count, np.nan), chosen[self.passages]
        values[self.contacts[pairs]] = self[name][self.passages[pairs]]
        return values


def passage_table(table: ClipTable, band_hz: float | None) -> PassageTable:
    band = None if band_hz is None else band_name(band_number(band_hz))
    columns = table.of_passages(
        ("passages", band), lambda: load_columns(table.session, band, *table.passage_clauses)
    )
    pairs = table.derived("pairs", lambda: _pairs(table, columns), table.passages_revision)
    return PassageTable(columns, *pairs, len(table.contact_rows))


def count_reasons(table: ClipTable, chosen: Mask) -> Counter[str]:
    """Count the chosen passages for which each reason holds."""

    def load() -> Coded[list[str]]:
        known: dict[str, int] = {}
        texts = load_reasons(table.session, *table.passage_clauses)
        codes = np.array([known.setdefault(text, len(known)) for text in texts], np.int32)
        return Coded(list(map(json.loads, known)), codes)

    reasons, counts = table.of_passages("reasons", load), Counter[str]()
    for own, count in zip(reasons.values, np.bincount(reasons.codes[chosen]), strict=False):
        counts += Counter(dict.fromkeys(own, int(count)))
    return counts


@dataclass(frozen=True)
class _Contacts:
    """Those that AIS gave, in order of site, vessel and time."""

    mmsis: NDArray[np.int64]
    rows: Rows
    keys: NDArray[np.int64]
    end_s: Floats

    def keys_of(self, site_ids: Floats, mmsis: Floats, time_s: Floats) -> NDArray[np.int64]:
        return _keys(site_ids, self.mmsis.searchsorted(mmsis), len(self.mmsis), time_s)


def _keys(site_ids: Floats, vessels: Rows, vessel_count: int, time_s: Floats) -> NDArray[np.int64]:
    groups = site_ids.astype(np.int64) * (vessel_count + 1) + vessels
    return (groups << _TIME_BITS) + np.floor(time_s).astype(np.int64)


def _sorted_contacts(table: ClipTable) -> _Contacts:
    is_from_ais = ~table["is_from_dataset"] & ~np.isnan(table["start_s"])
    rows = np.flatnonzero(is_from_ais[table.contact_rows])
    clips, vessels = table.contact_rows[rows], table.contact_vessels
    every = np.array([each.mmsi for each in vessels.values], np.int64)
    mmsis, numbers = np.unique(every, return_inverse=True)
    start_s = table["start_s"][clips]
    keys = _keys(table["site_id"][clips], numbers[vessels.codes[rows]], len(mmsis), start_s)
    order = np.argsort(keys)
    return _Contacts(mmsis, rows[order], keys[order], (start_s + table["duration_s"][clips])[order])


def _pairs(table: ClipTable, passages: dict[str, Floats]) -> tuple[Rows, Rows]:
    """A passage has its vessel's contacts in the clips that it overlaps."""
    contacts = table.derived("contacts_by_vessel", lambda: _sorted_contacts(table))
    longest_s = table.derived("longest_clip_s", lambda: table["duration_s"].max(initial=0))
    site_ids, mmsis, start_s = passages["site_id"], passages["mmsi"], passages["start_s"]
    firsts = contacts.keys.searchsorted(contacts.keys_of(site_ids, mmsis, start_s - longest_s))
    ends = contacts.keys.searchsorted(contacts.keys_of(site_ids, mmsis, passages["end_s"]), "right")
    counts = (ends - firsts) * np.isin(mmsis, contacts.mmsis)
    owners = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(owners)) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    # A passage's times are rounded to the second.
    overlaps = contacts.end_s[places] > start_s[owners] - 0.5
    return owners[overlaps], contacts.rows[places[overlaps]]
