"""The site around the figures: links, search, menus and paper."""

import base64
import gzip
import html
import json
import re
import shutil
from urllib.parse import parse_qsl, quote, urlsplit

import nbformat
import pytest
from playwright.sync_api import expect

from tools.anchors import anchor
from tools.browser import ROOT, SITE, jupyterlab, settle

POSITION = "figure => figure.player.position"


def test_the_front_door_leads_to_the_first_page(visit, site):
    page = visit(f"{site}/")
    page.wait_for_url("**/book/index.html")
    expect(page.locator("article h1")).to_contain_text("MM Algorithms")


def test_the_search_box_leads_to_results(visit, site):
    page = visit(f"{site}/book/cosine.html")
    page.locator(".search-button-field:visible").click()
    page.keyboard.type("lasso")
    page.keyboard.press("Enter")
    page.locator("#search-results a").first.click()
    page.wait_for_url("**/inequalities.html#*")
    settle(page)
    expect(page.locator(":target > h2")).to_contain_text("lasso")
    expect(page.locator(":target > h2")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("logistic regression", "logistic.html"),
        ("k-POD", "missing-data.html"),
        ("SQUAREM", "acceleration.html#"),
        ("Jensen's inequality", "inequalities.html#"),
        ("weisfeld", "medians.html"),
        ("power_kmeans", "api.html#mmviz.power_kmeans"),
    ],
)
def test_search_from_a_folder_ranks_well_and_reads_well(visit, query, best):
    page = visit(f"{(SITE / 'search.html').as_uri()}?q={quote(query)}", offline=True)
    first = page.locator("#search-results li").first
    assert first.locator("a").get_attribute("href").startswith(f"book/{best}")
    assert len(first.locator("p").inner_text().split()) >= 5
    shown = page.locator("#search-results").inner_text()
    assert not re.search(r"\\|\$|Show the code|Skip to|ax\.plot", shown)


def test_a_query_stays_text(visit, site):
    page = visit(f"{site}/search.html?q={quote('<qqqq>zzzzzz</qqqq>')}")
    expect(page.locator("#search-status")).to_contain_text("“<qqqq>zzzzzz</qqqq>”")


def test_the_first_figure_plays_before_any_formula_is_set(visit, site):
    page = visit("about:blank")
    page.add_init_script(
        """addEventListener("mm-ready", ({ target }) => {
          if (target !== document.querySelector("mm-figure")) return;
          window.formulasSet = document.querySelectorAll("mjx-container").length;
        }, true)"""
    )
    page.goto(f"{site}/book/inequalities.html")
    settle(page)
    assert page.evaluate("formulasSet") == 0
    assert page.locator("article script[type=module]").count() == 1


@pytest.mark.parametrize(
    "place",
    ["principle.html#thm-stationary", "history.html#huber-1964"]
    + ["inequalities.html#equation-eq-soft-threshold", "history.html#bibliography"],
)
def test_a_link_lands_on_its_target(visit, site, place):
    target = visit(f"{site}/book/{place}", 360, 740).locator(":target")
    assert 40 <= target.bounding_box()["y"] <= 160


def test_a_citation_leads_to_its_source(visit, site):
    page = visit(f"{site}/book/history.html")
    page.get_by_role("link", name="Lange (2016)").click()
    expect(page.locator(":target")).to_contain_text("MM Optimization Algorithms")
    expect(page.locator(":target")).to_be_in_viewport()


def test_a_link_lands_on_its_target_in_lab(visit, tmp_path):
    links = {
        "principle.ipynb#cell-id=thm-stationary": "Limit points are stationary",
        "history.ipynb#cell-id=huber-1964": "Robust estimation of a location",
    }
    shutil.copytree(ROOT / "book", tmp_path, dirs_exist_ok=True)
    notebook = nbformat.read(tmp_path / "history.ipynb", 4)
    text = " ".join(f"[go {i}]({link})" for i, link in enumerate(links))
    notebook.cells = [nbformat.v4.new_markdown_cell(text)]
    nbformat.write(notebook, tmp_path / "start.ipynb")
    anchor(tmp_path)
    with jupyterlab(tmp_path) as url:
        page = visit(url.format("start.ipynb"), strict=False)
        for i, words in enumerate(links.values()):
            page.get_by_role("tab", name="start.ipynb").click()
            page.locator("a[href*='/files/']", has_text=f"go {i}").click()
            target = page.locator(".jp-RenderedMySTMarkdown, .myst").get_by_text(words)
            expect(target.first).to_be_in_viewport(timeout=60_000)


def test_a_click_anywhere_on_a_solutions_title_opens_it(visit, site):
    page = visit(f"{site}/book/cosine.html")
    solution = page.locator(".solution").first
    title = solution.locator(".admonition-title")
    width = title.bounding_box()["width"]
    for x in (20, 200, width - 25):  # the first word, the exercise's name, the arrow
        for is_open in (True, False):
            title.click(position={"x": x, "y": 15})
            assert ("toggle-hidden" not in solution.get_attribute("class")) == is_open
    assert urlsplit(page.url).fragment == ""


def test_a_long_formula_breaks_on_a_phone_and_not_on_a_desktop(visit, site):
    page = visit(f"{site}/book/cosine.html", 360, 740)
    formula = page.locator("#thm-quadratic-bound div.math mjx-container").first
    assert formula.evaluate("box => box.scrollWidth <= box.clientWidth")
    broken = formula.bounding_box()["height"]
    page.set_viewport_size({"width": 1280, "height": 900})
    assert formula.bounding_box()["height"] < 0.75 * broken


def test_a_choice_closes_the_contents_drawer(visit, site):
    page = visit(f"{site}/book/cosine.html", 360, 740)
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Exercises").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#exercises > h2")).to_be_in_viewport(timeout=30_000)


@pytest.mark.parametrize(("width", "least"), [(1440, 780), (1920, 1090)])
def test_figures_outgrow_the_text_on_a_wide_screen(visit, site, width, least):
    page = visit(f"{site}/book/cosine.html", width)
    figure, text, left, right = (
        page.locator(selector).first.bounding_box()
        for selector in (
            *("mm-figure", "article section > p"),
            *("#pst-primary-sidebar", "#pst-secondary-sidebar"),
        )
    )
    assert figure["width"] >= least and text["width"] <= 760
    assert left["x"] + left["width"] < figure["x"] < right["x"] - figure["width"]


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


def test_paper_has_no_buttons_and_no_broken_words(visit, site):
    page = visit(f"{site}/book/summary.html", 718)  # A4, less its margins
    page.evaluate("document.getElementById('pst-back-to-top').style.display = 'block'")
    page.emulate_media(media="print")
    expect(page.locator("#pst-back-to-top")).to_be_hidden()
    broken = page.locator(".sheet td a").evaluate_all(
        """links => links.flatMap((link) => {
          const text = document.createTreeWalker(link, NodeFilter.SHOW_TEXT).nextNode();
          return [...text.data.matchAll(/\\w+/g)].filter(({ 0: word, index }) => {
            const range = new Range();
            range.setStart(text, index);
            range.setEnd(text, index + word.length);
            return range.getClientRects().length > 1;
          }).map(([word]) => word);
        })"""
    )
    assert broken == []
    assert page.evaluate("document.querySelector('.sheet').scrollWidth") <= 718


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
