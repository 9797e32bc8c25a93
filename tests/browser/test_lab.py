"""Figures as live widgets in a real JupyterLab."""

import shutil
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

from tools.browser import ROOT, ask_kernel, jupyterlab, run_all, write_notebook

LINKED = """
import ipywidgets, mmviz
figure = mmviz.animate(lambda ax, a: ax.plot([0, 1], [0, a]), a=range(10))
seen, twin = [], ipywidgets.IntSlider()
figure.observe(lambda change: seen.append(change.new), "a")
ipywidgets.link((figure, "a"), (twin, "value"))
figure
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(browser, folder):
    write_notebook(folder / "linked.ipynb", LINKED)
    write_notebook(folder / "boxed.ipynb", LINKED + "\nipywidgets.VBox([figure, twin])")
    write_notebook(folder / "kept.ipynb", LINKED, "1 + 1")
    write_notebook(
        folder / "solved.ipynb",
        "import mmviz",
        "mmviz.fold_output()\nprint(6 * 7)",
        "print(5 * 5)",
    )
    for name in "cosine", "teaching":
        shutil.copy(ROOT / "book" / f"{name}.ipynb", folder)
    write_notebook(folder / "link.ipynb", LINKED)
    notebook = nbformat.read(folder / "link.ipynb", 4)
    notebook.cells.append(
        nbformat.v4.new_markdown_cell("[at five](#figure-figure?a=5)")
    )
    nbformat.write(notebook, folder / "link.ipynb")
    with jupyterlab(folder) as url:
        yield url


@pytest.mark.parametrize("name", ["linked", "boxed"])
def test_the_kernel_and_the_reader_follow_each_other(visit, lab, name):
    page = visit(lab.format(f"{name}.ipynb"), strict=False)
    run_all(page)
    slider, picture = page.locator("input[name=a]"), page.locator(".moving")
    before = picture.inner_html()
    ask_kernel(page, "setattr(figure, 'a', 7)")
    expect(slider).to_have_value("7", timeout=60_000)
    assert picture.inner_html() != before
    page.get_by_role("button", name="Forward (right arrow)").click()
    assert ask_kernel(page, "figure.a, twin.value, seen") == "(8, 8, [7, 8])"
    ask_kernel(page, "setattr(twin, 'value', 2)")
    expect(slider).to_have_value("2", timeout=60_000)
    page.keyboard.press("PageDown")
    expect(slider).to_have_value("3")


def test_a_saved_figure_plays_with_no_kernel_and_in_exported_html(visit, lab, folder):
    page = visit(lab.format("kept.ipynb"), strict=False)
    run_all(page)
    forward = page.get_by_role("button", name="Forward (right arrow)")
    forward.click()
    page.keyboard.press("Control+s")  # JupyterLab's keys work from inside a figure
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".jp-InputPrompt").first).to_have_text("[3]:", timeout=60_000)
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    export = [sys.executable, "-m", "nbconvert", "--to=html", folder / "kept.ipynb"]
    subprocess.run(export, check=True, capture_output=True)
    reopened = visit(lab.format("kept.ipynb"), strict=False)
    exported = reopened.context.new_page()
    exported.route("http*://**", lambda route: route.abort())  # nbconvert's own scripts
    exported.goto((folder / "kept.html").as_uri())
    for each in reopened, exported:
        each.get_by_role("button", name="Forward (right arrow)").click(timeout=60_000)
        expect(each.locator("input[name=a]")).to_have_value("1")


def test_run_all_keeps_the_output_of_a_solution_folded(visit, lab):
    page = visit(lab.format("solved.ipynb"), strict=False)
    run_all(page)
    expect(page.get_by_text("25", exact=True)).to_be_visible()
    expect(page.get_by_text("42", exact=True)).to_be_hidden()
    page.get_by_text("Show the output").click()
    expect(page.get_by_text("42", exact=True)).to_be_visible()


def test_a_link_moves_a_figure_and_a_lecture_opens_a_chapter(visit, lab):
    page = visit(lab.format("link.ipynb"), strict=False)
    run_all(page)
    expect(page.locator(".mm-player")).to_have_count(1)
    page.get_by_role("link", name="at five").click()
    expect(page.locator("input[name=a]")).to_have_value("5")
    assert ask_kernel(page, "figure.a") == "5"
    page = visit(lab.format("teaching.ipynb"), strict=False)
    page.locator("a[href*='cosine.ipynb'][href*='figure-']").first.click()
    page.wait_for_function(
        "jupyterapp.shell.currentWidget?.context.path === 'cosine.ipynb'"
    )


def test_a_chapter_reads_and_plays_in_lab(visit, lab):
    page = visit(lab.format("cosine.ipynb"), strict=False)
    run_all(page)
    expect(page.locator(".mm-player")).to_have_count(3, timeout=60_000)
    text = page.locator(".jp-Notebook").inner_text()
    assert "Quadratic upper bound" in text and "{prf:theorem}" not in text
    assert "cosine_axes(axes[0])" not in text  # the drawing code is folded
    assert page.locator(".jp-Notebook .katex").count() > 50
