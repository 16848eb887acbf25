"""The page and the API as one application."""

import os
import re
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.formparsers import MultiPartParser

from hullsong.archive import Archive
from hullsong.errors import HullsongError, NotFoundError
from hullsong.webui import views
from hullsong.webui.access import Access, NotAllowedError
from hullsong.webui.api import make_router
from hullsong.webui.examples import Examples
from hullsong.webui.gate import Gate, is_loopback
from hullsong.webui.metrics import metrics_response
from hullsong.webui.mounting import mount_page
from hullsong.webui.phrases import API_PREFIX
from hullsong.webui.request_limits import MAX_FIELD_BYTES, MAX_FILES


def make_app(archive: Archive, access: Access, token: str | None) -> FastAPI:
    # Each file of a form stays in memory up to this size, and a form may have many.
    MultiPartParser.spool_max_size = 64 << 10
    app = FastAPI(
        title="Hullsong",
        openapi_url=f"{API_PREFIX}/openapi.json",
        # Both of FastAPI's documentation pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        form_limits={"max_files": MAX_FILES, "max_part_size": MAX_FIELD_BYTES},
    )
    app.include_router(make_router(archive, access))
    app.get(f"{API_PREFIX}/docs", include_in_schema=False)(
        lambda: HTMLResponse(views.render("api_docs", schema=app.openapi()))
    )
    app.get("/metrics", include_in_schema=False)(lambda: metrics_response(archive))
    app.add_exception_handler(HullsongError, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    mount_page(app, archive, access)
    app.middleware("http")(Gate(token).guard)
    return app


def run_server(
    archive: Archive,
    host: str,
    port: int,
    on_ready: Callable[[str], None],
    token: str | None = None,
    folders: Sequence[Path] = (),
) -> None:
    if not (token or is_loopback(host)):
        raise HullsongError(
            f"Others could reach {host}, so it needs a token: set HULLSONG_TOKEN to a long random "
            "text, or serve on 127.0.0.1."
        )
    if token and not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise HullsongError("The token is too weak: use 16 or more letters, digits or dashes.")
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise HullsongError(f"{absent[0]} is not a folder: check --allow.")
    listener = listen(host, port)
    _allow_many_open_files()
    with listener:
        Examples(archive).delete_old()
        app = make_app(archive, Access(folders, archive.upload_folder), token)
        # Only h11 bounds the address and the headers.
        config = uvicorn.Config(
            app, http="h11", ws="none", log_level="warning", timeout_graceful_shutdown=2
        )
        threading.Thread(target=_warm_up, args=[archive], daemon=True).start()
        name = f"[{host}]" if listener.family == socket.AF_INET6 else host
        on_ready(f"http://{name}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise HullsongError(
            f"Cannot listen on {host}, port {port} ({os.strerror(error.errno or 0)}): choose "
            "another with --host or --port."
        ) from error
    # asyncio turns off Nagle's algorithm only if the socket names its protocol. With it on, each
    # answer's body waits 40 ms for the client to acknowledge the headers.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())


def _allow_many_open_files() -> None:
    """Raise the limit on open files, often 256 or 1,024, as an upload opens all its files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10 * MAX_FILES if hard == resource.RLIM_INFINITY else min(10 * MAX_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _warm_up(archive: Archive) -> None:
    """Resume jobs and load the model ahead of the first search, which reports any failure."""
    with suppress(HullsongError):
        archive.resume_jobs()
        for hit in archive.search("sea", top=1).hits:
            archive.spectrogram(hit.clip_id)


def _explain(_: Request, error: Exception) -> Response:
    """Answer an error with JSON. FastAPI's own answer repeats the input, which may be invalid."""
    status, detail = 400, str(error)
    if isinstance(error, RequestValidationError):
        causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        status, detail = 422, "; ".join(causes)
    elif isinstance(error, NotFoundError | NotAllowedError):
        status = 404 if isinstance(error, NotFoundError) else 403
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
