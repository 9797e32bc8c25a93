"""The site around the figures: links, search, menus and paper."""

import base64
import gzip
import html
import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tools.browser import SITE

POSITION = "figure => figure.player.position"


def test_the_front_door_leads_to_the_first_page(visit, site):
    page = visit(f"{site}/")
    page.wait_for_url("**/book/index.html")
    expect(page.locator("article h1")).to_contain_text("MM Algorithms")


@pytest.mark.parametrize(
    ("term", "chapter"), [("k-POD", "missing-data"), ("SQUAREM", "acceleration")]
)
def test_search_finds_a_method(visit, site, term, chapter):
    page = visit(f"{site}/book/cosine.html")
    page.locator(".search-button-field:visible").click()
    page.keyboard.type(term)
    page.keyboard.press("Enter")
    page.wait_for_url("**/search.html*")
    found = page.locator(f"#search-results a[href*='{chapter}.html']").first
    expect(found).to_be_visible(timeout=60_000)


def test_a_copied_link_reopens_the_state(visit, site):
    permissions = ["clipboard-read", "clipboard-write"]
    page = visit(f"{site}/book/cosine.html", permissions=permissions)
    figure = page.locator("#figure-curvature")
    figure.get_by_role("radio").last.check()
    figure.get_by_role("button", name="Forward").click()
    figure.get_by_role("button", name="Copy link").click()
    expect(figure.get_by_role("status")).to_have_text("Link copied")
    link = page.evaluate("navigator.clipboard.readText()")
    assert urlsplit(link).query == "figure=curvature&curvature=0.6&start=3&step=1"
    reopened = visit(link).locator("#figure-curvature")
    assert reopened.evaluate(POSITION) == figure.evaluate(POSITION)
    expect(reopened).to_be_in_viewport(ratio=0.9)


def test_every_link_to_a_figure_names_a_state_that_exists(site):
    pages = {p.name: p.read_text("utf-8") for p in SITE.glob("book/*.html")}
    controls = {
        (page, name): json.loads(gzip.decompress(base64.b64decode(scene)))["controls"]
        for page, text in pages.items()
        for name, scene in re.findall(
            r'id="figure-([^"]+)"[^>]*data-scene="([^"]+)', text
        )
    }
    links = {
        urlsplit(html.unescape(link))
        for text in pages.values()
        for link in re.findall(r'href="([\w-]+\.html\?figure=[^"]*)"', text)
    }
    assert len(links) >= 15
    for link in links:
        settings = dict(parse_qsl(link.query))
        keys = {
            c["name"]: c["keys"] for c in controls[link.path, settings.pop("figure")]
        }
        for name, value in settings.items():
            assert value in keys.get(name, []), link.geturl()


def test_the_theme_button_recolours_the_figures(visit, site):
    page = visit(f"{site}/book/cosine.html")
    curve = page.locator("#figure-steps [stroke='#1f62b5']").first
    expect(curve).to_have_css("stroke", "rgb(31, 98, 181)")
    page.locator(".theme-switch-button:visible").click()
    expect(curve).to_have_css("stroke", "rgb(109, 177, 255)")


@pytest.mark.parametrize("width", [360, 1280])
def test_the_contents_button_works(visit, site, width):
    page = visit(f"{site}/book/cosine.html", width)
    link = page.locator("nav.bd-links a[href='em.html']")
    link.evaluate("link => link.scrollIntoView()")
    page.locator(".primary-toggle:visible").click()
    (
        expect(link).to_be_in_viewport
        if width == 360
        else expect(link).not_to_be_in_viewport
    )()


def test_the_notebook_can_be_downloaded(visit, site):
    page = visit(f"{site}/book/cosine.html")
    page.locator(".dropdown-download-buttons > button").hover()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").click()
    assert "mmviz.Cosine" in download.value.path().read_text("utf-8")


def test_paper_gets_light_figures_and_open_proofs(visit, site):
    page = visit(f"{site}/book/cosine.html", color_scheme="dark")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.get_by_text("By Taylor’s theorem there is a point")).to_be_visible()
    expect(page.locator("figure.dark")).to_have_count(0)
    expect(
        page.locator("mm-figure button:visible, nav.bd-links:visible")
    ).to_have_count(0)


def test_the_summary_prints_on_one_page(visit, site):
    paper = visit(f"{site}/book/summary.html").pdf(
        format="A4", margin=dict.fromkeys(["top", "bottom", "left", "right"], "1cm")
    )
    assert len(re.findall(rb"/Type /Page\b", paper)) == 1


def test_without_scripts_a_picture_shows(visit, site):
    page = visit(f"{site}/book/cosine.html", java_script_enabled=False)
    picture = page.locator("#figure-steps img")
    expect(picture).to_be_visible()
    assert picture.bounding_box()["width"] > 300


def test_a_key_moves_on_to_the_next_figure(visit, site):
    page = visit(f"{site}/book/cosine.html")
    page.locator("#figure-steps").get_by_role("button", name="Full screen").click()
    page.wait_for_function("document.fullscreenElement?.id === 'figure-steps'")
    page.keyboard.press("n")
    page.wait_for_function("document.fullscreenElement?.id === 'figure-newton'")
    page.keyboard.press("PageDown")
    expect(page.locator("#figure-newton input[name=step]")).to_have_value("5")
    expect(page.locator("figure.full")).to_have_count(1)
