"""The Python API. The command line, the page and the routes do nothing that is not here.

Modules that are slow to import are imported where they are needed.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from hullsong.ais.captions import CAPTION_FIELDS, check_caption_fields
from hullsong.ais.geodesy import Position
from hullsong.ais.reading import DateOrder, TableHints
from hullsong.bcnn.catalogue import Classifiers
from hullsong.bcnn.settings import Training
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.clapp.settings import Tuning
from hullsong.datasets.splits import SplitBy
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.index import export
from hullsong.index.classification import classify_files
from hullsong.index.clips import describe_clips, find_clip, read_sound
from hullsong.index.conditions import Conditions, Sort
from hullsong.index.findings import list_findings
from hullsong.index.models import list_models
from hullsong.index.options import ReadingOptions, SiteOptions
from hullsong.index.passages import list_passages
from hullsong.index.results import (
    AisSummary,
    ClassifyResult,
    Clip,
    Findings,
    IndexReport,
    ModelList,
    Passage,
    SearchResult,
    Status,
    TrainReport,
)
from hullsong.index.search import Request, search
from hullsong.index.status import read_status
from hullsong.index.store import Store, default_classifier
from hullsong.learning.report import Evaluation
from hullsong.progress import OnProgress, quietly

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Iterable[AnyPath]


class Archive:
    """A folder with a database and a vector index, made by the first `index`.

    One object may be shared among threads. A user's mistake raises HullsongError.
    """

    def __init__(self, folder: AnyPath | None = None) -> None:
        folder = folder or os.environ.get("HULLSONG_ARCHIVE") or "hullsong-archive"
        self.folder = _path(folder).absolute()
        self._store = Store(self.folder)

    def index(
        self,
        paths: Paths = (),
        *,
        dataset: AnyPath | None = None,
        ais: Paths = (),
        at: tuple[float, float] | None = None,
        site: str | None = None,
        near_km: float | None = None,
        clear_km: float | None = None,
        ignore_moored: bool | None = None,
        timezone: str | None = None,
        name_pattern: str | None = None,
        clock_shift_s: float | None = None,
        channel: int = 1,
        clip_s: float | None = None,
        skip_s: float | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        encoding: str | None = None,
        model: str | None = None,
        classifier: str | None = None,
        prune: bool = False,
        on_progress: OnProgress = quietly,
    ) -> IndexReport:
        """Add what is new or changed. An option left as None keeps its earlier value.

        `at` is latitude, then longitude. Channels count from 1. `columns`, `date_order` and
        `encoding` are for AIS tables that do not explain themselves. A `model` other than the
        archive's embeds every clip again, and takes over once that is done. Another `classifier`
        labels every clip again in the same way, and "none" labels none. `prune` forgets recordings
        whose files are gone, under `paths` if any are given.
        """
        from hullsong.index.pipeline import IndexJob, run_job

        job = IndexJob(
            paths=_paths(paths),
            dataset=_path(dataset) if dataset else None,
            ais_paths=_paths(ais),
            hints=TableHints(columns or {}, date_order, encoding),
            reading=ReadingOptions(channel, clip_s, skip_s, timezone, name_pattern, clock_shift_s),
            site=SiteOptions(site, Position(*at) if at else None, near_km, clear_km, ignore_moored),
            model=model,
            classifier=classifier,
            prune=prune,
        )
        return run_job(self._store, job, on_progress)

    def search(
        self,
        text: str = "",
        *,
        like: AnyPath | int | None = None,
        where: Conditions | None = None,
        top: int = 10,
        clips: bool = False,
        by_sound: bool = False,
        sort: Sort | None = None,
        channel: int = 1,
        caption_fields: Sequence[str] = CAPTION_FIELDS,
    ) -> SearchResult:
        """Search by a sentence, an example (a file or a clip id), conditions, or all three.

        `where` overrides conditions read from the sentence; `by_sound` reads none from it.
        `clips` gives single clips instead of runs. `channel` is the example file's. `sort`
        orders by the classifier's answer.
        """
        request = Request(
            text=text,
            like=like if like is None or isinstance(like, int) else _path(like),
            where=where or Conditions(),
            by_sound=by_sound,
            sort=sort,
            top=top,
            merge=not clips,
            channel=channel,
            caption_fields=check_caption_fields(caption_fields),
        )
        return search(self._store, request)

    def classify(
        self,
        paths: Paths,
        labels: Sequence[str] | None = None,
        *,
        channel: int = 1,
        model: str | None = None,
        classifier: str | None = None,
    ) -> ClassifyResult:
        """As `hullsong.classify`, by default with this archive's models if it has any."""
        chosen = self._store.models.find(model) if model else self._store.current_model()
        bayesian = self._store.classifier_for(classifier, chosen)
        return classify_files(_paths(paths), labels, channel, chosen, bayesian)

    def status(self) -> Status:
        if not self._store.exists:
            return Status(warnings=[str(EmptyArchiveError(self.folder))])
        with self._store.database.reading() as session:
            return read_status(session)

    def passages(self) -> list[Passage]:
        """Every passage with some audio, in order of closest approach."""
        with self._store.database.reading() as session:
            return list_passages(session)

    def findings(self) -> Findings:
        """Vessels heard while AIS shows none, and passages that sound unlike their type."""
        return list_findings(self._store)

    def export(
        self,
        out: AnyPath,
        *,
        query: str | None = None,
        top: int | None = None,
        passages: bool = False,
        caption_fields: Sequence[str] = CAPTION_FIELDS,
    ) -> int:
        """Write clips or passages as CSV, and return the number of rows.

        A query keeps its `top` clips: by default all that meet its conditions, and the best 100
        of those that only sound can rank.
        """
        fields = check_caption_fields(caption_fields)
        if not self.status().clips:
            raise EmptyArchiveError(self.folder)
        found = None
        if query is not None:
            found = search(self._store, Request(query, top=top, merge=False, caption_fields=fields))
            if not found.hits:
                raise HullsongError(f"{found.warnings[0]} Nothing was written.")
        with self._store.database.reading() as session:
            if passages:
                return export.export_passages(session, _path(out), found)
            if found:
                return export.export_hits(_path(out), found)
            return export.export_clips(session, _path(out), fields)

    def models(self) -> ModelList:
        """Choose one with `index(model=name)` or `index(classifier=name)`."""
        return list_models(self._store)

    def train_clapp(
        self,
        dataset: AnyPath | None = None,
        *,
        name: str | None = None,
        base: str | None = None,
        backbone: str | None = None,
        split: SplitBy = "vessel",
        allow_leaks: bool = False,
        tuning: Tuning | None = None,
        on_progress: OnProgress = quietly,
    ) -> TrainReport:
        """Tune a new model on a data set, or on this archive's labelled clips.

        The archive keeps its current model. After a stop, the same call goes on.
        """
        from hullsong.index.study_data import Data
        from hullsong.index.tuning import train_adapter

        data = Data(_path(dataset) if dataset else None, split, allow_leaks)
        return train_adapter(
            self._store, data, name, base, backbone, tuning or Tuning(), on_progress
        )

    def train_bcnn(
        self,
        dataset: AnyPath | None = None,
        *,
        name: str | None = None,
        split: SplitBy = "vessel",
        allow_leaks: bool = False,
        training: Training | None = None,
        on_progress: OnProgress = quietly,
    ) -> TrainReport:
        """Train a new classifier, in the same way as `train_clapp`."""
        from hullsong.index.classifier_training import train_classifier
        from hullsong.index.study_data import Data

        data = Data(_path(dataset) if dataset else None, split, allow_leaks)
        return train_classifier(self._store, data, name, training or Training(), on_progress)

    def evaluate(
        self,
        dataset: AnyPath | None = None,
        *,
        only: Literal["clapp", "bcnn"] | None = None,
        model: str | None = None,
        classifier: str | None = None,
        split: SplitBy = "vessel",
        allow_leaks: bool = False,
        cross_domain: AnyPath | None = None,
        one_percent: bool = False,
        ablate: bool = False,
        seasons: bool = False,
        tuning: Tuning | None = None,
        out: AnyPath | None = None,
        on_progress: OnProgress = quietly,
    ) -> Evaluation:
        """Score the search model and the classifier beside baselines, and write a report to `out`.

        `cross_domain`, `one_percent` and `ablate` tune the first further, and `seasons` trains the
        second again. Only their figures are kept.
        """
        from hullsong.index.evaluation import EvaluationJob, run_evaluation
        from hullsong.index.study_data import Data
        from hullsong.index.tuning import Protocols

        job = EvaluationJob(
            data=Data(_path(dataset) if dataset else None, split, allow_leaks),
            only=only,
            model=model,
            classifier=classifier,
            protocols=Protocols(ablate, one_percent, _path(cross_domain) if cross_domain else None),
            seasons=seasons,
            tuning=tuning or Tuning(),
            out=_path(out) if out else None,
        )
        return run_evaluation(self._store, job, on_progress)

    def clip(self, clip_id: int) -> Clip:
        with self._store.database.reading() as session:
            return next(describe_clips(session, [find_clip(session, clip_id).id]))

    def audio(self, clip_id: int) -> bytes:
        """The clip as a levelled 16-bit WAV file, for listening and not for measuring."""
        from hullsong.audio.preview import playable_wav

        with self._store.database.reading() as session:
            return playable_wav(read_sound(session, clip_id))

    def spectrogram(self, clip_id: int) -> bytes:
        """The clip as a PNG picture."""
        from hullsong.audio.preview import spectrogram_png

        with self._store.database.reading() as session:
            return spectrogram_png(read_sound(session, clip_id))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def classify(
    paths: Paths,
    labels: Sequence[str] | None = None,
    *,
    channel: int = 1,
    model: str = DEFAULT_MODEL,
    classifier: str | None = None,
) -> ClassifyResult:
    """For each file, a choice among any labels and the classifier's answer. Needs no archive."""
    chosen = Catalogue().find(model)
    bayesian = Classifiers().find(classifier or default_classifier(chosen))
    return classify_files(_paths(paths), labels, channel, chosen, bayesian)


def read_ais(
    paths: Paths,
    *,
    positions: AnyPath | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
) -> AisSummary:
    """Say what AIS files hold. With `positions`, also write every position there as CSV."""
    from hullsong.index.ais_summary import summarise_logs

    hints = TableHints(columns or {}, date_order, encoding)
    return summarise_logs(_paths(paths), hints, _path(positions) if positions else None)


def simulate(
    folder: AnyPath,
    *,
    hours: float = 4,
    seed: int = 0,
    rate_hz: int = 16_000,
    duty_cycle: float = 1,
    on_progress: OnProgress = quietly,
) -> None:
    """Write a simulated harbour: `audio/`, `ais.nmea`, `truth.csv` and `site.json`."""
    from hullsong.datasets.simulator.folder import write_harbour

    write_harbour(_path(folder), hours, seed, rate_hz, duty_cycle, on_progress)


def _path(path: AnyPath) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on "~name.wav".)


def _paths(paths: Paths) -> list[Path]:
    return [_path(paths)] if isinstance(paths, str | os.PathLike) else [*map(_path, paths)]
