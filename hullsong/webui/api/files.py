"""Temporary files for downloads and uploads."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from fastapi import UploadFile
from fastapi.responses import FileResponse
from starlette.types import Receive, Scope, Send

from hullsong.errors import UnusableFileError


def file_response(name: str, write: Callable[[Path], object], is_download: bool) -> FileResponse:
    """Write a temporary file and send it.

    A response from a file supports range requests, which a browser needs to seek in audio.
    """
    path = Path(mkdtemp(), name)
    try:
        write(path)
    except BaseException:
        shutil.rmtree(path.parent)
        raise
    media_type = "audio/wav" if path.suffix == ".wav" else None
    return _PassingFileResponse(path, media_type=media_type, filename=name if is_download else None)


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
            raise UnusableFileError(
                names.get(Path(error.path), error.path), error.reason
            ) from error
