"""The Clip tab."""

import gradio as gr

from hullsong.analysis.pictures import CONTEXT_S
from hullsong.archive import Archive
from hullsong.webui import views
from hullsong.webui.page.parts import live_view


def build() -> gr.HTML:
    return live_view("clip", views.notice("Open a clip from Search, Overview or Review."))


@views.explained
def show(archive: Archive, clip_id: int) -> str:
    clip = archive.clip(clip_id)
    neighbours = zip(("Earlier", "Later"), archive.neighbours(clip_id), strict=True)
    passages = archive.passages(clip_id=clip_id)
    return views.render(
        "detail", clip=clip, neighbours=neighbours, passages=passages, context_s=CONTEXT_S
    )
