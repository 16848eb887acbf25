"""Label indexed recordings from a data set's own table, in place of an AIS join."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from hullsong.ais.geodesy import Position, bearing_deg
from hullsong.datasets.readers.listing import Entry, Listing
from hullsong.db import Session, clip_store, vessel_store
from hullsong.db.recording_store import mark_recording, recordings_at
from hullsong.db.site_store import DEFAULT_SITE, ensure_site, load_sites
from hullsong.db.tables import RecordingRow
from hullsong.taxonomy.sounds import VESSEL, lineage
from hullsong.taxonomy.vessels import NO_SHIP, TYPES


def apply_listing(session: Session, listing: Listing, channel: int, keep_sites: bool) -> None:
    """Only vessels and "no ship" are taken. Any other label is left for the sound to earn."""
    names: set[str] = set()
    for path, entries in listing.by_file().items():
        for recording in recordings_at(session, str(path), channel)[:1]:
            mark_recording(session, recording)
            site = load_sites(session)[recording.site_id]
            if entries[0].site and not keep_sites and site.name == DEFAULT_SITE:
                site = ensure_site(session, entries[0].site)
                recording.site_id = site.id
            _give_a_time(session, recording, entries[0])
            position = site.deployment_at(recording.start_s).position
            contacts = _label(session, recording, entries, listing.name, position)
            names.update(contact["name"] for contact in contacts if contact["name"])
            mark_recording(session, recording, needs_join=not recording.dataset)
    vessel_store.add_names(session, names)


def _give_a_time(session: Session, recording: RecordingRow, entry: Entry) -> None:
    if recording.start_s is None and entry.start:
        recording.start_s = start_s = entry.start.timestamp()
        clips = clip_store.load_clips(session, clip_store.in_recording(recording.id))
        changes = [{"id": clip.id, "start_s": start_s + clip.offset_s} for clip in clips]
        clip_store.change_clips(session, changes)


def _label(
    session: Session,
    recording: RecordingRow,
    entries: Sequence[Entry],
    dataset: str,
    position: Position | None,
) -> list[dict[str, Any]]:
    """Give every clip the same contacts, and return them."""
    vessels = {_mmsi_of(e): e for e in entries if VESSEL in lineage(e.subject.name)}
    is_labelled = bool(vessels) or entries[0].subject.name == NO_SHIP
    if not (is_labelled or recording.dataset):
        return []
    recording.dataset = dataset if is_labelled else None
    vessel_store.add_vessels(session, vessels, simulated=False)
    histories = vessel_store.load_histories(session, recording.site_id, vessels)
    contacts = [
        _contact(vars(histories[mmsi].at(recording.start_s or 0)), entry, position)
        for mmsi, entry in vessels.items()
    ]
    clips = clip_store.load_clips(session, clip_store.in_recording(recording.id))
    clip_store.store_contacts(session, {c.id: contacts if is_labelled else None for c in clips})
    return contacts


def _mmsi_of(entry: Entry) -> int:
    """A vessel that has no MMSI gets a negative number, which is the same in every run."""
    identity, kind = entry.subject.vessel or "", entry.subject.name
    if identity.isdecimal() and 0 < int(identity) <= 2**30:
        return int(identity)
    return -1 - int.from_bytes(hashlib.sha256(f"{identity}|{kind}".encode()).digest()[:4]) // 2


def _contact(from_ais: dict[str, Any], entry: Entry, position: Position | None) -> dict[str, Any]:
    """The data set's word counts for more than any particulars that AIS has given."""
    subject = entry.subject
    contact = from_ais | {
        "range_km": subject.range_km,
        "bearing_deg": None,
        "speed_kn": subject.speed_kn,
        "course_deg": entry.course_deg,
    }
    if from_ais["mmsi"] < 0:
        contact["name"] = subject.vessel or None
    if subject.name in TYPES:
        contact["type"] = subject.name
    if (at := entry.vessel_position) and position:
        place_km = position.to_plane(np.array([at.lat]), np.array([at.lon]))
        contact["range_km"] = round(float(abs(place_km[0])), 3)
        contact["bearing_deg"] = round(float(bearing_deg(place_km)[0]), 1)
    return contact
