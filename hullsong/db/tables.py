"""The schema. Times are seconds since 1970 in UTC. Every change here needs a migration."""

from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

LARGEST_ID = 2**31 - 1
# An id that is never used twice cannot come to mean another clip in a cache or a user's notes.
_IDS_NEVER_REUSED = {"sqlite_autoincrement": True}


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
    type_annotation_map: ClassVar = {float: Double, list[str]: JSON, dict[str, float]: JSON}


class SiteRow(Base):
    __tablename__ = "sites"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    lat: Mapped[float | None]
    lon: Mapped[float | None]
    near_km: Mapped[float]
    clear_km: Mapped[float]
    ignore_moored: Mapped[bool]
    # The stored tracks are complete out to here. Null until a log is read.
    ais_kept_km: Mapped[float | None]
    # Counts the changes to its AIS and its rules, for indexers that hold them in memory.
    ais_revision: Mapped[int] = mapped_column(server_default="0")
    # Pairs of hertz and the dB re 1 µPa that reach full scale.
    sensitivity: Mapped[list[list[float]] | None] = mapped_column(JSON(none_as_null=True))


class FileRow(Base):
    """A path as it was last seen, so that an unchanged file need not be read again."""

    __tablename__ = "files"

    path: Mapped[str] = mapped_column(primary_key=True)
    size_bytes: Mapped[int | None] = mapped_column(BigInteger)
    modified_ns: Mapped[int | None] = mapped_column(BigInteger)
    sha256: Mapped[str | None]
    skip_reason: Mapped[str | None]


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

    site: Mapped[SiteRow] = relationship()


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
    # The verdict that stands. It is worked out from the reviews, so it is no foreign key.
    review_id: Mapped[int | None] = mapped_column(index=True)

    recording: Mapped[RecordingRow] = relationship()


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
    labels: Mapped[list[str]]
    has_vessel: Mapped[bool]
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
    __tablename__ = "models"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    fingerprint: Mapped[str] = mapped_column(unique=True)
    dimensions: Mapped[int]
    is_active: Mapped[bool]


class BlockRow(Base):
    """A model's embeddings for one range of clip ids."""

    __tablename__ = "blocks"

    model_id: Mapped[int] = _owner("models.id", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    # Drawn afresh whenever they change, which tells a stale vector index.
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
    """The fields of a bcnn.prediction.Prediction."""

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
    flags: Mapped[list[str]]


class TrunkStateRow(Base):
    """The audio tower's output before its projection, kept for the next classifier."""

    __tablename__ = "trunk_states"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    trunk: Mapped[str] = mapped_column(primary_key=True)  # A digest of its weights and front end.
    state: Mapped[bytes]  # Little-endian float16.


class VesselRow(Base):
    __tablename__ = "vessels"

    # Negative for a data set's vessel that has no MMSI.
    mmsi: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str | None]
    type: Mapped[str | None]
    length_m: Mapped[float | None]
    simulated: Mapped[bool]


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
    __tablename__ = "contacts"

    clip_id: Mapped[int] = _owner("clips.id", primary_key=True)
    mmsi: Mapped[int] = mapped_column(ForeignKey("vessels.mmsi"), primary_key=True, index=True)
    # A data set may leave any of these unknown.
    range_km: Mapped[float | None] = mapped_column(index=True)
    bearing_deg: Mapped[float | None]
    speed_kn: Mapped[float | None]
    course_deg: Mapped[float | None]
