"""Mount Gradio in the application, and close the parts of it that the page does not use."""

import os
import re
from collections.abc import Awaitable, Callable
from typing import cast

import gradio as gr
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse
from starlette.datastructures import MutableHeaders

from hullsong.archive import Archive
from hullsong.webui import views
from hullsong.webui.access import Access
from hullsong.webui.page import STYLESHEET, THEME, make_page
from hullsong.webui.phrases import API_PREFIX

_Proceed = Callable[[Request], Awaitable[Response]]
# Gradio's other routes store and serve files, relay web addresses and run ffmpeg.
_USED = re.compile(
    rf"\w+ {API_PREFIX}/.*|(GET|HEAD) (?!/gradio_api/).*|GET /gradio_api/(app_id|info)"
    r"|POST /gradio_api/component_server/?",
    re.DOTALL,
)
# Gradio's own scripts and styles have a hash in their names, so a browser may keep them.
_NAMED_BY_CONTENT = re.compile(r"/assets/[\w.-]+-[\w-]{8,}\.(js|css)")
# Behind a proxy, only the browser knows the page's address. Gradio is given a stand-in, which is
# replaced in the scripts that it writes.
_UNKNOWN_ROOT = "http://root.invalid"
_ROOT_IN_SCRIPTS = re.compile(rf'(?<=[:=]) ?"{re.escape(_UNKNOWN_ROOT)}"(?=[,;}}])')
_ROOT_BY_BROWSER = 'new URL(".", location).href.slice(0, -1)'


def mount_page(app: FastAPI, archive: Archive, access: Access) -> None:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    gr.mount_gradio_app(
        app,
        make_page(archive, access),
        "/",
        server_name="127.0.0.1",
        theme=THEME,
        css_paths=STYLESHEET,
        root_path=_UNKNOWN_ROOT,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
    )
    app.middleware("http")(_keep_to_the_page)


async def _keep_to_the_page(request: Request, proceed: _Proceed) -> Response:
    # Gradio would store the files of a form.
    has_form = request.headers.get("content-type", "").lower().startswith("multipart/")
    path = request.scope["path"]
    if not _USED.fullmatch(f"{request.method} {path}") or (has_form and API_PREFIX not in path):
        return JSONResponse({"detail": "Not Found"}, 404)
    response = await (_adapted_page(request, proceed) if path == "/" else proceed(request))
    if _NAMED_BY_CONTENT.fullmatch(path) and response.status_code == 200:
        response.headers["Cache-Control"] = "private, max-age=31536000, immutable"
    return response


async def _adapted_page(request: Request, proceed: _Proceed) -> Response:
    # The parameters are the page's own. Gradio would take `page` for one of its.
    request.scope["query_string"] = b""
    MutableHeaders(scope=request.scope)["accept-encoding"] = "identity"
    response = cast(StreamingResponse, await proceed(request))
    html = b"".join([cast(bytes, part) async for part in response.body_iterator]).decode()
    # Gradio leaves the page blank if one of its scripts does not arrive.
    html = html.replace("</gradio-app>", f"</gradio-app>{views.render('starting')}")
    return HTMLResponse(_ROOT_IN_SCRIPTS.sub(_ROOT_BY_BROWSER, html), response.status_code)
