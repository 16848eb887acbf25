"""What would keep someone from reading the view that a page shows."""

from axe_playwright_python.sync_playwright import Axe

_AXE = Axe().axe_script
# Axe's whole report is slow to send, so the browser picks from it.
_SERIOUS_FAULTS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html}`)"""


def faults_of(page):
    if page.evaluate("typeof axe") == "undefined":
        page.evaluate(_AXE)
    faults = page.evaluate(_SERIOUS_FAULTS)
    width_px = page.evaluate("document.documentElement.scrollWidth")
    return [*faults, "too wide"] if width_px > page.viewport_size["width"] else faults
