"""Routes for searching, classifying, embedding and exporting."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Query, Response, UploadFile
from pydantic import Field

from hullsong.archive import Archive
from hullsong.cancellation import stop_if_cancelled
from hullsong.export import SUFFIXES, Format
from hullsong.progress import Progress
from hullsong.records.conditions import Conditions, Sort
from hullsong.records.embeddings import EmbedResult
from hullsong.records.results import ClassifyResult, Findings, Passage, SearchResult
from hullsong.records.times import Moment
from hullsong.webui.api.files import download, saved
from hullsong.webui.api.turns import LONGEST_SEARCH_TURN_S, SEARCHES_AT_ONCE, Turns
from hullsong.webui.examples import Examples
from hullsong.webui.request_limits import check_sent_to_classify


class _Asked(Conditions):
    q: str = Field("", description="A sentence.")
    like: list[int] = Field([], description="A clip's id, as an example. It may be repeated.")
    example: list[str] = Field([], description="A key from /examples. It may be repeated.")
    by_sound: bool = Field(False, description="Read no conditions from the sentence.")
    sort: Sort | None = Field(None, description="Another order than the best match.")

    @property
    def where(self) -> Conditions:
        return self.only(list(Conditions.model_fields))


class SearchParameters(_Asked):
    top: int = 10
    clips: bool = Field(False, description="Single clips instead of runs.")
    channel: int = Field(1, description="Of an uploaded example, counted from 1.")


class ExportParameters(_Asked):
    format: Format = "csv"
    top: int | None = None
    hits: bool = Field(False, description="Runs instead of single clips.")
    passages: bool = False
    embeddings: bool = Field(False, description="For Parquet.")
    guesses: bool = Field(False, description="Also clips that only sound like the type asked for.")
    blade_rate: bool | None = Field(None, description="Measure it. Default: for up to 2,000 rows.")


def add_routes(router: APIRouter, archive: Archive) -> None:
    in_turn = [Depends(Turns().take, scope="function")]
    # Searches that all ran at once would only slow each other, and finish in no fair order.
    searches = Turns(SEARCHES_AT_ONCE, longest_s=LONGEST_SEARCH_TURN_S)

    def alike(asked: _Asked) -> list[Path | int]:
        return [*map(Examples(archive).find, asked.example), *asked.like]

    def run_search(asked: SearchParameters, files: Iterable[Path] = ()) -> SearchResult:
        options = asked.model_dump(include={"top", "clips", "by_sound", "sort", "channel"})
        return archive.search(asked.q, like=[*files, *alike(asked)], where=asked.where, **options)

    @router.get("/search", dependencies=[Depends(searches.take, scope="function")])
    def search(asked: Annotated[SearchParameters, Query()]) -> SearchResult:
        """Search by a sentence, a clip, conditions, or all three."""
        return run_search(asked)

    @router.post("/search", dependencies=in_turn)
    def search_by_example(
        asked: Annotated[SearchParameters, Query()],
        file: Annotated[list[UploadFile], File()],
        q: Annotated[str | None, Form(description="Instead of the query string's.")] = None,
        top: Annotated[int | None, Form(description="Instead of the query string's.")] = None,
    ) -> SearchResult:
        """Search with uploaded recordings as examples, beside any clips."""
        from_form = {name: value for name, value in (("q", q), ("top", top)) if value is not None}
        with saved(file) as names:
            if len(names) > 1:  # One that is too long is named by the search itself.
                check_sent_to_classify(names)
            return run_search(asked.model_copy(update=from_form), names)

    @router.post("/examples", status_code=201)
    def keep_examples(file: Annotated[list[UploadFile], File()]) -> list[str]:
        """Keep recordings for a week, and give the keys by which to search or export with them."""
        archive.ping()  # Or the folder of an archive that has gone would be made anew.
        return Examples(archive).keep((each.filename or "", each.file) for each in file)

    @router.post("/classify", dependencies=in_turn)
    def classify(
        file: Annotated[list[UploadFile], File()],
        label: Annotated[list[str] | None, Form()] = None,
        channel: Annotated[int, Form()] = 1,
    ) -> ClassifyResult:
        """Choose among any labels for each file, and give the classifier's answer."""
        with saved(file) as names:
            check_sent_to_classify(names)
            result = archive.classify(list(names), label, channel=channel)
        for each, name in zip(result.results, names.values(), strict=True):
            each.path = name
        return result

    @router.post("/embed", dependencies=in_turn)
    def embed(
        file: Annotated[list[UploadFile] | None, File()] = None,
        text: Annotated[list[str] | None, Form()] = None,
        channel: Annotated[int, Form()] = 1,
        model: Annotated[str | None, Form()] = None,
    ) -> EmbedResult:
        """Give the vector of each clip of any files, and of any sentences."""
        with saved(file or []) as names:
            check_sent_to_classify(names)
            result = archive.embed(list(names), text or (), channel=channel, model=model)
        for clip in result.clips:
            clip.path = names[Path(clip.path)]
        for skipped in result.skipped:
            skipped.path = names[Path(skipped.path)]
        return result

    @router.get("/passages")
    def passages(
        site: str | None = None,
        after: Moment | None = None,
        before: Moment | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Passage]:
        """The passages that have some audio, or a page of them, in order of closest approach."""
        return archive.passages(site=site, after=after, before=before, limit=limit, offset=offset)

    @router.get("/findings")
    def findings(top: int | None = None) -> Findings:
        """Vessels heard but absent from AIS, and passages that sound unlike their type."""
        return archive.findings(top=top)

    @router.get("/export", response_class=Response, dependencies=in_turn)
    def export(asked: Annotated[ExportParameters, Query()]) -> Response:
        """Download clips, hits, passages or spectra: all of them, or what a search finds.

        The header Hullsong-Warnings has a JSON list of what was left out or not understood.
        """
        return _exported(archive, asked, alike(asked))


def _exported(archive: Archive, asked: ExportParameters, like: list[Path | int]) -> Response:
    warnings: list[str] = []

    def on_progress(now: Progress) -> None:
        stop_if_cancelled()
        if now.warning:
            warnings.append(now.warning)

    def write(path: Path) -> None:
        options = asked.model_dump(exclude={*Conditions.model_fields, "q", "example"})
        options |= {"query": asked.q or None, "where": asked.where, "like": like}
        archive.export(path, on_progress=on_progress, **options)

    what = "passages" if asked.passages else "hits" if asked.hits else "clips"
    what = {"netcdf": "spectra", "geojson": "passages"}.get(asked.format, what)
    stem = f"hullsong-{what}.selections" if asked.format == "raven" else f"hullsong-{what}"
    response = download(f"{stem}{SUFFIXES[asked.format]}", write)
    response.headers["Hullsong-Warnings"] = json.dumps(warnings)
    return response
