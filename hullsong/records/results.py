"""What the Python API returns. The commands and the routes print these as their JSON."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from hullsong.bcnn.prediction import Prediction
from hullsong.bcnn.quality import Flag
from hullsong.learning.report import Evaluation
from hullsong.records.conditions import Conditions, Sort

MatchedBy = Literal["ais", "dataset", "review", "sound", "conditions"]
# A hit is likely to hold the described sound from this `match_probability`.
LIKELY = 0.5
NOT_MEASURED = "its levels have not been measured yet"


def to_time(epoch_s: float | None) -> datetime | None:
    return None if epoch_s is None else datetime.fromtimestamp(round(epoch_s, 3), UTC)


class Skipped(BaseModel):
    path: str
    reason: str


class DeploymentStatus(BaseModel):
    """One instrument at a site. `start` is None for the first, and `end` for the latest."""

    start: datetime | None
    end: datetime | None
    lat: float | None
    lon: float | None
    depth_m: float | None
    # Pairs of a frequency in hertz and the level in dB re 1 µPa that reaches full scale there.
    sensitivity: list[list[float]] | None
    water_depth_m: float | None = None
    seabed: str | None = None


class SiteStatus(BaseModel):
    """`lat`, `lon` and `level_unit` are those of its latest deployment."""

    name: str
    lat: float | None
    lon: float | None
    near_km: float
    clear_km: float
    level_unit: str
    recordings: int
    clips: int
    clips_with_vessels: int
    clips_with_no_ship: int
    first: datetime | None
    last: datetime | None
    simulated: bool
    # The time for which it has audio that is neither silent nor clipped. Overlaps count once.
    effort_s: float = 0
    deployments: list[DeploymentStatus] = []


class Status(BaseModel):
    recordings: int = 0
    clips: int = 0
    hours: float = 0
    model: str | None = None
    classifier: str | None = None
    sites: list[SiteStatus] = []
    skipped: list[Skipped] = []
    warnings: list[str] = []
    # The starter models that are newer than those in use.
    newer_models: list[str] = []


class TimeRead(BaseModel):
    path: str
    start: datetime | None


class IndexReport(Status):
    """The totals are the archive's. `skipped`, `warnings` and the rest are this run's."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    pruned: int = 0
    embedded_clips: int = 0
    classified_clips: int = 0
    ais_logs: int = 0
    # A few of the files, to show how their names were read.
    times_read: list[TimeRead] = []

    @property
    def did_nothing(self) -> bool:
        """Files were given, and every one was skipped."""
        return bool(self.skipped) and not (
            self.added + self.updated + self.unchanged + self.ais_logs
        )


class VesselInRange(BaseModel):
    """From AIS, the MMSI, speed, range and bearing are always known. A data set may lack them."""

    mmsi: int | None
    name: str | None
    type: str | None
    length_m: float | None
    speed_kn: float | None
    course_deg: float | None
    range_km: float | None
    bearing_deg: float | None
    draught_m: float | None = None


class Levels(BaseModel):
    """`bands_db` has the decidecade bands that the sample rate covers, by their names in hertz.

    Digital silence has no level: `broadband_db` is None, and `bands_db` is empty.
    """

    unit: str
    broadband_db: float | None
    bands_db: dict[str, float]


class Part(BaseModel):
    """The stretch of one file that a hit or a review covers."""

    path: str
    offset_s: float
    duration_s: float


class Review(BaseModel):
    """What a person said of a stretch of audio, and perhaps of one band in it.

    `path`, `offset_s` and `duration_s` are those of the first of its `parts`. `words` are as they
    were typed, and `labels` are the archive's names for them.
    """

    review_id: int
    path: str
    channel: int
    offset_s: float
    duration_s: float
    labels: list[str]
    reviewer: str
    note: str
    created: datetime
    words: list[str] | None = None
    present: bool = True
    band_hz: tuple[float, float] | None = None
    parts: list[Part] = []


class Clip(BaseModel):
    """`labels` are the best known: a reviewer's, else AIS's or a data set's, else a model's.

    `prediction` is the classifier's whole answer, of which three fields are repeated. `reviews` are
    all that bear on the clip, oldest first, and `review` is the one that has most say.
    """

    clip_id: int
    path: str
    channel: int
    offset_s: float
    duration_s: float
    start: datetime | None
    site: str
    simulated: bool
    caption: str | None
    labels: list[str] | None
    labelled_by: str | None
    probabilities: dict[str, float] | None = None
    vessel_probability: float | None = None
    uncertainty: float | None = None
    prediction: Prediction | None = None
    review: Review | None = None
    shipping_level_dbfs: float | None
    levels: Levels
    vessels: list[VesselInRange]
    reviews: list[Review] = []
    # None if they have not been measured: `check --repair` does that.
    flags: list[Flag] | None = None
    rate_hz: int | None = None
    # It was saved from a stream and has been deleted as asked, so it cannot be played.
    audio_deleted: bool = False


class Hit(Clip):
    """A run of clips, which may go on through several files.

    `offset_s`, `duration_s` and `start` cover as much of the run as lies in `path`, the file of its
    best clip. `clip_ids`, `parts`, `run_start` and `run_duration_s` cover all of it. The other
    fields are the best clip's.
    """

    score: float | None
    matched_by: MatchedBy
    clip_ids: list[int]
    best_offset_s: float
    best_duration_s: float
    run_start: datetime | None = None
    run_duration_s: float = 0
    parts: list[Part] = []
    # The chance that the described sound is in the best clip. None if no description ranked it.
    match_probability: float | None = None


class Passage(BaseModel):
    """A vessel's run inside a site's near radius. Bearing, speed and course are at its closest."""

    site: str
    mmsi: int
    name: str | None
    type: str | None
    label: str
    length_m: float | None
    start: datetime
    closest: datetime
    end: datetime
    closest_km: float
    bearing_deg: float
    speed_kn: float
    course_deg: float | None
    clips: int
    # The recorded clip in which the vessel was nearest.
    clip_id: int
    simulated: bool
    # The broadband level of its loudest clip, whatever else was heard in that.
    peak_level_db: float | None
    level_unit: str
    # All the labels in the verdicts on its clips.
    reviewed_as: list[str]
    clip_ids: list[int]
    # It stays the same when more AIS or more audio arrives.
    passage_id: int = 0
    # Whether AIS shows both its start and its end. If not, a later log may lengthen it.
    complete: bool = False
    draught_m: float | None = None
    # Whether its levels can be trusted. If not, `reasons` says why.
    usable: bool = False
    reasons: list[str] = [NOT_MEASURED]
    # In dB re 1 µPa m, summed over the bands that have a value.
    source_level_db: float | None = None
    radiated_noise_level_db: float | None = None
    # Over JOMOPANS-ECHO's level for its class, speed and length, with both at a depth of 6 m.
    excess_db: float | None = None
    source_depth_m: float | None = None
    # The seabed's critical angle as close ships showed it. It is used if no seabed was given.
    fitted_angle_deg: float | None = None
    blade_rate_hz: float | None = None
    # By the names of the decidecade bands that have a value.
    source_bands_db: dict[str, float] = {}
    excess_bands_db: dict[str, float] = {}

    @property
    def vessel(self) -> str:
        """Its name and MMSI. A vessel that its log keeps anonymous has a negative number."""
        number = f"MMSI {self.mmsi}" if self.mmsi > 0 else "no MMSI"
        return f"{self.name or 'Unnamed'}, {number}"


class Reading(BaseModel):
    """What a sentence asks for. `sound` has the words that would be ranked by sound."""

    conditions: Conditions
    sound: str
    sort: Sort | None
    warnings: list[str]


class SearchResult(BaseModel):
    """`answer` is a sentence to show first, when the hits are only the nearest clips.

    `probably_absent` is None if no sound was described, or if the model cannot hear that sound.
    """

    answer: str | None = None
    probably_absent: bool | None = None
    filters: dict[str, Any]
    understood: list[str]
    # The words that ranked by sound.
    sound: str
    sort: Sort | None
    hits: list[Hit]
    warnings: list[str] = []
    # For "how many…": the passages that AIS confirms, their number, and that of their vessels.
    count: int | None = None
    vessel_count: int | None = None
    passages: list[Passage] = []


class Disagreement(Passage):
    """`disagreeing_clip_ids` are those that sound like `heard_as`, and not like `label`."""

    heard_as: str
    disagreeing_clip_ids: list[int]


class Findings(BaseModel):
    without_ais: list[Hit]
    disagreements: list[Disagreement]
    warnings: list[str]


class Classification(BaseModel):
    """`label` and `probabilities` are the zero-shot answer, and `prediction` is the Bayesian one.

    `probabilities` add up to 1 over the labels. `none_fits` is the chance that none is right.
    A file that cannot be read keeps its place, with neither and with an `error`.
    """

    path: str
    label: str | None = None
    probabilities: dict[str, float] | None = None
    prediction: Prediction | None = None
    simulated: bool = False
    error: str | None = None
    none_fits: float | None = None


class ClassifyResult(BaseModel):
    results: list[Classification]
    model: str
    classifier: str | None


class AisSummary(BaseModel):
    positions: int
    vessels: int
    first: datetime | None
    last: datetime | None
    skipped: dict[str, int]
    simulated: bool
    refused: list[Skipped]
    warnings: list[str]


class ModelInfo(BaseModel):
    name: str
    about: str
    in_use: bool
    # The pretrained network that a search model adapts.
    backbone: str | None = None


class ModelList(BaseModel):
    models: list[ModelInfo]
    classifiers: list[ModelInfo]


class TrainReport(BaseModel):
    model: str
    base: str | None
    steps_kept: int
    evaluation: Evaluation


class Problem(BaseModel):
    """One that is not `repairable` ends with what a person can do."""

    part: Literal["database", "index", "models", "recordings"]
    description: str
    repairable: bool


class CheckReport(BaseModel):
    """`problems` are those that remain."""

    problems: list[Problem] = []
    repaired: list[Problem] = []


class MoveReport(BaseModel):
    moved: int = 0
    skipped: list[Skipped] = []


class CompactReport(BaseModel):
    """How many of each kind of row were deleted."""

    vectors: int
    predictions: int
    trunk_states: int


class CopyReport(BaseModel):
    """`files` counts those of the archive's own folder. Recordings elsewhere are not copied."""

    recordings: int
    clips: int
    reviews: int
    files: int
