"""Label indexed recordings from a data set's own table, in place of an AIS join."""

import hashlib
from collections.abc import Sequence

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from hullsong.ais.geodesy import bearing_deg
from hullsong.datasets.readers.listing import Entry, Listing
from hullsong.db.ais_store import waters_of
from hullsong.db.tables import ClipRow, ContactRow, RecordingRow, VesselRow
from hullsong.index.ingest.sites import DEFAULT_SITE, site_named
from hullsong.taxonomy.sounds import VESSEL, lineage
from hullsong.taxonomy.vessels import NO_SHIP, TYPES


def apply_listing(session: Session, listing: Listing, channel: int, keep_sites: bool) -> None:
    """Only vessels and "no ship" are taken. Any other label is left for the sound to earn."""
    for path, entries in listing.by_file().items():
        if recording := session.scalar(
            select(RecordingRow).filter_by(path=str(path), channel=channel)
        ):
            if entries[0].site and not keep_sites and recording.site.name == DEFAULT_SITE:
                recording.site = site_named(session, entries[0].site)
            _label(session, recording, entries, listing.name)


def _label(
    session: Session, recording: RecordingRow, entries: Sequence[Entry], dataset: str
) -> None:
    clips = session.scalars(select(ClipRow).filter_by(recording_id=recording.id)).all()
    if recording.start_s is None and (start := entries[0].start):
        recording.start_s = start.timestamp()
        for clip in clips:
            clip.start_s = start.timestamp() + clip.offset_s
    vessels = {_store_vessel(session, e): e for e in entries if VESSEL in lineage(e.subject.name)}
    is_labelled = bool(vessels) or entries[0].subject.name == NO_SHIP
    if not (is_labelled or recording.dataset):
        return
    recording.dataset = dataset if is_labelled else None
    session.execute(delete(ContactRow).where(ContactRow.clip_id.in_([clip.id for clip in clips])))
    for clip in clips:
        clip.vessel_count = len(vessels) if is_labelled else None
        session.add_all(
            _contact(clip.id, mmsi, entry, recording) for mmsi, entry in vessels.items()
        )


def _store_vessel(session: Session, entry: Entry) -> int:
    identity, kind = entry.subject.vessel or "", entry.subject.name
    has_mmsi = identity.isdecimal() and 0 < int(identity) <= 2**30
    stand_in = -1 - int.from_bytes(hashlib.sha256(f"{identity}|{kind}".encode()).digest()[:4]) // 2
    mmsi = int(identity) if has_mmsi else stand_in
    row = session.get(VesselRow, mmsi) or VesselRow(
        mmsi=mmsi, name=None if has_mmsi else identity or None, simulated=False
    )
    row.type = kind if kind in TYPES else row.type
    session.add(row)
    session.flush()
    return mmsi


def _contact(clip_id: int, mmsi: int, entry: Entry, recording: RecordingRow) -> ContactRow:
    contact = ContactRow(
        clip_id=clip_id,
        mmsi=mmsi,
        range_km=entry.subject.range_km,
        speed_kn=entry.subject.speed_kn,
        course_deg=entry.course_deg,
    )
    if (at := entry.vessel_position) and (waters := waters_of(recording.site)):
        place_km = waters.position.to_plane(np.array([at.lat]), np.array([at.lon]))
        contact.range_km = round(float(abs(place_km[0])), 3)
        contact.bearing_deg = round(float(bearing_deg(place_km)[0]), 1)
    return contact
