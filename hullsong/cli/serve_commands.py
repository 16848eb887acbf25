"""Commands that end with the page open."""

import os
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Option

from hullsong.archive import Archive
from hullsong.cli import display, options
from hullsong.cli.demo import run_demo
from hullsong.cli.paths import path

Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")]


def serve(
    host: Annotated[
        str, Option("--host", metavar="HOST", help="Beyond loopback, HULLSONG_TOKEN must be set.")
    ] = "127.0.0.1",
    port: Port = 7860,
    allow: Annotated[
        list[Path] | None,
        Option(
            metavar="FOLDER", parser=path, help="Let the page and the API index what is in here."
        ),
    ] = None,
    device: options.Device = None,
    archive: options.ArchiveFolder = None,
) -> None:
    """Serve the page and the HTTP API."""
    from hullsong.webui.server import run_server

    with Archive(archive) as opened:
        run_server(opened, host, port, _announce, os.environ.get("HULLSONG_TOKEN"), allow or ())


def demo(
    should_serve: Annotated[
        bool, Option("--serve/--no-serve", help="Open the page at the end.")
    ] = True,
    port: Port = 7860,
    model: options.Model = None,
    device: options.Device = None,
    archive: options.ArchiveFolder = None,
) -> None:
    """Simulate a harbour, index it, search it, teach it its whale, and write its noise report."""
    with Archive(archive) as opened:
        run_demo(opened, model)
        if should_serve:
            from hullsong.webui.server import run_server

            run_server(opened, "127.0.0.1", port, _open_page)


def _announce(url: str) -> None:
    display.errors.print(f"Hullsong is at {url} (Ctrl-C stops it).")


def _open_page(url: str) -> None:
    _announce(url)
    # With no display, Python would start a text browser in this terminal.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        webbrowser.open(url)
