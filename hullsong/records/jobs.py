"""What a background job is asked, and how it stands."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from hullsong.ais.reading import DateOrder
from hullsong.checked import Checked
from hullsong.records.results import IndexReport, TrainReport
from hullsong.records.times import Moment

_Number = Annotated[float, Field(allow_inf_nan=False)]


class IndexOptions(Checked):
    """The arguments of `Archive.index` that say what to read, and how."""

    paths: list[str] = []
    ais: list[str] = []
    at: tuple[_Number, _Number] | None = None
    site: str | None = None
    near_km: _Number | None = None
    clear_km: _Number | None = None
    ignore_moored: bool | None = None
    sensitivity: _Number | str | None = None
    gain_db: _Number | None = None
    peak_volts: _Number | None = None
    sensitivity_column: str | None = None
    depth_m: _Number | None = None
    water_depth_m: _Number | None = None
    seabed: str | None = None
    deployed: Moment | None = None
    timezone: str | None = None
    name_pattern: str | None = None
    clock_shift_s: _Number | None = None
    channel: int = 1
    clip_s: _Number | None = None
    skip_s: _Number | None = None
    columns: dict[str, str] | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None


class JobRequest(IndexOptions):
    """Arguments of `Archive.index`, or with `train`, the kind of model to train on the archive."""

    model: str | None = None
    classifier: str | None = None
    train: Literal["clapp", "bcnn"] | None = None
    # Of training.
    steps: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    folds: Annotated[int, Field(ge=2, le=1_000)] | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        if self.train and given - {"train", "steps", "folds"}:
            raise ValueError("a job that trains does nothing else, so start one for each")
        if self.steps and not self.train:
            raise ValueError("steps are for training, so say which model to train")
        if self.folds and not self.train:
            raise ValueError("folds are for training, so say which model to train")
        return self


class Job(BaseModel):
    """`stage` and `share_done` are known only to the process that runs it."""

    job_id: int
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    created: datetime
    request: JobRequest
    stage: str | None
    share_done: float | None
    report: IndexReport | None
    error: str | None
    # A job that trains has this in place of a `report`.
    trained: TrainReport | None = None

    @property
    def is_unfinished(self) -> bool:
        return self.state in ("queued", "running")
