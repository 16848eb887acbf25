"""A real browser, and a small archive to point it at."""

import re
import shutil
from datetime import timedelta
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from hullsong import Archive
from tests.building import fill
from tests.making import HERE, NOON, noise, tone, voyage, write, write_ais
from tests.serving import serving
from tests.webui.browser.steps import HOSTILE_NAME

expect.set_options(timeout=60_000)
# The first is Chromium without its window, which opens a page in three quarters of the time.
_PROGRAMS = "chromium-headless-shell", "chromium", "google-chrome"
# Chromium would build the first seven, a spare process and parts of its own window, for every test.
# The list replaces Playwright's, so the rest repeats that.
_UNUSED_FEATURES = """
SpareRendererForSitePerProcess
InitialWebUI PreloadTopChromeWebUI WebUIOmniboxAimPopup WebUIOmniboxFullPopup WebUIOmniboxPopup
WebUIReloadButton AimEnabled AvoidCorsURLLoaderRestartOnRedirect
AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable
HttpsUpgrades LensOverlay MediaRouter NetworkTimeServiceQuerying OptimizationHints PaintHolding
PreconnectToSearch SuppressFullscreenFromUnfocusedView ThirdPartyStoragePartitioning
""".split()
_FEWER_PROCESSES = [
    "--disable-gpu",
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
]
# No page lives long enough to repay the optimising compilers.
_QUICK_COMPILING = "--js-flags=--no-opt --no-maglev --sparkplug"
# Playwright's routes could block other hosts too, but they turn off the browser's cache.
_ONLY_LOOPBACK = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_ELSEWHERE = re.compile(r"(?!(blob:)?http://127\.0\.0\.1:|data:)")


@pytest.fixture(scope="package")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        unused = f"--disable-features={','.join(_UNUSED_FEATURES)}"
        flags = [unused, _QUICK_COMPILING, *_FEWER_PROCESSES, *_ONLY_LOOPBACK]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def new_page(browser):
    """Each is another person's browser.

    Nothing may leave the machine, no script may fail, and no route that the page needs is closed.
    """
    contexts, faults = [], []

    def make(**options):
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(60_000)
        context.on("request", lambda sent: _ELSEWHERE.match(sent.url) and faults.append(sent.url))
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on(
            "response",
            lambda got: got.status == 404 and "/gradio_api/" in got.url and faults.append(got.url),
        )
        return context.new_page()

    yield make
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """At Haro, a tanker for 2:30 at noon, then ten cargo ships and a ferry, one an hour.

    Each of those has one clip. Another site has one clip, with no time.
    """
    folder = tmp_path_factory.mktemp("page")
    fill(folder, partial(_index_ships, folder), key=_index_ships)
    return folder


def _index_ships(folder):
    write(folder / "haro" / "rec_20240301_120000.wav", noise(30), tone(30, 1000), noise(90, 1))
    voyages = [voyage(257000001, 0, name=HOSTILE_NAME)]
    for hour in range(1, 12):
        start = NOON + timedelta(hours=hour)
        write(folder / "haro" / f"rec_{start:%Y%m%d_%H%M%S}.wav", tone(6, 100 + 50 * hour))
        voyages.append(voyage(257000100 + hour, 60 * hour, kind=70 if hour < 11 else 60))
    with Archive(folder / "archive") as archive:
        log = write_ais(folder / "ais.csv", *voyages)
        archive.index(folder / "haro", site="Haro", ais=log, at=HERE, model="tiny")
        archive.index(write(folder / "kiln" / "a.wav", noise(6, 7)), site="Lime Kiln")


@pytest.fixture(scope="module")
def url(folder):
    with serving(folder / "archive") as address:
        yield address
