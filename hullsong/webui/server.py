"""The page and the API as one application, on loopback only."""

import os
import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import ip_address

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from hullsong.archive import Archive
from hullsong.errors import HullsongError, NotFoundError
from hullsong.webui.api import PREFIX, make_router
from hullsong.webui.page import STYLESHEET, THEME, make_page

MAX_UPLOAD_BYTES = 1 << 30


def make_app(archive: Archive) -> FastAPI:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    app = FastAPI(
        title="Hullsong",
        openapi_url=f"{PREFIX}/openapi.json",
        # Both of FastAPI's documentation pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(make_router(archive))
    app.add_exception_handler(HullsongError, _explain)
    app = gr.mount_gradio_app(
        app,
        make_page(archive),
        "/",
        server_name="127.0.0.1",
        theme=THEME,
        css_paths=STYLESHEET,
        footer_links=[],
        max_file_size=MAX_UPLOAD_BYTES,
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
    )
    app.middleware("http")(_guard)
    return app


def run_server(archive: Archive, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    if not _is_loopback(host):
        raise HullsongError(
            f"Hullsong has no sign-in, so it will not listen on {host}: serve on 127.0.0.1 and "
            "reach it through an SSH tunnel."
        )
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise HullsongError(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}): choose "
            "another with --port."
        ) from error
    with listener:
        config = uvicorn.Config(make_app(archive), log_level="warning", timeout_graceful_shutdown=2)
        threading.Thread(target=_warm_up, args=[archive], daemon=True).start()
        on_ready(f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _warm_up(archive: Archive) -> None:
    """Load the model now, not during the first search, which will report any failure itself."""
    with suppress(HullsongError):
        archive.search("sea", top=1)


def _explain(_: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NotFoundError) else 400)


async def _guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    """Turn away other sites' pages, also under a name that resolves here, and huge uploads."""
    own_origin = f"{request.url.scheme}://{request.url.netloc}"
    if (
        not _is_loopback(request.url.hostname)
        or request.headers.get("origin", own_origin) != own_origin
    ):
        return JSONResponse(
            {"detail": "Only this machine's own page and programs are served."}, 403
        )
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        return JSONResponse({"detail": "Uploads are limited to 1 GiB: send an excerpt."}, 413)
    return await proceed(request)


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
