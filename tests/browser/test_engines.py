"""Every figure steps in Firefox and in WebKit, as it does in Chromium."""

import os

import pytest

from tools.browser import IDLE_CONTROLS, PAGES, SITE, firefox, missing_programs, webkit

# Selenium's class for WebKit uses an argument that Selenium has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:setting remote_server_addr")

# Press Forward or Back, work every control, and report whatever is dead or throws.
FAULTS = """
const done = arguments[0], faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
(async () => {
  const figures = [...document.querySelectorAll("mm-figure")];
  while (!figures.every((figure) => figure.player)) await new Promise((go) => setTimeout(go, 50));
  await MathJax.startup.promise;
  for (const figure of figures) {
    const { id, player, shadowRoot } = figure;
    if (!shadowRoot.querySelector(".panel").clientHeight) faults.push(`${id} has no height`);
    const steps = [...shadowRoot.querySelectorAll("button")]
      .filter((button) => /^(Forward|Back) \\(/.test(button.ariaLabel ?? button.title));
    const before = String(player.position);
    const moves = (button) => (button.click(), String(player.position) !== before);
    if (steps.length && !steps.some(moves)) faults.push(`${id} does not step`);
    faults.push(...(IDLE_CONTROLS)(figure));
  }
  const unset = document.querySelector(".math:not(:has(mjx-container)), mjx-merror");
  if (unset) faults.push("a formula is not set");
  return [figures.length, faults];
})().then(done, (error) => done([0, [String(error)]]));
"""


@pytest.fixture(scope="module", params=[firefox, webkit], ids=["firefox", "webkit"])
def driver(request):
    if missing := missing_programs(request.param.__name__):
        reason = f"{' and '.join(missing)} not found; .ci/run shows how to install them"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with request.param() as started:
        started.set_script_timeout(120)
        yield started


@pytest.mark.parametrize("name", PAGES)
def test_every_figure_steps(driver, site, name):
    written = (SITE / "book" / f"{name}.html").read_text("utf-8")
    driver.get(f"{site}/book/{name}.html")
    script = FAULTS.replace("IDLE_CONTROLS", IDLE_CONTROLS)
    assert driver.execute_async_script(script) == [written.count("<mm-figure id="), []]


def test_search_works_from_a_folder(driver):
    driver.get((SITE / "search.html").as_uri() + "?q=lasso")
    first = driver.find_element("css selector", "#search-results a")
    assert "lasso" in first.text
