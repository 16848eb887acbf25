"""The routes under /api/v1."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import Field
from starlette.types import Receive, Scope, Send

from hullsong.archive import Archive
from hullsong.errors import UnusableFileError
from hullsong.index.conditions import Conditions, Sort
from hullsong.index.results import ClassifyResult, Clip, Findings, SearchResult, Status

PREFIX = "/api/v1"


class SearchParameters(Conditions):
    q: str = Field("", description="A sentence.")
    like: int | None = Field(None, description="A clip's id, as an example.")
    top: int = 10
    clips: bool = Field(False, description="Single clips instead of runs.")
    by_sound: bool = Field(False, description="Read no conditions from the sentence.")
    sort: Sort | None = Field(None, description="Order by the classifier's answer.")
    channel: int = Field(1, description="Of an uploaded example, counted from 1.")


def make_router(archive: Archive) -> APIRouter:
    router = APIRouter(prefix=PREFIX)

    def run_search(asked: SearchParameters, like: Path | int | None) -> SearchResult:
        return archive.search(
            asked.q,
            like=like,
            where=asked.only(list(Conditions.model_fields)),
            top=asked.top,
            clips=asked.clips,
            by_sound=asked.by_sound,
            sort=asked.sort,
            channel=asked.channel,
        )

    @router.get("/search")
    def search(asked: Annotated[SearchParameters, Query()]) -> SearchResult:
        return run_search(asked, asked.like)

    @router.post("/search")
    def search_by_example(
        asked: Annotated[SearchParameters, Query()],
        file: UploadFile,
        q: Annotated[str | None, Form(description="Instead of the query string's.")] = None,
        top: Annotated[int | None, Form(description="Instead of the query string's.")] = None,
    ) -> SearchResult:
        from_form = {name: value for name, value in (("q", q), ("top", top)) if value is not None}
        with _saved([file]) as names:
            return run_search(asked.model_copy(update=from_form), *names)

    @router.post("/classify")
    def classify(
        file: Annotated[list[UploadFile], File()],
        label: Annotated[list[str] | None, Form()] = None,
        channel: Annotated[int, Form()] = 1,
    ) -> ClassifyResult:
        with _saved(file) as names:
            result = archive.classify(list(names), label, channel=channel)
        for each, name in zip(result.results, names.values(), strict=True):
            each.path = name
        return result

    @router.get("/status")
    def status() -> Status:
        return archive.status()

    @router.get("/findings")
    def findings() -> Findings:
        return archive.findings()

    @router.get("/clips/{clip_id}")
    def clip(clip_id: int) -> Clip:
        return archive.clip(clip_id)

    @router.get("/clips/{clip_id}/audio", response_class=Response)
    def audio(clip_id: int) -> Response:
        return _as_file(archive.audio(clip_id), "audio/wav")

    @router.get("/clips/{clip_id}/spectrogram", response_class=Response)
    def spectrogram(clip_id: int) -> Response:
        return Response(archive.spectrogram(clip_id), media_type="image/png")

    return router


def _as_file(content: bytes, media_type: str) -> FileResponse:
    """A browser can seek only in a response that honours ranges, as one from a file does."""
    with NamedTemporaryFile(delete=False) as file:
        file.write(content)
    return _PassingFileResponse(file.name, media_type=media_type)


class _PassingFileResponse(FileResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            Path(self.path).unlink()


@contextmanager
def _saved(uploads: list[UploadFile]) -> Iterator[dict[Path, str]]:
    """Uploads as files, to be decoded like any other, with the names that they were sent under."""
    with TemporaryDirectory() as folder:
        names = {
            Path(folder, str(n)): upload.filename or "the upload"
            for n, upload in enumerate(uploads)
        }
        for path, upload in zip(names, uploads, strict=True):
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
        try:
            yield names
        except UnusableFileError as error:
            raise UnusableFileError(
                names.get(Path(error.path), error.path), error.reason
            ) from error
