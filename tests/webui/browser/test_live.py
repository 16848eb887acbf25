"""The Live tab, beside a real watcher and a real webhook."""

import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from hullsong import Archive
from hullsong.records.watching import WatchedSite, WatchSettings
from tests.live.receiver import Receiver
from tests.making import noise, tone, write
from tests.serving import serving
from tests.webui.browser.accessibility import faults_of
from tests.webui.browser.steps import (
    HOSTILE_NAME,
    control,
    fill,
    mistakes,
    press,
    settle,
    visit,
    wait_until_playing,
)

TOKEN = "correct-horse-battery"
LOUD = "125 Hz above -30 dB"


@contextmanager
def watching(archive, audio, page_url):
    site, stop = WatchedSite(paths=[str(audio)], site=HOSTILE_NAME), threading.Event()
    settings = WatchSettings(sites=[site], model="tiny", page_url=page_url)
    watcher = threading.Thread(target=archive.watch, args=[settings], kwargs={"stop": stop})
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()


def arrive(audio, ended_s_ago, sound):
    start = datetime.now(UTC) - timedelta(seconds=ended_s_ago + 30)
    write(audio.parent / "draft.wav", sound).rename(audio / f"rec_{start:%Y%m%d_%H%M%S}.wav")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive(tmp_path_factory.mktemp("live") / "archive") as opened:
        yield opened


@pytest.fixture(scope="module")
def url(archive):
    with serving(archive.folder, token=TOKEN) as address:
        yield address


def test_an_alert_appears_is_confirmed_and_its_link_plays(new_page, archive, url, audio):
    page = new_page()
    visit(page, f"{url}/?tab=live&token={TOKEN}")
    expect(page.get_by_text("No watcher is running")).to_be_visible()
    page.evaluate("window.isFirstLoad = true")
    fill(page, query="125 Hz above")
    with Receiver() as hook, watching(archive, audio, url):
        archive.alerts.add("hum", LOUD, to=hook.url, quiet_minutes=0)
        expect(page.get_by_text("The watcher follows 1 site")).to_be_visible()
        arrive(audio, 200, tone(30, 125))
        first = page.locator(".live-event").last
        expect(first).to_contain_text("Delivered to http://127.0.0.1")
        expect(page.locator(".live-site h3")).to_have_text(HOSTILE_NAME)
        page.wait_for_function("document.querySelector('.minutes img').naturalWidth == 600")

        # The watcher, a destination, a site and an event have all appeared during this typing.
        page.keyboard.type(" -30 dB")
        expect(page.locator("[name=query]")).to_have_value(LOUD)
        press(page, "Confirm")
        assert "Type your name" in mistakes(page)[""]
        fill(page, reviewer="Bo")
        first.locator("audio").evaluate("audio => { audio.loop = true; audio.play(); }")
        wait_until_playing(page, first.locator("audio"))
        press(page, "Confirm")
        expect(first.locator("h3")).to_have_text("hum Confirmed")
        assert [review.reviewer for review in archive.reviews()] == ["Bo"]

        arrive(audio, 100, noise(30)), arrive(audio, 0, tone(30, 125, seed=1))
        expect(page.locator(".live-event")).to_have_count(2)
        expect(first.get_by_role("button", name="Confirm")).to_be_focused()
        assert first.locator("audio").evaluate("audio => !audio.paused")
        link = hook.wait_for(2)[0]["link"]

    press(page, "Preview")
    expect(page.get_by_text("It would have fired")).to_be_visible()
    assert page.evaluate("scrollY") > 0
    expect(page.get_by_text("No watcher is running")).to_be_visible()
    assert faults_of(page) == []
    fill(page, name="<b>again</b>"), press(page, "Save the alert")
    expect(page.locator("[name=query]")).to_have_value("")
    press(page, "Remove hum")
    assert [alert.name for alert in archive.alerts.all()] == ["<b>again</b>"]
    assert page.evaluate("window.isFirstLoad")

    # Someone who has not signed in follows the webhook's link on a phone.
    phone = new_page(color_scheme="dark", viewport={"width": 360, "height": 800})
    phone.goto(link)
    fill(phone, token=TOKEN), control(phone, "Sign in").click(), settle(phone)
    expect(phone.locator("#clip .verdict")).to_contain_text("Bo said")
    phone.locator("audio").evaluate("audio => { audio.play(); }")
    wait_until_playing(phone, phone.locator("audio"))
    press(phone, "Live"), press(phone, "Go to the events")
    expect(phone.locator(".live-event").first).to_be_in_viewport()
    assert faults_of(phone) == []
