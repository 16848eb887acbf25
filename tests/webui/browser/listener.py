"""Sign in and play a clip, as a colleague on another machine would. It prints what it found.

Playwright cannot drive a stock Firefox, so Marionette does, and both run the same scripts.
"""

import json
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from marionette_driver.errors import MarionetteException
from marionette_driver.marionette import Marionette
from playwright.sync_api import Error, sync_playwright

from tests.serving import wait_for

# Nobody has clicked, and the machine may have no loudspeaker.
FIREFOX_SETTINGS = {"media.autoplay.default": 0, "media.cubeb.force_mock_context": True}
TEXT_OF_PAGE = "document.body.innerText"


@contextmanager
def chromium(program, link):
    with sync_playwright() as playwright:
        arguments = ["--autoplay-policy=no-user-gesture-required"]
        browser = playwright.chromium.launch(executable_path=program, args=arguments)
        page = browser.new_context(ignore_https_errors=True).new_page()
        page.goto(link)
        yield page.evaluate, page.context.cookies


@contextmanager
def firefox(program, link):
    with TemporaryDirectory() as profile:
        lines = (f'user_pref("{name}", {json.dumps(v)});' for name, v in FIREFOX_SETTINGS.items())
        Path(profile, "user.js").write_text("\n".join(lines))
        command = [program, "--headless", "--marionette", "--profile", profile]
        with subprocess.Popen(command, stdout=sys.stderr) as process:
            try:
                browser = Marionette("127.0.0.1")
                browser.start_session({"acceptInsecureCerts": True}, timeout=120)
                browser.navigate(link)
                yield lambda code: browser.execute_script(f"return {code}"), browser.get_cookies
            finally:
                process.terminate()


def listen(evaluate, cookies, token):
    def once(selector, code="true"):
        """Run code on an element, until there is one and the result is true."""

        def attempt():
            with suppress(Error, MarionetteException):  # The page may be between two addresses.
                return evaluate(f"(e => e && ({code}))(document.querySelector('{selector}'))")

        try:
            return wait_for(attempt)
        except TimeoutError:
            sys.exit(f"Waited for {selector} on a page that says {evaluate(TEXT_OF_PAGE)!r}.")

    once("#token", "e.value = 'wrong', e.form.submit(), true")
    refusal = once("form [role=alert]", "e.innerText")
    once("#token", f"e.value = '{token}', e.form.submit(), true")
    once(".hit a.button", "e.click(), true")
    once("#clip audio", "e.play(), true")
    once("#clip audio", "e.currentTime > 0.1")
    once("#clip img", "e.naturalWidth")
    (cookie,) = cookies()
    return {
        "refusal": refusal,
        "address": evaluate("location.href"),
        "seconds": once("#clip audio", "e.duration"),
        "cookie": [cookie[name] for name in ("path", "secure", "httpOnly")],
    }


if __name__ == "__main__":
    kind, program, link, token = sys.argv[1:]
    with {"chromium": chromium, "firefox": firefox}[kind](program, link) as browser:
        print(json.dumps(listen(*browser, token)))
