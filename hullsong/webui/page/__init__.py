"""The Gradio page. Each tab has its own module, and this one links the tabs together."""

from pathlib import Path

import gradio as gr

from hullsong.archive import Archive
from hullsong.webui import views
from hullsong.webui.access import Access
from hullsong.webui.page import classify, detail, library, overview
from hullsong.webui.page.parts import QUIETLY, with_toast
from hullsong.webui.page.review import ReviewTab
from hullsong.webui.page.search import SearchTab

STYLESHEET = Path(__file__).with_name("page.css")
SCRIPT = Path(__file__).with_name("page.js")
# System fonts, because the default theme's come from the internet.
THEME = gr.themes.Base(
    primary_hue="teal",
    neutral_hue="slate",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
).set(body_text_color_subdued="*neutral_600", body_text_color_subdued_dark="*neutral_400")
_HOUR_S = 3600
# Gradio's default is one, so that a colleague's slow search would hold up everyone's.
_EACH_EVENT_AT_ONCE = 4


def make_page(archive: Archive, access: Access) -> gr.Blocks:
    with gr.Blocks(
        title="Hullsong", analytics_enabled=False, delete_cache=(_HOUR_S, 24 * _HOUR_S)
    ) as page:
        heading = gr.HTML(padding=False)
        with gr.Tabs() as tabs:
            with gr.Tab("Search", id="search") as search_tab:
                search = SearchTab(archive)
            with gr.Tab("Clip", id="clip"):
                clip = detail.build()
            with gr.Tab("Overview", id="overview") as tab:
                site = overview.build(archive, tab)
            with gr.Tab("Review", id="review") as tab:
                card = ReviewTab(archive, tab).view
            with gr.Tab("Classify", id="classify"):
                classify.build(archive)
            with gr.Tab("Library", id="library") as tab:
                jobs = library.build(archive, access, tab)

        def open_clip(event: gr.EventData) -> tuple[gr.Tabs, str]:
            return gr.Tabs(selected="clip"), detail.show(archive, int(event.clip))

        def show_heading() -> str:
            return views.render("heading", status=archive.status())

        for view in (search.results, clip, site, card):
            view.select(open_clip, outputs=[tabs, clip], **QUIETLY)
        for view in (search.results, clip):
            view.like(lambda: gr.Tabs(selected="search"), outputs=tabs, **QUIETLY)
            search.follow_likes(view)
        search.results.open(lambda: gr.Tabs(selected="library"), outputs=tabs, **QUIETLY)
        gr.on([page.load, jobs.change], show_heading, outputs=heading, **QUIETLY)
        search.welcome_on([page.load, search_tab.select])
    for event in page.fns.values():
        event.fn = event.fn and with_toast(event.fn)
    return page.queue(default_concurrency_limit=_EACH_EVENT_AT_ONCE, api_open=False)
