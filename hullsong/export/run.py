"""One export, from the search to the file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from hullsong.atomic import whole_or_absent
from hullsong.db import Session
from hullsong.db.clip_store import clip_ids_in_file_order, has_clips, load_clip_ids, with_ids
from hullsong.db.retention_store import HAS_AUDIO
from hullsong.db.site_store import load_sites
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.export import geojson, rows, spectra, stretches
from hullsong.export.blade_rates import BladeRates
from hullsong.export.csv_file import write_csv
from hullsong.export.job import ExportJob, Format, format_of
from hullsong.index.clips.describe import describe_clips
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.noise.update import update_noise
from hullsong.index.passages import list_passages
from hullsong.index.search.request import Search, check_request, update_noise_for
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import Clip, Passage, SearchResult

_STAGE = "Exporting"
T = TypeVar("T")


def run_export(store: Store, job: ExportJob, on_progress: OnProgress) -> int:
    """All is read from one snapshot, whatever is written to the archive meanwhile."""
    form, request = format_of(job), job.request
    if job.embeddings and (form != "parquet" or job.passages):
        raise HullsongError("Embeddings go with clips or hits in Parquet: name a .parquet file.")
    if form == "netcdf" and job.passages:
        raise HullsongError("netCDF holds spectra: for passages, name a .csv or .geojson file.")
    if form == "netcdf":
        with _snapshot(store) as session:
            return _Export(session, job, form, on_progress).spectra()
    of_passages = job.passages or form == "geojson"
    if is_search := bool(request.text or request.has_more_than_text):
        check_request(request)
    elif request.top or request.merge:
        raise HullsongError("Hits, and a number of them, come from a search: add a query.")
    if of_passages and form not in ("raven", "audio"):
        update_noise(store.database, on_progress)
    elif is_search:
        update_noise_for(store, request, on_progress)
    with _snapshot(store) as session:
        search = None
        if is_search:
            single = replace(request, merge=request.merge and not of_passages)
            search = Search(store, store.clip_tables.current(session), single)
        export = _Export(session, job, form, on_progress)
        if form == "geojson":
            return export.map(store.clip_tables.current(session), search)
        return export.passages(search) if of_passages else export.clips(search)


@contextmanager
def _snapshot(store: Store) -> Iterator[Session]:
    with store.database.reading() as session:
        if not has_clips(session):
            raise EmptyArchiveError(store.folder)
        yield session


@dataclass(frozen=True)
class _Export:
    session: Session
    job: ExportJob
    form: Format
    on_progress: OnProgress

    def passages(self, search: Search | None) -> int:
        passages = self._passages_found(search)
        if self.form in ("raven", "audio"):
            counted = self._counted(passages, len(passages))
            return self._write_stretches(stretches.of_passages(self.session, counted))
        with self._passage_rows(passages) as table:
            return self._write_table(table)

    def map(self, clips: ClipTable, search: Search | None) -> int:
        """A search keeps only the sites of the passages that it finds."""
        passages, sites = self._passages_found(search), list(load_sites(self.session).values())
        if search:
            names = {passage.site for passage in passages}
            sites = [site for site in sites if site.name in names]
        self._tell(list(geojson.omissions(sites)))
        simulated_ids = {each.site_id for each in clips.totals if each.simulated}
        with self._passage_rows(passages) as table, whole_or_absent(self.job.out) as draft:
            return geojson.write_geojson(self.session, draft, sites, simulated_ids, table)

    def spectra(self) -> int:
        from hullsong.export.netcdf import write_netcdf  # Brings in HDF5.

        conditions, warnings = spectra.read_request(self.session, self.job.request)
        site = spectra.choose_site(self.session, conditions)
        source = spectra.SiteSpectra(self.session, site, conditions)
        pieces = map(source.read, self._counted(source.pieces, len(source.pieces)))
        with whole_or_absent(self.job.out) as draft:
            count = write_netcdf(draft, source, pieces)
            warnings = [*warnings, *source.omissions()]
            if not count:
                dates = " on those dates" if conditions.given().keys() - {"sites"} else ""
                cause = f"No minute{dates} has a spectrum at {site.name}: see the archive's status."
                self._tell([cause, *warnings], is_empty=True)
        if not source.is_calibrated:
            warnings.append(
                f"Levels at {site.name} are relative to full scale: give its sensitivity."
            )
        self._tell(warnings)
        return count

    def clips(self, search: Search | None) -> int:
        clips: Iterable[Clip]
        if search:
            found = search.result()
            self._tell([*found.warnings, *_guess_counts(found)], is_empty=not found.hits)
            clips, count = found.hits, len(found.hits)
        else:
            ids = clip_ids_in_file_order(self.session)
            clips = describe_clips(self.session, ids, self.job.request.caption_fields)
            count = len(ids)
        counted = self._counted(clips, count)
        if self.form in ("raven", "audio"):
            return self._write_stretches(stretches.of_clips(self.session, counted, search))
        with self._blade_rates(count) as blade_rates:
            table = rows.of_clips(self.session, counted, search, blade_rates, self.job.embeddings)
            return self._write_table(table)

    def _passages_found(self, search: Search | None) -> list[Passage]:
        passages = search.passages() if search else list_passages(self.session)
        if search:
            self._tell(search.warnings(bool(passages)), is_empty=not passages)
        return passages

    @contextmanager
    def _passage_rows(self, passages: Sequence[Passage]) -> Iterator[rows.Rows]:
        with self._blade_rates(sum(not each.blade_rate_hz for each in passages)) as blade_rates:
            yield rows.of_passages(
                self.session, self._counted(passages, len(passages)), blade_rates
            )

    def _write_table(self, table: rows.Rows) -> int:
        if self.form == "csv":
            return write_csv(self.job.out, list(table.columns), table.rows)
        from hullsong.export.parquet import write_parquet  # Brings in Arrow.

        with whole_or_absent(self.job.out) as draft:
            return write_parquet(draft, table)

    def _write_stretches(self, found: Iterable[stretches.Stretch]) -> int:
        parts = list(found)
        with whole_or_absent(self.job.out) as draft:
            if self.form == "raven":
                return stretches.write_raven(self.session, draft, parts)
            parts = self._with_audio(parts)
            stretches.check_length(parts)
            return stretches.write_audio(self.session, draft, self._counted(parts, len(parts)))

    def _with_audio(self, parts: list[stretches.Stretch]) -> list[stretches.Stretch]:
        wanted = with_ids([part.clip_id for part in parts])
        audible = set(load_clip_ids(self.session, wanted & HAS_AUDIO))
        kept = [part for part in parts if part.clip_id in audible]
        if count := len(parts) - len(kept):
            words = f"The audio of {count:,} of the {len(parts):,} excerpts was deleted as asked."
            self._tell([words], is_empty=not kept)
        return kept

    @contextmanager
    def _blade_rates(self, row_count: int) -> Iterator[BladeRates]:
        blade_rates = BladeRates(self.session, self.job.blade_rate, row_count)
        yield blade_rates
        self._tell(blade_rates.warnings())

    def _counted(self, items: Iterable[T], total: int) -> Iterator[T]:
        for done, item in enumerate(items):
            self.on_progress(Progress(_STAGE, done, total))
            yield item

    def _tell(self, warnings: Sequence[str], is_empty: bool = False) -> None:
        if is_empty:
            cause = " ".join(warnings) or "The search finds none."
            raise HullsongError(f"{cause} Nothing was written.")
        for warning in warnings:
            self.on_progress(Progress(_STAGE, warning=warning))


def _guess_counts(found: SearchResult) -> list[str]:
    guesses = sum(hit.matched_by == "sound" for hit in found.hits)
    if not (guesses and found.filters.get("types")):
        return []
    return [
        f"{guesses:,} of the {len(found.hits):,} rows are guesses at the vessel by its sound: "
        "neither AIS nor a reviewer confirms them."
    ]
