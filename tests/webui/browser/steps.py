"""What a person does on the page. Each step waits until the page has answered."""

from tests.making import read_table

HOSTILE_NAME = "=1+1 <b>BOLD</b> ${1+1} {{x}}"


def wait_until_shown(page, selector):
    """Playwright's own waits look less and less often, and so are up to a second late."""
    is_shown = "selector => document.querySelector(selector)?.checkVisibility()"
    page.wait_for_function(is_shown, arg=selector, polling=10)


def settle(page):
    wait_until_shown(page, "#page:not([aria-busy]) [role=tabpanel]")


def visit(page, address):
    page.goto(address)
    settle(page)


def reload(page):
    page.reload()
    settle(page)


def go_back(page):
    page.evaluate(
        "new Promise(done => { addEventListener('popstate', () => done()); history.back(); })"
    )
    settle(page)


def control(page, name):
    named = (page.get_by_role(role, name=name, exact=True) for role in ("button", "link", "tab"))
    return next(named).or_(next(named)).or_(next(named)).first


def press(page, name):
    control(page, name).click()
    settle(page)


def key(page, name):
    page.keyboard.press(name)
    settle(page)


def field(page, label):
    return page.get_by_label(label, exact=True).first


def fill(page, **values):
    """Fields are given by their names."""
    for name, value in values.items():
        page.locator(f"[name={name}]").first.fill(value)


def search(page, text=None):
    if text is not None:
        fill(page, q=text)
    page.locator("#query").press("Enter")
    settle(page)


def understood(page):
    return [tag.strip("× \n") for tag in page.locator(".understood .tag").all_inner_texts()]


def mistakes(page):
    """By the name of the field that each stands beside."""
    return page.evaluate(
        """Object.fromEntries([...document.querySelectorAll('.mistake')].map(message => {
            const home = message.closest('.field');
            const name = home?.dataset.files ?? home?.querySelector('[name]').name;
            return [name ?? '', message.innerText];
        }))"""
    )


def choose(page, button, files, within="#page"):
    with page.expect_file_chooser() as choosing:
        control(page.locator(within), button).click()
    choosing.value.set_files(files)


def download(page, words):
    """The rows of the CSV that is offered after those words."""
    with page.expect_download() as downloading:
        page.locator("p", has_text=words).get_by_role("link", name="CSV").click()
    return read_table(downloading.value.path())


def wait_until_playing(page, player):
    page.wait_for_function("audio => audio.currentTime > 0.1", arg=player.element_handle())
