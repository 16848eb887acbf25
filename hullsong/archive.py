"""The Python API. The command line, the page and the routes do nothing that is not here.

Modules that are slow to import are imported where they are needed.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Literal, Self

from hullsong.ais.captions import CAPTION_FIELDS, check_caption_fields
from hullsong.ais.geodesy import Position
from hullsong.ais.reading import DateOrder, TableHints
from hullsong.alerting import Alerts
from hullsong.analysis.classification import classify_files
from hullsong.analysis.detection.listing import list_detections
from hullsong.analysis.detection.presence import count_presence
from hullsong.analysis.embedding import embed_inputs
from hullsong.analysis.findings import list_findings
from hullsong.analysis.overview import Overview, read_overview
from hullsong.analysis.pictures import PictureKind
from hullsong.analysis.vessel import read_vessel
from hullsong.bcnn.settings import Training
from hullsong.checked import check_text
from hullsong.clapp.settings import Tuning
from hullsong.datasets.splits import SplitBy
from hullsong.db.clip_store import neighbour_ids
from hullsong.detecting import Detectors
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.export import ExportJob, Format, annotations, run_export
from hullsong.export.presence import write_presence
from hullsong.index.clips import reviews
from hullsong.index.clips.describe import describe_clip, read_sound
from hullsong.index.clips.facts import find_clip
from hullsong.index.clips.listening import read_run
from hullsong.index.files.uploads import keep_uploads
from hullsong.index.ingest.detecting import current_results, update_detector
from hullsong.index.ingest.jobs import JobRunner
from hullsong.index.ingest.options import (
    ReadingOptions,
    SiteOptions,
    deployment_start_s,
    read_curve,
)
from hullsong.index.passages import list_passages, passages_in_clip
from hullsong.index.search.reading import describe_query, read_query
from hullsong.index.search.request import Request, search
from hullsong.index.status import read_status
from hullsong.index.store import Store
from hullsong.learning.report import Evaluation
from hullsong.library import Library
from hullsong.live.status import read_live
from hullsong.paths import AnyPath, Paths, as_given, as_path, as_paths
from hullsong.progress import OnProgress, quietly, warn_only
from hullsong.records.conditions import Conditions, Sort
from hullsong.records.depths import read_seabed
from hullsong.records.detectors import (
    AnnotateReport,
    AnnotationFormat,
    Detections,
    DetectorInfo,
    Period,
    Presence,
    Span,
)
from hullsong.records.embeddings import EmbedResult
from hullsong.records.jobs import Job, JobRequest
from hullsong.records.limits import (
    MAX_LISTED,
    check_count,
    check_job,
    check_labels,
    check_sentences,
    checked_conditions,
    checked_length,
)
from hullsong.records.live import AlertMessage
from hullsong.records.live_status import LiveStatus
from hullsong.records.periods import GivenPeriod, read_period
from hullsong.records.report import NoiseReport
from hullsong.records.results import (
    CheckReport,
    ClassifyResult,
    Clip,
    CompactReport,
    CopyReport,
    Findings,
    IndexReport,
    ModelList,
    MoveReport,
    Passage,
    Reading,
    Review,
    SearchResult,
    Status,
    TrainReport,
)
from hullsong.records.vessels import VesselProfile
from hullsong.records.watching import WatchSettings
from hullsong.training.model_list import list_models
from hullsong.upkeep.compaction import compact_archive
from hullsong.upkeep.copying import copy_archive
from hullsong.upkeep.health import ping
from hullsong.upkeep.relocation import move_recordings, remove_recordings

# A file or a clip's id, or several of them.
Examples = AnyPath | int | Sequence[AnyPath | int]
Lessons = AnyPath | int | Span | Sequence[AnyPath | int | Span]
_MOST_EXAMPLES = 100


class Archive:
    """A folder with a database and a vector index, made by the first `index`.

    One object may be shared among threads. A user's mistake raises HullsongError.
    """

    def __init__(self, folder: AnyPath | None = None, *, database: str | None = None) -> None:
        """`database` is a PostgreSQL URL. Default: $HULLSONG_DB, else SQLite in the folder."""
        folder = folder or os.environ.get("HULLSONG_ARCHIVE") or "hullsong-archive"
        self.folder = as_path(folder).absolute()
        self.upload_folder = self.folder / "uploads"
        self._store = Store(
            self.folder, os.environ.get("HULLSONG_DB") if database is None else database
        )
        self.library = Library(self._store)
        self.detectors = Detectors(self._store)
        self.alerts = Alerts(self._store)
        self._jobs = JobRunner(self._store, self._run_job)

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
        sensitivity: float | AnyPath | None = None,
        gain_db: float | None = None,
        peak_volts: float | None = None,
        sensitivity_column: str | None = None,
        depth_m: float | None = None,
        water_depth_m: float | None = None,
        seabed: str | None = None,
        deployed: datetime | str | None = None,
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
        skip_bad_ais: bool = False,
        ray: str | None = None,
        on_progress: OnProgress = quietly,
    ) -> IndexReport:
        """Add what is new or changed. An option left as None keeps its earlier value.

        `at` is latitude, then longitude. Channels count from 1. `columns`, `date_order` and
        `encoding` are for AIS tables that do not explain themselves. A `model` other than the
        archive's embeds every clip again, and takes over once that is done. Another `classifier`
        labels every clip again in the same way, and "none" labels none. `prune` forgets recordings
        whose files are gone, under `paths` if any are given. `sensitivity` is in decibels, or a
        table of them by frequency, of which `sensitivity_column` chooses one. If it is in dB re
        1 V/µPa, give `gain_db` and the converter's `peak_volts` too. `ray` is the address of a Ray
        cluster, or "local". With `skip_bad_ais`, recordings are indexed even if no log can be read.

        `at`, `sensitivity`, both depths and `seabed` (gravel, sand, silt or clay) describe the
        deployment that starts at `deployed`, a time in UTC. Without that, they describe the
        recordings given, or else the latest deployment.
        """
        from hullsong.index.ingest.run import IndexJob, run_index

        curve = read_curve(sensitivity, gain_db, peak_volts, sensitivity_column)
        job = IndexJob(
            paths=as_paths(paths),
            dataset=as_path(dataset) if dataset else None,
            ais_paths=as_paths(ais),
            hints=TableHints(columns or {}, date_order, encoding),
            reading=ReadingOptions(channel, clip_s, skip_s, timezone, name_pattern, clock_shift_s),
            site=SiteOptions(
                name=site,
                position=Position(*at) if at else None,
                near_km=near_km,
                clear_km=clear_km,
                ignore_moored=ignore_moored,
                sensitivity=curve,
                depth_m=depth_m,
                water_depth_m=water_depth_m,
                seabed=read_seabed(seabed),
                deployed_s=deployment_start_s(deployed),
            ),
            model=model,
            classifier=classifier,
            prune=prune,
            skip_bad_ais=skip_bad_ais,
            ray=ray,
        )
        return run_index(self._store, job, on_progress)

    def watch(
        self,
        settings: WatchSettings | AnyPath,
        *,
        stop: threading.Event | None = None,
        on_alert: Callable[[AlertMessage], None] | None = None,
        log: Callable[[str], None] | None = None,
    ) -> None:
        """Index audio and AIS as they arrive, and send alerts, until `stop` is set.

        `settings` may be the path of a TOML file. `on_alert` is told of each alert once it is
        stored. `log` is told of problems and of their end, and by default they go to `logging`.
        """
        from hullsong.live.settings import read_settings
        from hullsong.live.watcher import watch

        if not isinstance(settings, WatchSettings):
            settings = read_settings(as_path(settings))
        log = log or logging.getLogger("hullsong").warning
        watch(self._store, settings, stop or threading.Event(), on_alert or (lambda _: None), log)

    def search(
        self,
        text: str = "",
        *,
        like: Examples | None = None,
        where: Conditions | None = None,
        top: int = 10,
        clips: bool = False,
        by_sound: bool = False,
        sort: Sort | None = None,
        channel: int = 1,
        caption_fields: Sequence[str] = CAPTION_FIELDS,
    ) -> SearchResult:
        """Search by a sentence, examples (files or clip ids), conditions, or all three.

        `where` overrides conditions read from the sentence; `by_sound` reads none from it.
        `clips` gives single clips instead of runs. `channel` is the example file's. `sort`
        orders by level or by the classifier's answer.
        """
        request = Request(
            text=text,
            examples=_examples(like),
            where=checked_conditions(where),
            by_sound=by_sound,
            sort=sort,
            top=top,
            merge=not clips,
            channel=channel,
            caption_fields=check_caption_fields(caption_fields),
        )
        return search(self._store, request)

    def parse(self, text: str) -> Reading:
        """Say how `search` would read a sentence."""
        with self._store.database.reading() as session:
            return describe_query(read_query(session, text, by_sound=False))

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
        return classify_files(as_paths(paths), labels, channel, chosen, bayesian)

    def embed(
        self,
        paths: Paths = (),
        texts: str | Sequence[str] = (),
        *,
        out: AnyPath | None = None,
        channel: int = 1,
        model: str | None = None,
        on_progress: OnProgress = quietly,
    ) -> EmbedResult:
        """As `hullsong.embed`, by default with this archive's model if it has one."""
        chosen = self._store.models.find(model) if model else self._store.current_model()
        path = as_path(out) if out else None
        return embed_inputs(as_paths(paths), texts, channel, chosen, path, on_progress)

    def status(self) -> Status:
        if not self._store.exists:
            return Status(warnings=[str(EmptyArchiveError(self.folder))])
        with self._store.database.reading() as session:
            return read_status(self._store.clip_tables.current(session))

    def live(self, *, count_events: bool = False) -> LiveStatus:
        """Say whether a watcher runs, in any process, and how its sites stand. Quick at any size.

        `count_events` adds how often each alert has fired, which reads every event.
        """
        return read_live(self._store, time.time(), count_events)

    def ping(self) -> None:
        """Raises HullsongError if the database does not answer. Quick, whatever its size."""
        ping(self._store)

    def check(self, *, repair: bool = False, on_progress: OnProgress = quietly) -> CheckReport:
        """Compare database, index, models and recordings. `repair` mends what can be derived."""
        from hullsong.upkeep.check import check_archive

        return check_archive(self._store, repair, on_progress)

    def move(self, old: AnyPath, new: AnyPath, *, on_progress: OnProgress = quietly) -> MoveReport:
        """Note that the recordings at or under `old` are now at `new`. No file is touched."""
        return move_recordings(self._store, as_path(old), as_path(new), on_progress)

    def remove(self, paths: Paths, *, on_progress: OnProgress = quietly) -> int:
        """Forget the recordings at or under the paths. Their files and their reviews are kept."""
        paths = as_given(paths)
        if "" in paths:  # As from an unset variable. It would mean the working folder.
            raise HullsongError("A path is empty: name the recordings or their folder.")
        return remove_recordings(self._store, as_paths(paths), on_progress)

    def compact(self, *, on_progress: OnProgress = quietly) -> CompactReport:
        """Delete the vectors and predictions of models that are not in use, and free their room."""
        return compact_archive(self._store, on_progress)

    def copy(
        self, folder: AnyPath, *, database: str | None = None, on_progress: OnProgress = quietly
    ) -> CopyReport:
        """Copy the archive to a folder, with its rows in the PostgreSQL `database`, else in SQLite.

        `folder` may be the archive's own, to change only the kind of database.
        """
        counts = copy_archive(self._store, as_path(folder), database, on_progress)
        rows = counts.rows_by_table
        return CopyReport(
            recordings=rows["recordings"],
            clips=rows["clips"],
            reviews=len(self.reviews()),
            files=counts.files,
        )

    def passages(
        self,
        *,
        clip_id: int | None = None,
        site: str | None = None,
        after: datetime | None = None,
        before: datetime | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Passage]:
        """The passages that have some audio, in order of closest approach.

        `clip_id` gives those heard in one clip. Otherwise `site`, `after` and `before` narrow the
        list, and `limit` and `offset` take a page of it.
        """
        span = Conditions.checked(after=after, before=before)
        with self._store.database.reading() as session:
            if clip_id is not None:
                return passages_in_clip(session, clip_id)
            return list_passages(session, site, span, limit, offset)

    def vessel(
        self,
        vessel: int | str,
        *,
        limit: int | None = None,
        offset: int = 0,
        on_progress: OnProgress = quietly,
    ) -> VesselProfile:
        """A vessel's levels, by its MMSI or name. `limit` and `offset` page its passages."""
        return read_vessel(self._store, vessel, limit, offset, on_progress)

    def overview(
        self,
        site: str | None = None,
        *,
        after: datetime | None = None,
        before: datetime | None = None,
        passages: bool = True,
    ) -> Overview:
        """A site's long-term levels, passages and gaps."""
        span = Conditions.checked(after=after, before=before)
        with self._store.database.reading() as session:
            return read_overview(self._store.clip_tables.current(session), site, span, passages)

    def findings(self, *, top: int | None = None) -> Findings:
        """Vessels heard but absent from AIS, and passages that sound unlike their type.

        `top` keeps the first of each list.
        """
        return list_findings(self._store, top)

    def report(
        self,
        out: AnyPath | None = None,
        *,
        site: str | None = None,
        after: datetime | str | None = None,
        before: datetime | str | None = None,
        compare: GivenPeriod | None = None,
        on_progress: OnProgress = quietly,
    ) -> NoiseReport:
        """A site's noise report. With `out`, it is written there as HTML, beside its tables.

        `compare` is another period, as its start and end or as "START/END".
        """
        from hullsong.analysis.noise.report import ReportJob, make_report

        check_text(site=site)
        span = Conditions.checked(after=after, before=before)
        other = None if compare is None else read_period(compare)
        job = ReportJob(as_path(out) if out else None, site, span.after, span.before, other)
        return make_report(self._store, job, on_progress)

    def export(
        self,
        out: AnyPath,
        *,
        format: Format | None = None,
        query: str | None = None,
        like: Examples | None = None,
        where: Conditions | None = None,
        by_sound: bool = False,
        sort: Sort | None = None,
        top: int | None = None,
        hits: bool = False,
        passages: bool = False,
        embeddings: bool = False,
        guesses: bool = False,
        blade_rate: bool | None = None,
        channel: int = 1,
        caption_fields: Sequence[str] = CAPTION_FIELDS,
        on_progress: OnProgress = warn_only,
    ) -> int:
        """Write clips, hits, passages or spectra, in the format of `out`'s ending, and count them.

        A search keeps its `top` clips: by default all that meet its conditions, and the best 100
        of those that only sound can rank. Where AIS or a reviewer confirms a type of vessel,
        `guesses` adds the clips that only sound like it. `blade_rate` says whether to measure that
        from the audio, which by default is done for up to 2,000 rows. `on_progress` is told of
        whatever was left out.
        """
        request = Request(
            text=query or "",
            examples=_examples(like),
            where=checked_conditions(where),
            by_sound=by_sound,
            sort=sort,
            top=top,
            merge=hits,
            channel=channel,
            guesses=guesses,
            caption_fields=check_caption_fields(caption_fields),
        )
        job = ExportJob(as_path(out), format, request, passages, embeddings, blade_rate)
        return run_export(self._store, job, on_progress)

    def teach(
        self,
        name: str,
        *,
        text: str | None = None,
        examples: Lessons = (),
        counter_examples: Lessons = (),
        labels: str | Sequence[str] = (),
        afresh: bool = False,
        channel: int = 1,
        on_progress: OnProgress = quietly,
    ) -> DetectorInfo:
        """Make a detector, or its next version, from a phrase, files, clip ids, spans and reviews.

        Reviews count if they use the name or one of the `labels`, or else the phrase. A new version
        keeps what the last was given, unless `afresh`. `channel` is that of the example files.
        """
        from hullsong.analysis.detection.teaching import Teaching, teach

        words = [labels] if isinstance(labels, str) else list(labels)
        check_text(name=name, text=text, labels=words)
        check_labels(words)
        check_sentences([each for each in (text, *words) if each is not None])
        given = _lessons(examples), _lessons(counter_examples)
        teach(self._store, Teaching(name, text, *given, words, afresh, channel), on_progress)
        return self.detectors.get(name)

    def detect(
        self,
        name: str,
        *,
        min_probability: float | None = None,
        site: str | None = None,
        after: datetime | str | None = None,
        before: datetime | str | None = None,
        out: AnyPath | None = None,
        format: AnnotationFormat | None = None,
        on_progress: OnProgress = quietly,
    ) -> Detections:
        """List a detector's detections: by default, those past its threshold.

        They are also written to `out`, as CSV or for Raven by its ending, or for Audacity.
        """
        span = Conditions.checked(after=after, before=before)
        form = annotations.format_for(as_path(out), format) if out else None
        update_detector(self._store, name, on_progress)
        with current_results(self._store, name) as results:
            found = list_detections(results, min_probability, site, span)
            if out:
                annotations.write_detections(results.table.session, found, as_path(out), form)
        return found

    def presence(
        self,
        name: str,
        *,
        by: Period = "day",
        site: str | None = None,
        after: datetime | str | None = None,
        before: datetime | str | None = None,
        out: AnyPath | None = None,
        on_progress: OnProgress = quietly,
    ) -> Presence:
        """Give the time present and the detections in each period, beside the effort.

        Periods are in UTC. The rows are also written to `out`, as CSV.
        """
        span = Conditions.checked(after=after, before=before)
        update_detector(self._store, name, on_progress)
        with current_results(self._store, name) as results:
            presence = count_presence(results, by, site, span)
        if out:
            write_presence(presence, as_path(out))
        return presence

    def annotate(
        self,
        tables: Paths,
        *,
        audio: Paths = (),
        label: str | None = None,
        label_column: str | None = None,
        site: str | None = None,
        reviewer: str | None = None,
        on_progress: OnProgress = quietly,
    ) -> AnnotateReport:
        """Store the rows of Raven, Audacity, Ketos, APLOSE or CSV tables as reviews, once each.

        `audio` names the recordings, or their folder, through which the times count when a table
        does not say. `label` and `reviewer` are for rows without one, and `site` for clock times.
        """
        from hullsong.upkeep.annotations.importing import AnnotateJob, import_annotations

        check_text(label=label, label_column=label_column, site=site, reviewer=reviewer)
        job = AnnotateJob(as_paths(tables), as_paths(audio), label, label_column, site, reviewer)
        return import_annotations(self._store, job, on_progress)

    def export_reviews(self, out: AnyPath, *, format: AnnotationFormat | None = None) -> int:
        """Write the reviews as a table that `annotate` reads back, and return how many."""
        with self._store.database.reading() as session:
            found = reviews.list_reviews(session)[::-1]
            return annotations.write_reviews(session, found, as_path(out), format)

    def review(
        self,
        clip_ids: int | Sequence[int],
        labels: str | Sequence[str],
        *,
        reviewer: str | None = None,
        note: str = "",
        present: bool = True,
        offset_s: float | None = None,
        duration_s: float | None = None,
        band_hz: tuple[float, float] | None = None,
    ) -> Review:
        """Say that sounds are present in a clip or in neighbouring clips, or that they are absent.

        `offset_s`, counted from the start of the file, and `duration_s` give another span than the
        clips' own. `band_hz` is a low and a high frequency. By default the user's login signs.
        """
        ids = [clip_ids] if isinstance(clip_ids, int) else clip_ids
        check_count(ids, MAX_LISTED, "clips in the verdict", "give it in parts")
        words = [labels] if isinstance(labels, str) else labels
        new = reviews.NewReview(ids, words, present, reviewer, note, offset_s, duration_s, band_hz)
        with self._store.writing() as session:
            return reviews.add_review(session, new)

    def undo_review(self, review_id: int) -> Review:
        with self._store.writing() as session:
            return reviews.undo_review(session, review_id)

    def reviews(self) -> list[Review]:
        """Those not undone, newest first."""
        if not self._store.exists:
            return []
        with self._store.database.reading() as session:
            return reviews.list_reviews(session)

    def keep(self, files: Iterable[tuple[str, BinaryIO]]) -> list[Path]:
        """Copy named streams into `upload_folder`, where they can be indexed."""
        return keep_uploads(self.upload_folder, files)

    def start_job(self, request: JobRequest) -> Job:
        """Index or train in the background. If this process ends first, `resume_jobs` goes on."""
        check_job(request)
        return self._jobs.start(request)

    def resume_jobs(self) -> None:
        self._jobs.resume()

    def jobs(self, *, offset: int = 0) -> list[Job]:
        """The latest 50, or with `offset`, those before that many."""
        return self._jobs.latest(offset)

    def job(self, job_id: int) -> Job:
        return self._jobs.find(job_id)

    def cancel_job(self, job_id: int) -> Job:
        return self._jobs.cancel(job_id)

    def _run_job(self, request: JobRequest, on_progress: OnProgress) -> IndexReport | TrainReport:
        if request.train == "clapp":
            tuning = Tuning.checked(steps=request.steps)
            return self.train_clapp(folds=request.folds, tuning=tuning, on_progress=on_progress)
        if request.train == "bcnn":
            training = Training.checked(steps=request.steps)
            return self.train_bcnn(folds=request.folds, training=training, on_progress=on_progress)
        options = request.model_dump(exclude={"train", "steps", "folds"})
        return self.index(**options, skip_bad_ais=True, on_progress=on_progress)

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
        folds: int | None = None,
        tuning: Tuning | None = None,
        on_progress: OnProgress = quietly,
    ) -> TrainReport:
        """Tune a new model on a data set, or on this archive's labelled clips.

        The archive keeps its current model. After a stop, the same call goes on. `folds` adds a
        cross-validation, grouped by vessel, to the report and leaves the new model as it would be.
        """
        from hullsong.training.data import Data
        from hullsong.training.tuning import train_adapter

        data = Data(as_path(dataset) if dataset else None, split, allow_leaks, folds)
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
        folds: int | None = None,
        training: Training | None = None,
        on_progress: OnProgress = quietly,
    ) -> TrainReport:
        """Train a new classifier, in the same way as `train_clapp`."""
        from hullsong.training.classifier import train_classifier
        from hullsong.training.data import Data

        data = Data(as_path(dataset) if dataset else None, split, allow_leaks, folds)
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
        folds: int | None = None,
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
        second again. `folds` trains both in each of that many folds, grouped by vessel. Only their
        figures and predictions are kept.
        """
        from hullsong.training.data import Data
        from hullsong.training.evaluation import EvaluationJob, run_evaluation
        from hullsong.training.tuning import Protocols

        job = EvaluationJob(
            data=Data(as_path(dataset) if dataset else None, split, allow_leaks, folds),
            only=only,
            model=model,
            classifier=classifier,
            protocols=Protocols(
                ablate, one_percent, as_path(cross_domain) if cross_domain else None
            ),
            seasons=seasons,
            tuning=tuning or Tuning(),
            out=as_path(out) if out else None,
        )
        return run_evaluation(self._store, job, on_progress)

    def clip(self, clip_id: int) -> Clip:
        with self._store.database.reading() as session:
            return describe_clip(session, clip_id)

    def neighbours(self, clip_id: int) -> tuple[int | None, int | None]:
        """The ids of the clips just before and after it."""
        with self._store.database.reading() as session:
            return neighbour_ids(session, find_clip(session, clip_id))

    def audio(
        self, clip_id: int, *, speed: float = 1, context_s: float = 0, then: Sequence[int] = ()
    ) -> bytes:
        """The clip as a levelled 16-bit WAV file, for listening and not for measuring.

        `then` has clips to play after it, such as the rest of a hit, in place of any context.
        """
        from hullsong.audio.preview import playable_wav

        if not (0.25 <= speed <= 32 and 0 <= context_s <= 60):
            raise HullsongError("Give a speed from 0.25 to 32, and from 0 to 60 s of context.")
        with self._store.database.reading() as session:
            if then:
                return playable_wav(read_run(session, [clip_id, *then]), speed)
            return playable_wav(read_sound(session, clip_id, context_s), speed)

    def spectrogram(self, clip_id: int) -> bytes:
        """The clip as a PNG picture."""
        from hullsong.audio.preview import spectrogram_png

        with self._store.database.reading() as session:
            return spectrogram_png(read_sound(session, clip_id))

    def recent_spectrogram(self, site: str, *, before: datetime | str | None = None) -> bytes:
        """A site's ten minutes until now, or until `before`, as a PNG picture with no axes."""
        from hullsong.analysis.pictures.of_minutes import minutes_picture

        end = Conditions.checked(before=before).before
        with self._store.database.reading() as session:
            return minutes_picture(session, site, end.timestamp() if end else time.time())

    def picture(self, clip_id: int, kind: PictureKind) -> bytes:
        """One view of the clip, with axes, as a PNG picture."""
        from hullsong.analysis.pictures.choice import draw_picture

        with self._store.database.reading() as session:
            return draw_picture(session, clip_id, kind)

    def close(self) -> None:
        self._jobs.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _examples(like: Examples | None) -> list[Path | int]:
    given = [like] if isinstance(like, int | str | os.PathLike) else list(like or ())
    check_count(given, _MOST_EXAMPLES, "examples", "leave some out")
    return [each if isinstance(each, int) else checked_length(as_path(each)) for each in given]


def _lessons(examples: Lessons) -> list[Path | int | Span]:
    given = [examples] if isinstance(examples, int | str | os.PathLike | Span) else list(examples)
    check_count(given, _MOST_EXAMPLES, "examples", "give the rest in a second version")
    return [each if isinstance(each, int | Span) else as_path(each) for each in given]
