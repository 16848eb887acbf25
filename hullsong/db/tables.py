"""The schema. Times are seconds since 1970 in UTC. Every change here needs a migration."""

from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Index,
    MetaData,
    UniqueConstraint,
    false,
    true,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

LARGEST_ID = 2**31 - 1
# Stands for an open end of a span of time, with a minus for an open start.
FOREVER_S = 1e18
# An id that is never used twice cannot come to mean another clip in a cache or a user's notes.
_IDS_NEVER_REUSED = {"sqlite_autoincrement": True}
_JSON = JSON(none_as_null=True)


def _owner(column: str, *, primary_key: bool = False) -> Any:
    return mapped_column(
        ForeignKey(column, ondelete="CASCADE"), primary_key=primary_key, index=not primary_key
    )


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        float: Double,
        list[str]: _JSON,
        list[int]: _JSON,
        dict[str, float]: _JSON,
    }


class SiteRow(Base):
    __tablename__ = "sites"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    near_km: Mapped[float]
    clear_km: Mapped[float]
    ignore_moored: Mapped[bool]
    # Counts the changes to its AIS and its rules, for indexers that hold them in memory.
    ais_revision: Mapped[int] = mapped_column(server_default="0")


class DeploymentRow(Base):
    """The instrument at a site from `start_s` until the next deployment starts."""

    __tablename__ = "deployments"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    start_s: Mapped[float] = mapped_column(primary_key=True)  # A site's first has -FOREVER_S.
    lat: Mapped[float | None]
    lon: Mapped[float | None]
    depth_m: Mapped[float | None]
    # Pairs of hertz and the dB re 1 µPa that reach full scale.
    sensitivity: Mapped[list[list[float]] | None] = mapped_column(_JSON)
    # The stored tracks are complete out to here. Null until a log is read.
    ais_kept_km: Mapped[float | None]
    water_depth_m: Mapped[float | None]
    seabed: Mapped[str | None]


class FileRow(Base):
    """A path as it was last seen, so that an unchanged file need not be read again."""

    __tablename__ = "files"

    path: Mapped[str] = mapped_column(primary_key=True)
    size_bytes: Mapped[int | None] = mapped_column(BigInteger)
    modified_ns: Mapped[int | None] = mapped_column(BigInteger)
    sha256: Mapped[str | None]
    skip_reason: Mapped[str | None] = mapped_column(index=True)


class RecordingRow(Base):
    """One channel of one file's content, with the options that it was read with."""

    __tablename__ = "recordings"
    __table_args__ = (UniqueConstraint("sha256", "channel"), _IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id"), index=True)
    path: Mapped[str] = mapped_column(index=True)
    sha256: Mapped[str]
    rate_hz: Mapped[int]
    duration_s: Mapped[float]
    simulated: Mapped[bool]
    channel: Mapped[int]
    clip_s: Mapped[float]
    skip_s: Mapped[float]
    zone: Mapped[str]
    name_pattern: Mapped[str | None]
    shift_s: Mapped[float]
    start_s: Mapped[float | None]
    utc_offset_s: Mapped[float]
    # Set where its labels come from a data set, which an AIS join then leaves alone.
    dataset: Mapped[str | None]
    # It was indexed before schema 0006, and some of its clips have no `clip_levels` yet.
    lacks_levels: Mapped[bool] = mapped_column(server_default=false(), default=False, index=True)
    # Hullsong saved its file from a stream, and has deleted it as the user asked.
    audio_deleted: Mapped[bool] = mapped_column(server_default=false(), default=False)


class ClipRow(Base):
    __tablename__ = "clips"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    recording_id: Mapped[int] = _owner("recordings.id")
    offset_s: Mapped[float]
    duration_s: Mapped[float]
    start_s: Mapped[float | None] = mapped_column(index=True)
    shipping_level_dbfs: Mapped[float]
    # Moving vessels in range. 0 asserts "no ship"; null means that AIS cannot say.
    vessel_count: Mapped[int | None]
    band_levels: Mapped[bytes]  # Little-endian float32, in dB re full scale.
    # Faults in its audio. Null if it was indexed without a classifier before schema 0003.
    flags: Mapped[list[str] | None]

    recording: Mapped[RecordingRow] = relationship()


class ClipLevelsRow(Base):
    """A clip's acoustics.measuring.ClipSeconds and ClipSpectra, packed."""

    __tablename__ = "clip_levels"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    seconds: Mapped[bytes]
    spans: Mapped[bytes]
    spectra: Mapped[bytes]


class BladeRateRow(Base):
    """What DEMON showed in a clip. It is kept so that the audio is read only once."""

    __tablename__ = "blade_rates"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    blade_rate_hz: Mapped[float | None]


class ReviewRow(Base):
    """Never deleted. It names a recording by content, and `path` is where that was at the time."""

    __tablename__ = "reviews"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(index=True)
    channel: Mapped[int]
    path: Mapped[str]
    offset_s: Mapped[float]
    duration_s: Mapped[float]
    low_hz: Mapped[float | None]
    high_hz: Mapped[float | None]
    # As they were typed. Null in a review that was stored before schema 0003.
    words: Mapped[list[str] | None]
    labels: Mapped[list[str]]
    present: Mapped[bool] = mapped_column(server_default=true())
    # A review has a row for each file that it runs through. The later rows name the first.
    part_of: Mapped[int | None] = mapped_column(index=True)
    reviewer: Mapped[str]
    note: Mapped[str]
    created_s: Mapped[float]
    is_undone: Mapped[bool]


class JobRow(Base):
    __tablename__ = "jobs"

    id: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[str]
    created_s: Mapped[float]
    request: Mapped[str]  # JSON, as is the report.
    report: Mapped[str | None]
    error: Mapped[str | None]


class ModelRow(Base):
    """A set of vectors. Models that differ only in their text encoders share a row."""

    __tablename__ = "models"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    # Of both encoders of the first model to use the row.
    fingerprint: Mapped[str] = mapped_column(unique=True)
    # Null in a row from before schema 0003, until its model is next used to index.
    audio_fingerprint: Mapped[str | None]
    dimensions: Mapped[int]
    is_active: Mapped[bool]


class BlockRow(Base):
    """A model's embeddings for one range of clip ids."""

    __tablename__ = "blocks"

    model_id: Mapped[int] = _owner("models.id", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    # It changes whenever they do, which tells a stale vector index.
    revision: Mapped[str]


class EmbeddingRow(Base):
    __tablename__ = "embeddings"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    model_id: Mapped[int] = _owner("models.id", primary_key=True)
    vector: Mapped[bytes]  # Little-endian float16, of unit length.


class ClassifierRow(Base):
    __tablename__ = "classifiers"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    fingerprint: Mapped[str] = mapped_column(unique=True)
    classes: Mapped[list[str]]
    is_active: Mapped[bool]


class PredictionRow(Base):
    """The fields of a bcnn.prediction.Prediction, apart from the flags, which the clip has."""

    __tablename__ = "predictions"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    classifier_id: Mapped[int] = _owner("classifiers.id", primary_key=True)
    labels: Mapped[list[str]]
    probabilities: Mapped[dict[str, float]]
    vessel_probability: Mapped[float | None]
    uncertainty: Mapped[float]
    data_uncertainty: Mapped[float]
    model_uncertainty: Mapped[float]
    variance: Mapped[float]
    data_variance: Mapped[float]
    model_variance: Mapped[float]
    needs_review: Mapped[bool]
    groups: Mapped[list[str] | None]
    group_probabilities: Mapped[dict[str, float] | None]


class TrunkStateRow(Base):
    """The audio tower's output before its projection, kept for the next model or classifier."""

    __tablename__ = "trunk_states"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    trunk: Mapped[str] = mapped_column(primary_key=True)  # A digest of its weights and front end.
    state: Mapped[bytes]  # Little-endian float16, with a row for each window.


class VesselRow(Base):
    """A vessel that came near a site.

    Its particulars here have no date. They come from AIS that was imported before schema 0003.
    """

    __tablename__ = "vessels"

    # Negative for a data set's vessel that has no MMSI.
    mmsi: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str | None]
    type: Mapped[str | None]
    length_m: Mapped[float | None]
    simulated: Mapped[bool]


class VesselNameRow(Base):
    """Every name that such a vessel has had, for the reader of sentences."""

    __tablename__ = "vessel_names"

    name: Mapped[str] = mapped_column(primary_key=True)


class ParticularsRow(Base):
    """What a vessel in a site's region said of itself on one day."""

    __tablename__ = "particulars"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    mmsi: Mapped[int] = mapped_column(primary_key=True)
    day: Mapped[int] = mapped_column(primary_key=True)
    statements: Mapped[list[list[Any]]] = mapped_column(JSON)  # Each an ais.particulars.Statement.


class TrackRow(Base):
    """One vessel's reports near a site on one day."""

    __tablename__ = "tracks"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    day: Mapped[int] = mapped_column(primary_key=True)  # Since 1970.
    mmsi: Mapped[int] = mapped_column(ForeignKey("vessels.mmsi"), primary_key=True, index=True)
    points: Mapped[bytes]  # Little-endian float64 rows of time, lat, lon, speed and course.


class ReceptionRow(Base):
    """When a site's receiver was heard on one day."""

    __tablename__ = "receptions"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    day: Mapped[int] = mapped_column(primary_key=True)
    times: Mapped[bytes]  # Little-endian float64.


class ContactRow(Base):
    """A vessel in range during a clip, with its particulars at that time."""

    __tablename__ = "contacts"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    mmsi: Mapped[int] = mapped_column(ForeignKey("vessels.mmsi"), primary_key=True, index=True)
    # A data set may leave any of these unknown.
    range_km: Mapped[float | None]
    bearing_deg: Mapped[float | None]
    speed_kn: Mapped[float | None]
    course_deg: Mapped[float | None]
    name: Mapped[str | None]
    type: Mapped[str | None]
    length_m: Mapped[float | None]
    draught_m: Mapped[float | None]


class DetectorRow(Base):
    """One version of a detector. Only the latest version of a name has scores and detections."""

    __tablename__ = "detectors"
    __table_args__ = (UniqueConstraint("key", "version"), _IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str]  # The name_key of its name.
    name: Mapped[str]
    version: Mapped[int]
    card: Mapped[str]  # JSON.
    weights: Mapped[bytes] = mapped_column(deferred=True)  # Safetensors.
    threshold: Mapped[float]


class QuestionRow(Base):
    """A clip that taught a detector, or that a person is asked about to teach or validate it."""

    __tablename__ = "questions"

    id: Mapped[int] = mapped_column(primary_key=True)  # They are asked in this order.
    detector_id: Mapped[int] = _owner("detectors.id")
    clip_id: Mapped[int] = _owner("clips.id")
    purpose: Mapped[str]  # "example", "round" or "validation".
    answer: Mapped[str | None]  # "yes", "no" or "unsure".
    # An answer in a round is also a review.
    review_id: Mapped[int | None]
    # A validation clip's range of probabilities, and how many clips that held when it was drawn.
    stratum: Mapped[int | None]
    stratum_clips: Mapped[int | None]


class FeedRow(Base):
    """A folder, a file or a stream that a site's audio or AIS is followed in."""

    __tablename__ = "feeds"
    __table_args__ = (UniqueConstraint("site_id", "kind", "address"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    site_id: Mapped[int] = _owner("sites.id")
    kind: Mapped[str]  # "audio" or "ais".
    address: Mapped[str]  # Without any password.
    # When the watcher last wrote the columns below. Null while none follows the feed.
    reported_s: Mapped[float | None]
    last_arrival_s: Mapped[float | None]
    # When the oldest of the files that have yet to be read arrived.
    waiting_since_s: Mapped[float | None]
    problem: Mapped[str | None]


class EarlierFileRow(Base):
    """A file that was there before its feed was first watched, and has yet to be indexed."""

    __tablename__ = "earlier_files"

    feed_id: Mapped[int] = _owner("feeds.id", primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    size_bytes: Mapped[int] = mapped_column(BigInteger)


class LogPositionRow(Base):
    """How much of a followed AIS log has been stored."""

    __tablename__ = "log_positions"

    feed_id: Mapped[int] = _owner("feeds.id", primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    read_bytes: Mapped[int] = mapped_column(BigInteger)
    # Of some of those bytes, which tells a log that was replaced from one that has grown.
    digest: Mapped[str]


class ArrivalRow(Base):
    """A clip that may fire alerts. The row goes once late AIS is no longer expected."""

    __tablename__ = "arrivals"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    site_id: Mapped[int] = _owner("sites.id")
    # The clip's start, or its arrival if it has no time.
    start_s: Mapped[float] = mapped_column(index=True)
    arrived_s: Mapped[float] = mapped_column(index=True)
    # It arrived while no watcher was running.
    is_late: Mapped[bool]
    # A db.arrival_store.Stage: the kinds of alert that it has been checked against.
    stage: Mapped[int] = mapped_column(index=True)


class DestinationRow(Base):
    """Where alerts may be sent. The address may hold a password, and is never shown whole."""

    __tablename__ = "destinations"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    url: Mapped[str] = mapped_column(unique=True)


class AlertRow(Base):
    __tablename__ = "alerts"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)  # The name_key of its name.
    name: Mapped[str]
    query: Mapped[str]
    rule: Mapped[str]  # JSON: how the query was read when it was saved, and its settings.
    destination_ids: Mapped[list[int]]
    created_s: Mapped[float]


class EventRow(Base):
    """One firing of an alert. It outlives the alert and the clip."""

    __tablename__ = "events"
    __table_args__ = (Index("ix_events_span", "site_id", "end_s"), _IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    event_id: Mapped[str] = mapped_column(unique=True)
    # Null for a built-in alert, and for one that was removed.
    alert_id: Mapped[int | None] = mapped_column(
        ForeignKey("alerts.id", ondelete="SET NULL"), index=True
    )
    name: Mapped[str]
    kind: Mapped[str]  # "match", "fault" or "recovery".
    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"))
    # The vessel, for an alert that gives one event for each.
    mmsi: Mapped[int | None]
    start_s: Mapped[float]
    # This moves on as the event does. It is null while a fault lasts.
    end_s: Mapped[float | None]
    clip_id: Mapped[int | None] = mapped_column(
        ForeignKey("clips.id", ondelete="SET NULL"), index=True
    )
    created_s: Mapped[float]
    message: Mapped[str]  # JSON: the records.live.AlertMessage that is sent.
    # What a review of it says is present or absent. Null for a built-in alert.
    review_words: Mapped[list[str] | None]
    review_id: Mapped[int | None]


class DeliveryRow(Base):
    __tablename__ = "deliveries"

    event_id: Mapped[int] = _owner("events.id", primary_key=True)
    destination_id: Mapped[int] = _owner("destinations.id", primary_key=True)
    attempts: Mapped[int]
    # Null once it has been delivered.
    next_try_s: Mapped[float | None] = mapped_column(index=True)
    delivered_s: Mapped[float | None]
    error: Mapped[str | None]


# These two are derived. hullsong.index.ingest.detecting fills in what they lack.


class ScoreBlockRow(Base):
    """What a detector makes of the stored trunk outputs in one column block."""

    __tablename__ = "score_blocks"

    detector_id: Mapped[int] = _owner("detectors.id", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    scores: Mapped[bytes]  # A db.detection_store.SCORE for each clip.


class DetectionRow(Base):
    """A place in a clip whose audio a detector has read. Such a clip has at least one."""

    __tablename__ = "detections"

    detector_id: Mapped[int] = _owner("detectors.id", primary_key=True)
    clip_id: Mapped[int] = mapped_column(
        ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    offset_s: Mapped[float] = mapped_column(primary_key=True)  # From the top of the file.
    duration_s: Mapped[float]
    probability: Mapped[float]


# The tables below are derived from those above. hullsong.index.derived keeps them true.


class MethodRow(Base):
    """The one row names the method that made the derived tables."""

    __tablename__ = "method"

    name: Mapped[str] = mapped_column(primary_key=True)


class OutdatedRow(Base):
    """A span of a site's time whose derived rows have yet to follow a change."""

    __tablename__ = "outdated"

    id: Mapped[int] = mapped_column(primary_key=True)
    site_id: Mapped[int] = _owner("sites.id")
    from_s: Mapped[float]
    to_s: Mapped[float]
    # Whether its clips must first be joined to the AIS again.
    needs_join: Mapped[bool]
    # A review or a classifier leaves the levels as they are.
    only_labels: Mapped[bool] = mapped_column(server_default=false(), default=False)


class PassageRow(Base):
    """The fields of a records.Passage, with those of a Disagreement where it is one."""

    __tablename__ = "passages"
    __table_args__ = (Index("ix_passages_span", "site_id", "end_s", "start_s"), _IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"))
    mmsi: Mapped[int]
    name: Mapped[str | None]
    type: Mapped[str | None]
    length_m: Mapped[float | None]
    draught_m: Mapped[float | None]
    start_s: Mapped[float]
    closest_s: Mapped[float] = mapped_column(index=True)
    end_s: Mapped[float]
    closest_km: Mapped[float]
    bearing_deg: Mapped[float]
    speed_kn: Mapped[float]
    course_deg: Mapped[float | None]
    complete: Mapped[bool]
    simulated: Mapped[bool]
    clip_id: Mapped[int]
    clip_ids: Mapped[list[int]]
    peak_level_db: Mapped[float]  # Minus infinity if its clips hold only digital silence.
    level_unit: Mapped[str]
    reviewed_as: Mapped[list[str]]
    heard_as: Mapped[str | None] = mapped_column(index=True)
    disagreeing_clip_ids: Mapped[list[int] | None]


class SummaryRow(Base):
    """The levels and the effort of one hour or one day at a site."""

    __tablename__ = "summaries"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    period_s: Mapped[int] = mapped_column(primary_key=True)
    start_s: Mapped[float] = mapped_column(primary_key=True)
    effort_s: Mapped[float]
    levels: Mapped[bytes]  # An index.derived.summaries.LEVEL_SUM for each deployment in it.


class ColumnBlockRow(Base):
    """One range of clip ids, whose searchable facts are stored column by column."""

    __tablename__ = "column_blocks"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # Drawn afresh whenever a fact changes, which tells a stale copy in memory.
    # db.outdated_store gives its form.
    revision: Mapped[str]
    # False from that change until its columns are written again.
    is_stored: Mapped[bool]


class ColumnRow(Base):
    __tablename__ = "columns"

    name: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(
        ForeignKey("column_blocks.number", ondelete="CASCADE"), primary_key=True, index=True
    )
    data: Mapped[bytes]  # index.derived.columns gives each one's type.


# The noise tables are derived too, one noise block of a site's time at once.


class OutdatedNoiseRow(Base):
    """A noise block whose rows have been deleted, and have yet to be worked out again."""

    __tablename__ = "outdated_noise"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    start_s: Mapped[float] = mapped_column(primary_key=True)


class SoundscapeRow(Base):
    """An index.noise.soundscape.Soundscape of an hour, or of one deployment's part of an hour."""

    __tablename__ = "soundscapes"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    start_s: Mapped[float] = mapped_column(primary_key=True)
    end_s: Mapped[float]
    totals: Mapped[bytes]
    histograms: Mapped[bytes]
    spectra: Mapped[bytes]


class SourceLevelRow(Base):
    """The fields of a records.Passage that say how loud it was."""

    __tablename__ = "source_levels"

    passage_id: Mapped[int] = _owner("passages.id", primary_key=True)
    usable: Mapped[bool]
    reasons: Mapped[list[str]]
    source_level_db: Mapped[float | None]
    radiated_noise_level_db: Mapped[float | None]
    excess_db: Mapped[float | None]
    source_depth_m: Mapped[float | None]
    fitted_angle_deg: Mapped[float | None]
    blade_rate_hz: Mapped[float | None]
    source_bands_db: Mapped[dict[str, float]]
    excess_bands_db: Mapped[dict[str, float]]


class UnexplainedRow(Base):
    """A passage of sound that the vessels in AIS do not explain, whatever made it."""

    __tablename__ = "unexplained"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    peak_s: Mapped[float] = mapped_column(primary_key=True)
    start_s: Mapped[float]
    end_s: Mapped[float]
    # Its level at its peak, and how far that is above what AIS and the background explain.
    level_db: Mapped[float]
    excess_db: Mapped[float]


class LookoutRow(Base):
    """How much of an hour had both audio and AIS, and how much could have shown a hidden vessel."""

    __tablename__ = "lookouts"

    site_id: Mapped[int] = _owner("sites.id", primary_key=True)
    start_s: Mapped[float] = mapped_column(primary_key=True)
    watched_s: Mapped[float]
    noticeable_s: Mapped[float]
