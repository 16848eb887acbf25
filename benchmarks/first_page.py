"""From pressing Enter to a page of hits with every picture, in Chromium, on a warm server.

Usage: python -m benchmarks.first_page ARCHIVE
"""

import shutil
import sys
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from tests.serving import client, serving

QUERIES = (
    "rain, humpback song, outboard motor, snapping shrimp, sonar pings, wind and waves, "
    "fish chorus, distant ship, dolphin whistles, explosion, engine knock"
).split(", ")
# Timed in the browser, from the key to the first frame in which all is there.
_START = "document.addEventListener('keydown', () => window.began = performance.now(), true)"
_SHOWN = """words => {
  const pictures = [...document.querySelectorAll('.hit img')];
  const isNew = document.querySelector('.understood')?.textContent.includes(words);
  return isNew && pictures.length && pictures.every(p => p.naturalWidth)
    && performance.now() - window.began;
}"""


def time_to_show_ms(browser: Browser, folder: Path, query: str) -> float:
    """A new server and a new context have none of the pictures from before."""
    with serving(folder) as url, client(url) as api, browser.new_context() as context:
        api.get("/search", params={"q": "hiss"}).raise_for_status()  # It waits for the model.
        page = context.new_page()
        page.goto(url)
        page.get_by_text("Try one of these").wait_for(timeout=90_000)
        page.evaluate(_START)
        page.get_by_placeholder("Describe a sound").fill(query)
        page.wait_for_timeout(1000)
        page.keyboard.press("Enter")
        return page.wait_for_function(_SHOWN, arg=query, timeout=90_000).json_value()


def main(folder: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        times_ms = [time_to_show_ms(browser, Path(folder), query) for query in QUERIES]
    print(f"Median {median(times_ms[1:]):.0f} ms, slowest {max(times_ms[1:]):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
