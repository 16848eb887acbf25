"""The Classify tab."""

from pathlib import Path

import gradio as gr

from hullsong.archive import Archive
from hullsong.webui import views
from hullsong.webui.page.parts import WITH_SPINNER
from hullsong.webui.request_limits import check_sent_to_classify


def build(archive: Archive) -> None:
    with gr.Row(equal_height=True):
        files = gr.File(
            label="Recordings", file_count="multiple", height=190, elem_id="to-classify"
        )
        labels = gr.Textbox(
            "",
            label="Labels, one to a line",
            placeholder="humpback whale\nsnapping shrimp\nrain\n\nEmpty for the vessel classes",
            lines=6,
        )
    button = gr.Button("Classify", variant="primary", elem_id="run-classify")
    view = gr.HTML(elem_id="classes", apply_default_css=False, min_height=40)

    @views.explained
    def show(paths: list[str] | None, text: str) -> str:
        check_sent_to_classify([*map(Path, paths or ())])
        asked = [label for label in text.splitlines() if label.strip()]
        return views.render("classes", result=archive.classify(paths or (), asked))

    button.click(show, [files, labels], view, **WITH_SPINNER)
