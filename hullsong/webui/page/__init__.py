"""The Gradio page.

Its address is its only state. The browser asks `router.answer` for the view at an address, and a
form's action ends in another address. Each tab has its own module.
"""

import json
from pathlib import Path
from typing import Any

import gradio as gr

from hullsong.archive import Archive
from hullsong.webui.access import Access
from hullsong.webui.page.router import answer
from hullsong.webui.request_limits import MAX_FILES, MAX_UPLOAD_BYTES, UPLOAD_TOO_LARGE

STYLESHEET = Path(__file__).with_name("page.css")
# System fonts, because the default theme's come from the internet.
THEME = gr.themes.Base(
    primary_hue="teal",
    neutral_hue="slate",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
).set(body_text_color_subdued="*neutral_600", body_text_color_subdued_dark="*neutral_300")
# They share one scope, and the last starts the page.
_SCRIPTS = "memory patching drawing files player timeline boxes keys navigation".split()
_FRAME = '<p id="banner" role="alert"></p><div id="page" class="view"></div>'


def make_page(archive: Archive, access: Access) -> gr.Blocks:
    def visit(call: dict[str, Any]) -> dict[str, Any]:
        return answer(archive, access, call)

    limit = {"bytes": MAX_UPLOAD_BYTES, "files": MAX_FILES, "refusal": UPLOAD_TOO_LARGE}
    scripts = (Path(__file__).parent / "scripts" / f"{name}.js" for name in _SCRIPTS)
    code = [f"const uploadLimit = {json.dumps(limit)};", *(s.read_text("utf-8") for s in scripts)]
    with gr.Blocks(title="Hullsong", analytics_enabled=False) as page:
        gr.HTML(
            html_template=_FRAME,
            js_on_load="\n".join(code),
            server_functions=[visit],
            apply_default_css=False,
        )
    return page
