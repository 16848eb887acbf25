"""One call of `index`: update the site, index the audio, prune, and switch models."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from hullsong.ais.reading import TableHints
from hullsong.audio.discovery import find_audio
from hullsong.bcnn.catalogue import NO_CLASSIFIER, StoredClassifier
from hullsong.clapp.catalogue import Model, are_full_and_pruned
from hullsong.datasets.readers.listing import Listing
from hullsong.db.backend import Locks
from hullsong.db.embedding_store import active_model
from hullsong.db.file_store import store_folder
from hullsong.db.prediction_store import active_classifier
from hullsong.db.recording_store import starts_at_site
from hullsong.db.retention_store import deleted_paths
from hullsong.db.site_store import Site, drop_empty_sites, load_sites, site_named
from hullsong.errors import HullsongError
from hullsong.index.derived import refresh
from hullsong.index.files import missing
from hullsong.index.files.digests import storable
from hullsong.index.ingest.audio import index_audio
from hullsong.index.ingest.backfill import backfill, backfill_levels_of
from hullsong.index.ingest.dataset_labels import apply_listing
from hullsong.index.ingest.deployments import Starts
from hullsong.index.ingest.detecting import update_detectors
from hullsong.index.ingest.every_core import EveryCore
from hullsong.index.ingest.join_checks import check_run
from hullsong.index.ingest.models import Embedder, Labeller, stop_labelling
from hullsong.index.ingest.options import ReadingOptions, SiteOptions
from hullsong.index.ingest.overlaps import check_overlaps
from hullsong.index.ingest.plan import Planner, Survey
from hullsong.index.ingest.prune import prune
from hullsong.index.ingest.site_update import SiteUpdate, update_site
from hullsong.index.ingest.sites import meant_site
from hullsong.index.ingest.tasks import Workers
from hullsong.index.ingest.write import RecordingWriter
from hullsong.index.noise.update import update_noise
from hullsong.index.status import read_status
from hullsong.index.store import RUN_LOCK, Store, default_classifier, wait_for
from hullsong.paths import real_path
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import IndexReport, Skipped

_SET_UP_LOCK = "set-up"
_NO_AUDIO = "no recordings there, such as WAV, FLAC, MP3, M4A, HLS or miniSEED files"


@dataclass(frozen=True)
class IndexJob:
    paths: Sequence[Path]
    dataset: Path | None
    ais_paths: Sequence[Path]
    hints: TableHints
    reading: ReadingOptions
    site: SiteOptions
    model: str | None
    classifier: str | None
    prune: bool
    ray: str | None
    skip_bad_ais: bool = False

    @property
    def corrects_a_site(self) -> bool:
        """Reading options with a site and no files are for the recordings that it has."""
        has_files = self.paths or self.dataset
        return not has_files and self.site.name is not None and self.reading != ReadingOptions()


def run_index(store: Store, job: IndexJob, on_progress: OnProgress) -> IndexReport:
    _check(store, job)
    listing = _read_listing(job.dataset) if job.dataset else None
    audio, skipped = _find_audio(store, job, listing)
    changes_a_model = _changes_a_model(store, job)
    with (
        _workers(job.ray, on_progress) as workers,
        store.turn(on_progress, alone=changes_a_model or job.prune) as locks,
    ):
        database = store.create()
        wait_for(lambda: locks.take(_SET_UP_LOCK), on_progress)
        survey, update = _survey_and_update_site(store, job, audio, on_progress)
        writer = wanted = _writer_for(store, job, has_audio=bool(audio))
        locks.release(_SET_UP_LOCK)

        # A new recording needs the outputs of whichever models serve when it is stored.
        if changes_a_model and audio and _has_every_file(store):
            switch_models(store, job, wanted, workers, on_progress)
        elif changes_a_model and audio:  # The switch must wait for what this run may find.
            with suppress(HullsongError):
                writer = RecordingWriter.with_models_of(store)
        site_id, tally = update.site.id if update.site else None, writer.tally
        folders = [real_path(path) for path in job.paths if path.is_dir()]
        planner = Planner(job.reading, site_id, audio, folders)
        index_audio(database, locks, survey, planner, workers, writer, on_progress)
        with database.writing() as session:  # Their later subfolders inherit from them.
            for folder in folders:
                store_folder(session, storable(folder))

        pruned, gone = 0, list[str]()
        if job.paths or job.prune:
            pruned, gone = prune(store, job.paths, tally.unchanged_ids, drop_deleted=job.prune)
        tally.warnings += _apply_listing_and_tidy(store, locks, job, listing, update.site)
        left_out = switch_models(store, job, wanted, workers, on_progress)
        backfill_levels_of(database, audio, workers, on_progress)
        update_noise(database, on_progress)
        store.refresh_vectors(on_progress)
        left_out += update_detectors(store, on_progress)

        on_progress(Progress("Checking"))
        with database.reading() as session:
            table = store.clip_tables.current(session)
            changed = {read.path for read in tally.times_read}
            checks = [
                *check_run(table, update, tally),
                *check_overlaps(session, tally.earliest_s.keys(), changed),
            ]
            return IndexReport(
                **read_status(table).model_dump(exclude={"skipped", "warnings"}),
                skipped=[*skipped, *update.refused, *tally.skipped],
                warnings=[*update.warnings, *left_out, *gone, *tally.all_warnings(), *checks],
                added=tally.added,
                updated=tally.updated,
                unchanged=len(tally.unchanged_ids),
                pruned=pruned,
                embedded_clips=wanted.embedder.clip_count,
                classified_clips=wanted.labeller.clip_count if wanted.labeller else 0,
                ais_logs=len(update.logs),
                times_read=tally.times_read[:1] + tally.times_read[1:][-1:],
            )


def use_models(
    store: Store, model: str | None, classifier: str | None, on_progress: OnProgress
) -> list[str]:
    """Make these the archive's models, as `index` would. Returns any warnings."""
    if not (model or classifier):
        return []
    options = TableHints(), ReadingOptions(), SiteOptions()
    job = IndexJob((), None, (), *options, model, classifier, prune=False, ray=None)
    with store.database.reading() as session:
        pairs = (model, active_model(session)), (classifier, active_classifier(session))
    if all(name is None or (current and current.name == name) for name, current in pairs):
        return []
    return run_index(store, job, on_progress).warnings


def switch_models(
    store: Store, job: IndexJob, writer: RecordingWriter, workers: Workers, on_progress: OnProgress
) -> list[str]:
    """Give every stored clip the outputs of the writer's models. Returns any warnings."""
    database, warnings = store.database, []
    with database.reading() as session:
        has_model = job.model or active_model(session)
    if job.classifier == NO_CLASSIFIER:
        with database.writing() as session:
            stop_labelling(session)
        refresh.catch_up(database, on_progress)
    if has_model:
        warnings += backfill(database, writer.embedder, workers, on_progress)
    if writer.labeller:
        warnings += backfill(database, writer.labeller, workers, on_progress)
    if writer.labeller and (job.model or job.classifier):
        warnings += _second_tower_warnings(writer.embedder.model, writer.labeller.stored)
    return warnings


def _second_tower_warnings(model: Model, classifier: StoredClassifier) -> list[str]:
    trunk = classifier.card.trunk
    if trunk is None or not are_full_and_pruned(model.backbone, trunk.backbone):
        return []
    return [
        f"{classifier.name} reads another audio tower than {model.name}, so each new clip goes "
        "through both. To index sooner, train a classifier again or run `hullsong models --use "
        f"{default_classifier(model)}`."
    ]


def _check(store: Store, job: IndexJob) -> None:
    """Refuse a job that makes no sense, before anything is written."""
    if job.model:
        store.models.find(job.model)
    store.classifiers.find(job.classifier or NO_CLASSIFIER)
    if job.paths or job.dataset or job.corrects_a_site:
        return
    if job.reading != ReadingOptions():
        raise HullsongError(
            "Options for reading recordings need them: give their folder or --site."
        )
    if not (job.ais_paths or job.model or job.classifier or job.prune or job.site != SiteOptions()):
        raise HullsongError("There is nothing to index: give a folder of recordings.")


def _read_listing(path: Path) -> Listing:
    from hullsong.datasets.readers.layouts import read_listing  # Brings in pandas.

    listing = read_listing(path)
    if not any(file.is_file() for file in listing.by_file()):
        listing.require_audio()
    return listing


def _find_audio(
    store: Store, job: IndexJob, listing: Listing | None
) -> tuple[list[Path], list[Skipped]]:
    """Return the files to look at, and the places that had none."""
    if job.corrects_a_site:
        return _without_deleted_audio(store, _audio_at_site(store, job))
    places = [*job.paths, *(listing.by_file() if listing else ())]
    found = {path: find_audio(path.absolute()) for path in places}
    barren = [
        Skipped(
            path=storable(path), reason=_NO_AUDIO if path.exists() else "no such file or folder"
        )
        for path, audio in found.items()
        if not audio
    ]
    if barren and len(barren) == len(found):
        raise HullsongError(
            f"Found no audio at {barren[0].path} ({barren[0].reason}): check the path."
        )
    resolved = missing.as_stored(file for audio in found.values() for file in audio)
    return list(dict.fromkeys(resolved)), barren


def _audio_at_site(store: Store, job: IndexJob) -> list[Path]:
    with store.database.reading() as session:
        site = site_named(load_sites(session).values(), job.site.name or "")
        stored = starts_at_site(session, site.id) if site else ()
    if not (paths := [Path(path) for path, channel, _ in stored if channel == job.reading.channel]):
        raise HullsongError(f"{job.site.name} has no recordings to correct: see `hullsong status`.")
    return sorted(paths)


def _without_deleted_audio(store: Store, paths: list[Path]) -> tuple[list[Path], list[Skipped]]:
    with store.database.reading() as session:
        deleted = deleted_paths(session)
    reason = "its audio was deleted as asked, so correct its clock on the page's Library tab"
    skipped = [Skipped(path=str(path), reason=reason) for path in paths if str(path) in deleted]
    return [path for path in paths if str(path) not in deleted], skipped


def _workers(ray_address: str | None, on_progress: OnProgress) -> AbstractContextManager[Workers]:
    if ray_address is None:
        return nullcontext(EveryCore())
    from hullsong.index.ingest.cluster import joined

    return joined(ray_address, on_progress)


def _changes_a_model(store: Store, job: IndexJob) -> bool:
    """Others would go on adding the old model's outputs, so such a run works alone."""
    if not store.exists:
        return False
    with store.database.reading() as session:
        pairs = (job.model, active_model(session)), (job.classifier, active_classifier(session))
    return any(name and current and current.name != name for name, current in pairs)


def _has_every_file(store: Store) -> bool:
    with store.database.reading() as session:
        return not missing.missing_under(session, ())


def _survey_and_update_site(
    store: Store, job: IndexJob, audio: Sequence[Path], on_progress: OnProgress
) -> tuple[Survey, SiteUpdate]:
    """Headers come first, as the recordings' times say which deployment is meant."""
    with store.database.reading() as session:
        sites = list(load_sites(session).values())
    site = meant_site(sites, job.site, bool(job.paths or job.dataset), bool(job.ais_paths))
    # No recording is at a site that has yet to be stored, and no site has the id -1.
    planner = Planner(job.reading, (site.id or -1) if site else None, audio)
    survey = planner.survey(store.database, audio, on_progress)
    if site is None:
        return survey, SiteUpdate()
    starts = Starts()
    is_described = job.site.describes_an_instrument or job.site.position not in (
        None,
        *site.positions,
    )
    if len(site.deployments) > 1 or (site.id and is_described):
        starts = _starts(store, site, planner, survey)
    needs_ais = not (job.skip_bad_ais and job.paths)
    return survey, update_site(
        store, site, job.site, starts, job.ais_paths, job.hints, needs_ais, on_progress
    )


def _starts(store: Store, site: Site, planner: Planner, survey: Survey) -> Starts:
    """A file with the time of a stored recording is a copy of it, or has been moved."""
    with store.database.reading() as session:
        stored = starts_at_site(session, site.id)
        given = {str(path): planner.start_s(session, file) for path, file in survey.pending.items()}
    channel = planner.options.channel
    own = {path: start_s for path, its_channel, start_s in stored if its_channel == channel}
    given |= {path: own.get(path) for path in survey.current}
    same_s = set(own.values()).intersection(given.values()) - {None}
    is_known = {path: path in own or start_s in same_s for path, start_s in given.items()}
    return Starts(
        new=[start_s for path, start_s in given.items() if not is_known[path]],
        known=[start_s for path, start_s in given.items() if is_known[path]],
        others=[
            start_s
            for path, its_channel, start_s in stored
            if its_channel != channel or not (path in given or start_s in same_s)
        ],
    )


def _writer_for(store: Store, job: IndexJob, has_audio: bool) -> RecordingWriter:
    """A log on its own does not settle which models the archive will use."""
    model = store.models.find(job.model) if job.model else None
    uses_models = has_audio or model or job.classifier
    classifier = store.classifier_for(job.classifier, model) if uses_models else None
    embedder = Embedder(store, job.model)
    if model:  # Now, or a run that joins a new archive would choose the default.
        embedder.register()
    return RecordingWriter(embedder, Labeller(store.database, classifier) if classifier else None)


def _apply_listing_and_tidy(
    store: Store, locks: Locks, job: IndexJob, listing: Listing | None, site: Site | None
) -> list[str]:
    """Store a data set's labels, and drop the sites that are left empty. Returns any warnings."""
    warnings = list(listing.warnings) if listing else []
    if listing:
        with store.writing() as session:
            channel = job.reading.channel
            warnings += apply_listing(session, listing, channel, keep_sites=site is not None)
    if locks.take(RUN_LOCK):  # Else another run may be about to fill a new site.
        with store.database.writing() as session:
            drop_empty_sites(session, keep_id=site.id if site else None)
        locks.release(RUN_LOCK)
    return warnings
