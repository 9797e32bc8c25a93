"""Every page in the contents: served on a desktop, and from a folder on a phone."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tools.browser import IDLE_CONTROLS, PAGES, SITE

UNFOLD = """() => {
  document.querySelectorAll("article details").forEach((node) => (node.open = true));
  document.querySelectorAll(".toggle-hidden .toggle-button").forEach((node) => node.click());
}"""

# Formulas and tables that are cut off, with nothing to say that they scroll.
CUT_WITH_NO_SIGN = """() => [...document.querySelectorAll("div.math mjx-container, table")]
  .map((node) => (node.matches("table") ? node.parentElement : node))
  .filter((box) => box.scrollWidth > box.clientWidth + 4)
  .filter((box) => !getComputedStyle(box, "::before").content.includes("Scroll"))
  .map((box) => box.textContent.slice(0, 60))"""

SMALLEST = """({ player, shadowRoot }) => {
  const all = (selector, root = shadowRoot) => [...root.querySelectorAll(selector)];
  const sizes = (html) => [...html.matchAll(/data-size="([\\d.]+)"/g)].map(([, size]) => +size);
  const moving = player.scene.pieces.flatMap(sizes);
  const drawn = all(".panel > svg").map((svg) =>
    [...sizes(svg.innerHTML), ...moving].reduce((a, b) => Math.min(a, b), 99)
      * svg.clientWidth / 340);
  const written = all("figure :not(svg, svg *)").map((node) =>
    parseFloat(getComputedStyle(node).fontSize));
  const targets = all("button, .handle, label, input[type=range]")
    .filter((node) => node.checkVisibility())
    .map((node) => node.getBoundingClientRect()).flatMap((box) => [box.width, box.height]);
  return { text: Math.min(...drawn, ...written), target: Math.min(...targets) };
}"""


def serious_violations(page):
    options = {
        "resultTypes": ["violations"],
        "preload": False,
    }  # it may not fetch from a folder
    found = Axe().run(page, "article", options).response["violations"]
    return [
        (violation["id"], violation["nodes"][0]["html"][:200])
        for violation in found
        if violation["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize("name", PAGES)
def test_on_a_desktop(visit, site, name):
    page = visit(f"{site}/book/{name}.html")
    assert page.locator(".math:not(:has(mjx-container)), mjx-merror").count() == 0
    if name != "api":  # which explains the dollar signs
        assert "$" not in "".join(page.locator("article :is(p, td)").all_inner_texts())
    figures = page.locator("mm-figure").all()
    names = [figure.get_attribute("id") for figure in figures]
    assert len(set(names)) == len(names)
    for figure in figures:
        assert figure.evaluate(IDLE_CONTROLS) == []
        scene = figure.evaluate(
            "f => [f.player.scene.caption, f.player.scene.description]"
        )
        assert all(scene) and scene[0] != scene[1]
        for slider in figure.get_by_role("slider").all():
            assert slider.get_attribute("aria-label")
            assert slider.get_attribute("aria-valuetext")
    page.evaluate(UNFOLD)
    page.wait_for_timeout(600)  # the theme fades solutions in
    assert serious_violations(page) == []


@pytest.mark.parametrize("name", PAGES)
def test_on_a_dark_phone_from_a_folder(visit, site, name):
    url = (SITE / "book" / f"{name}.html").as_uri()
    page = visit(url, 360, 740, color_scheme="dark", has_touch=True, offline=True)
    page.evaluate(UNFOLD)
    page.wait_for_timeout(600)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(CUT_WITH_NO_SIGN) == []
    for figure in page.locator("mm-figure").all():
        smallest, which = figure.evaluate(SMALLEST), figure.get_attribute("id")
        assert smallest["text"] >= 11 and smallest["target"] >= 39.9, which
        assert figure.locator("figure.dark").count() == 1
        spill = figure.locator("figure").evaluate("f => f.scrollWidth - f.clientWidth")
        assert spill <= 12, which  # a handle may overhang into the margin
    assert serious_violations(page) == []
    assert (SITE / "book" / f"{name}.html").stat().st_size <= 1_500_000
