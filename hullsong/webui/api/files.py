"""Temporary files for downloads and uploads."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from fastapi import Request, Response, UploadFile
from fastapi.responses import FileResponse
from starlette.types import Receive, Scope, Send

from hullsong.errors import UnusableFileError, UnusableFilesError


def download(name: str, write: Callable[[Path], object], is_shown: bool = False) -> FileResponse:
    """Write a temporary file, and send it to be saved under that name, or to be shown first."""
    response = _file_response(name, write, filename=name)
    if is_shown:
        disposition = response.headers["Content-Disposition"]
        response.headers["Content-Disposition"] = disposition.replace("attachment", "inline", 1)
    return response


def media(request: Request, content: bytes, media_type: str) -> Response:
    """Send a sound or a picture, unless the client says that it has this very one."""
    headers = _validators(hashlib.sha256(content).hexdigest())
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if "range" not in request.headers:
        return Response(
            content, headers=headers | {"Accept-Ranges": "bytes"}, media_type=media_type
        )
    return _file_response("media", lambda path: path.write_bytes(content), media_type=media_type)


def _file_response(
    name: str,
    write: Callable[[Path], object],
    filename: str | None = None,
    media_type: str | None = None,
) -> FileResponse:
    """A response from a file supports range requests, which a browser needs to seek in audio."""
    path = Path(mkdtemp(), name)
    try:
        write(path)
        with path.open("rb") as file:
            headers = _validators(hashlib.file_digest(file, "sha256").hexdigest())
    except BaseException:
        shutil.rmtree(path.parent)
        raise
    return _PassingFileResponse(path, headers=headers, media_type=media_type, filename=filename)


def _validators(digest: str) -> dict[str, str]:
    """The tag is of the content, as the file is new each time and a clip's id may be reused."""
    return {"ETag": f'"{digest[:32]}"', "Cache-Control": "private, no-cache"}


class _PassingFileResponse(FileResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            shutil.rmtree(Path(self.path).parent)


@contextmanager
def saved(uploads: list[UploadFile]) -> Iterator[dict[Path, str]]:
    """Save uploads as temporary files, and map each path to the name that it was sent under."""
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
            errors = error.errors if isinstance(error, UnusableFilesError) else [error]
            raise UnusableFilesError(
                [UnusableFileError(names.get(Path(e.path), e.path), e.reason) for e in errors]
            ) from error
