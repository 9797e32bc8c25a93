"""A figure's size, its full screen, and the links that move it, on a page with text."""

import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import mmviz

TEXT = "<p style='height: 1500px'></p>"


def line(axes, x, step, mark):
    for ax in np.ravel([axes]) if isinstance(axes, list) else [axes]:
        ax.plot([0, 1], [x, step], marker=mark, label="a line")
    return {"$x_n$ & step": f"{x:g}, {step}, {mark}"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    def figure(name, **options):
        controls = {"x": np.arange(20) / 2, "step": mmviz.Steps(3), "mark": ["o", "s"]}
        return mmviz.animate(
            line, name=name, title="A <b> $x_n$", **controls, **options
        )

    grid = np.linspace(-2, 2, 30)
    figures = [
        figure("one"),
        figure("wide", aspect=2),
        figure("three", panels=3),
        mmviz.surface(lambda X, Y, a: np.cos(a * X) + Y**2, grid, grid, a=[1, 2]),
    ]
    body = TEXT.join(f._repr_mimebundle_()[0]["text/html"] for f in figures)
    link = '<a href="?figure=one&x=1.50&mark=s#figure-one">see</a>'
    path = tmp_path_factory.mktemp("page") / "page.html"
    path.write_text(
        '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<body style="max-width: 760px; margin: auto; padding: 0 8px">'
        f"{TEXT}{body}{TEXT}{link}{TEXT}",
        "utf-8",
    )
    return path.as_uri()


def shows(figure, text):
    expect(figure.locator("dd > :first-child").first).to_have_text(text)


def width(figure):
    return figure.locator(".panel").first.bounding_box()["width"]


def fill_the_screen(page, name):
    figure = page.locator(f"#figure-{name}")
    figure.locator("figure").evaluate("f => f.focus({ preventScroll: true })")
    page.keyboard.press("f")
    page.wait_for_function("document.fullscreenElement")
    return figure


def saved(page, figure, kind):
    with page.expect_download() as download:
        figure.get_by_role("button", name=f"Save as {kind}").click()
    return download.value


def test_a_figure_with_an_aspect_fills_the_column_but_stays_legible_on_a_phone(
    visit, url
):
    page = visit(url)
    figure = page.locator("#figure-wide")
    expect(figure.locator("header strong")).to_have_text("A <b> xn")
    figure.get_by_role("button", name="Forward").click()
    expect(figure.locator("figure")).to_have_attribute("data-panels", "wide")
    box = figure.locator(".panel").bounding_box()
    assert box["width"] == 760 and 380 < box["height"] < 430  # the legend adds a little
    page.set_viewport_size({"width": 360, "height": 740})
    expect(figure.locator("figure")).to_have_attribute("data-panels", "1")
    assert figure.locator(".panel").bounding_box()["height"] > 260
    assert figure.locator(".moving path").count() > 0
    shows(figure, "0, 1, o")


@pytest.mark.parametrize("top", [-20, 5, 50, 200])
def test_the_page_stays_put_after_full_screen(visit, url, top):
    page = visit(url)
    page.evaluate(f"scrollBy(0, document.querySelector('mm-figure').offsetTop - {top})")
    before = page.evaluate("scrollY")
    figure = fill_the_screen(page, "one")
    page.keyboard.press("Escape")
    expect(figure.locator("figure.full")).to_have_count(0)
    page.wait_for_timeout(200)
    assert page.evaluate("scrollY") == before


@pytest.mark.parametrize("name", ["one", "wide", "three", "surface"])
@pytest.mark.parametrize("screen", [(1024, 768), (1280, 800), (1920, 1080)])
def test_full_screen_enlarges_every_layout_and_shows_all_of_it(
    visit, url, name, screen
):
    page = visit(url, *screen)
    before = width(page.locator(f"#figure-{name}"))
    figure = fill_the_screen(page, name)
    assert width(figure) > before
    for part in figure.locator(".panel, .desk, header").all():
        expect(part).to_be_in_viewport(ratio=0.99)


def test_a_phone_without_the_full_screen_api_can_fill_and_leave(visit, url):
    page = visit(url, 360, 740, has_touch=True, is_mobile=True)
    page.evaluate("delete Element.prototype.requestFullscreen")
    figure = page.locator("#figure-three")
    figure.get_by_role("button", name="Full screen").tap()
    assert figure.locator("figure").bounding_box()["height"] == 740
    expect(figure).to_have_css("container-type", "normal")  # or Safari traps the figure
    leave = figure.get_by_role("button", name="Leave full screen")
    expect(leave).to_be_in_viewport(ratio=1)
    leave.tap()
    expect(figure.locator("figure.full")).to_have_count(0)


def test_a_clicker_always_steps_in_full_screen(visit, url):
    page = visit(url)
    figure = fill_the_screen(page, "one")
    figure.get_by_role("radio").last.click()
    page.keyboard.press("ArrowRight")
    shows(figure, "0, 1, s")
    figure.locator("input[name=x]").press("ArrowRight")
    shows(figure, "0, 2, s")
    page.keyboard.press("Shift+ArrowRight")
    shows(figure, "0.5, 2, s")


def test_space_plays_after_a_click_but_presses_a_button_reached_by_keyboard(visit, url):
    page = visit(url)
    figure = page.locator("#figure-one")
    figure.get_by_role("button", name="Forward").press(" ")
    shows(figure, "0, 1, o")
    expect(figure.get_by_role("button", name="Play")).to_be_visible()
    figure.get_by_role("button", name="Back (").click()
    expect(figure.locator("figure")).to_be_focused()
    page.keyboard.press(" ")
    expect(figure.get_by_role("button", name="Pause")).to_be_visible()


def test_a_finger_can_reach_each_of_many_stops(visit, url):
    figure = visit(url, 360, 740, has_touch=True, is_mobile=True).locator("#figure-one")
    for name in "Increase x", "Increase x", "Decrease x":
        figure.get_by_role("button", name=name).tap()
    shows(figure, "0.5, 0, o")
    assert figure.locator("input[name=x]").bounding_box()["width"] > 200


def test_a_link_in_the_text_moves_the_figure_and_offers_the_way_back(visit, url):
    page = visit(url)
    page.evaluate("window.samePage = true")
    figure, link = page.locator("#figure-one"), page.get_by_role("link", name="see")
    for go_back in figure.get_by_text("Back to the text").click, page.go_back:
        link.click()
        shows(figure, "1.5, 0, s")
        expect(figure).to_be_in_viewport(ratio=0.9)
        page.keyboard.press("ArrowRight")
        page.keyboard.press("r")
        shows(figure, "1.5, 0, s")  # Reset returns to the link's state
        go_back()
        expect(link).to_be_in_viewport()
    assert page.evaluate("window.samePage")


def test_a_link_keeps_what_it_can_and_says_what_it_cannot(visit, url):
    figure = visit(f"{url}?utm_source=mail&figure=one&x=2").locator("#figure-one")
    shows(figure, "2, 0, o")
    expect(figure.get_by_role("alert")).to_have_count(0)
    figure = visit(f"{url}?figure=one&x=2&step=<b>9").locator("#figure-one")
    shows(figure, "2, 0, o")
    expect(figure.get_by_role("alert")).to_contain_text("asks for step = <b>9, which")


def test_a_surface_keeps_its_rotation_in_a_link_and_in_a_saved_page(
    visit, url, tmp_path
):
    page = visit(url, permissions=["clipboard-read", "clipboard-write"])
    figure, view = page.locator("#figure-surface"), "f => f.player.surface.viewText"
    usual = figure.evaluate(view)
    figure.locator("canvas").press("Shift+ArrowLeft")
    figure.get_by_role("radio").last.click()
    figure.get_by_role("button", name="Copy link").click()
    expect(figure.get_by_role("status")).to_have_text("Link copied")
    saved(page, figure, "HTML").save_as(tmp_path / "live.html")
    for address in (
        page.evaluate("navigator.clipboard.readText()"),
        (tmp_path / "live.html").as_uri(),
    ):
        again = visit(address).locator("#figure-surface")
        assert again.evaluate(view) == figure.evaluate(view) != usual
        expect(again.get_by_role("radio").last).to_be_checked()
    again.get_by_role("radio").first.click()
    assert again.evaluate("f => f.player.position") == [0]


def test_a_saved_picture_carries_its_values_and_is_sharp(visit, url):
    page = visit(f"{url}?figure=one&x=2&step=3")
    svg = ET.parse(saved(page, page.locator("#figure-one"), "SVG").path())
    lines = ["".join(t.itertext()) for t in svg.findall(".//{*}text")]
    assert lines[0] == "A <b> xn"
    for pair in "x = 2", "step = 3", "mark = o", "xn & step = 2, 3, o":
        assert any(pair in text for text in lines)
    with Image.open(
        saved(page, page.locator("#figure-surface"), "PNG").path()
    ) as image:
        relief = np.array(image.convert("L"), int)[:1360, :1360]
    # In an enlarged picture, no edge could be as sudden as this.
    assert (np.abs(np.diff(relief, axis=1)) > 100).sum() > 500


def test_the_controls_work_without_array_with(browser, url):
    page = browser.new_page()
    page.add_init_script("delete Array.prototype.with")
    page.goto(url)
    figure = page.locator("#figure-one")
    figure.get_by_role("button", name="Forward").click()
    figure.get_by_role("radio").last.click()
    shows(figure, "0, 1, s")
    page.close()


def test_an_older_browser_gets_the_picture_and_the_reason(browser, url):
    page = browser.new_page()
    page.add_init_script("delete window.DecompressionStream")
    page.goto(url)
    expect(page.locator("#figure-one img")).to_be_visible()
    expect(page.locator("#figure-one").get_by_text("need Chrome 105")).to_be_visible()
    page.close()
