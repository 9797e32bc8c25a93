"""Time and weigh the figures, beside ``interact`` and ``to_jshtml``.

Usage, after ``make book``: python -m benchmarks.figures [chapter ...]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Browser, Page

from tools.browser import (
    PAGES,
    ROOT,
    SITE,
    chromium,
    jupyterlab,
    run_all,
    settle,
    write_notebook,
)

# A move is made as a frame begins, and is timed to the start of the frame after its paint.
# So 17 ms is the least possible at 60 Hz. Each move sends every control somewhere new.
MOVES = """async (host) => {
  const frame = () => new Promise(requestAnimationFrame);
  const { player } = host, times = [];
  if (!player.scene.controls.length) return null;
  host.scrollIntoView({ block: "center", behavior: "instant" });
  for (let i = 0; i < 10; i++) await frame();
  for (let i = 1; i <= 60; i++) {
    const begin = performance.now();
    player.move(player.scene.controls.map(({ keys }, j) =>
      Math.floor(((i * Math.sqrt([2, 3, 5, 7, 11][j % 5])) % 1) * keys.length)));
    await frame();
    times.push(performance.now() - begin);
  }
  return [player.scene.name, times];
}"""

INTERACT_MOVES = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  // Polling at every frame would take a core from the kernel once frames are unlimited.
  const loaded = () => new Promise((resolve) =>
    document.addEventListener("load", resolve, { capture: true, once: true }));
  const picture = () => document.querySelector(".widget-output img");
  const slider = document.querySelector(".widget-slider .slider").noUiSlider, times = [];
  for (let i = 0; i < 30; i++) {
    await new Promise((resolve) => setTimeout(resolve, 200));
    await frame();
    const begin = performance.now(), old = picture().src;
    slider.set(i);
    while (!picture()?.complete || picture().src === old) await loaded();
    await frame();
    await frame();
    times.push(performance.now() - begin);
  }
  return times;
}"""

# Runs before the page does. The figure counts as alive at the first frame that shows its player.
ALIVE = """window.alive = new Promise(function look(resolve) {
  const figure = document.querySelector("mm-figure");
  if (figure?.player) requestAnimationFrame(() => resolve(performance.now()));
  else setTimeout(look, 5, resolve);
})"""

UNLIMITED = "--disable-frame-rate-limit", "--disable-gpu-vsync"

# One drawing for all three rivals: the cosine, a parabola on it, and their point of contact.
DRAWING = """
import matplotlib.pyplot as plt
import numpy as np
x = np.linspace(-1, 7, 200)
def background(ax):
    ax.plot(x, np.cos(x))
    ax.set(xlim=(-1, 7), ylim=(-1.5, 2), xlabel="x", ylabel="value")
def draw(ax, step):
    a = step / 10
    ax.plot(x, np.cos(a) - np.sin(a) * (x - a) + (x - a) ** 2 / 2, "C1")
    ax.plot(a, np.cos(a), "ko")
"""
OURS = "import mmviz\nmmviz.animate(draw, background, step=range(60))"
INTERACT = """
from ipywidgets import interact
@interact(step=(0, 59))
def plot(step=59):
    ax = plt.subplots(figsize=(4.6, 3.5))[1]
    background(ax)
    draw(ax, step)
    plt.show()
"""


def play(page: Page) -> dict[str, list[float]]:
    """Move every figure on a page, and return the times in milliseconds."""
    hosts = page.locator(".mm-player").all()
    return dict(filter(None, (host.evaluate(MOVES) for host in hosts)))


def spread(times: list[float]) -> str:
    """Write the median and the 95th percentile."""
    return "{:.0f}, {:.0f}".format(*np.percentile(times, [50, 95]))


def new_page(browser: Browser) -> Page:
    """Open a desktop window."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(120_000)
    return page


def open_in_lab(page: Page, url: str, figures: int) -> None:
    """Run a notebook, and wait for its figures."""
    page.goto(url)
    run_all(page)
    page.wait_for_function(
        f"document.querySelectorAll('.mm-player').length >= {figures}"
    )
    page.wait_for_timeout(1000)


def first_figure(browser: Browser, name: str) -> float:
    """Open a page with an empty cache, and return the milliseconds until its first figure plays."""
    page = new_page(browser)
    page.add_init_script(ALIVE)
    page.goto((SITE / "book" / f"{name}.html").as_uri(), wait_until="commit")
    elapsed = page.evaluate("alive")
    page.close()
    return elapsed


def start_up(browser: Browser, names: list[str], rounds: int = 5) -> None:
    """Print the median time until each page's first figure plays, against the front page's."""
    names = [
        name
        for name in dict.fromkeys(["index", *names])
        if "<mm-figure id=" in (SITE / "book" / f"{name}.html").read_text("utf-8")
    ]
    times = [[first_figure(browser, name) for name in names] for _ in range(rounds)]
    medians = np.median(times, axis=0)
    print("| Page | First figure plays, ms | Against the front page |\n|---|---|---|")
    for name, median in zip(names, medians, strict=True):
        print(f"| {name} | {median:.0f} | {median / medians[0]:.2f} |")
    print(flush=True)


def chapters(page: Page, lab: str, names: list[str]) -> None:
    """Print a row for each chapter, with its slowest figure."""
    print("| Chapter | Figures | Page MB | Site ms | JupyterLab ms | Slowest figure |")
    print("|---" * 6 + "|")
    for name in names:
        built = SITE / "book" / f"{name}.html"
        page.goto(built.as_uri())
        settle(page)
        if not (site := play(page)):
            continue
        count = page.locator("mm-figure").count()
        open_in_lab(page, lab.format(f"{name}.ipynb"), count)
        live = play(page)
        slowest = max(site, key=lambda figure: np.mean(site[figure] + live[figure]))
        print(
            f"| {name} | {count} | {built.stat().st_size / 1e6:.2f} "
            f"| {spread(site[slowest])} | {spread(live[slowest])} | {slowest} |",
            flush=True,
        )


def against_interact(page: Page, lab: str, display: str) -> None:
    """Print the time of a move in JupyterLab, ours and ipywidgets'."""
    open_in_lab(page, lab.format("ours.ipynb"), 1)
    ours = play(page)["figure"]
    open_in_lab(page, lab.format("interact.ipynb"), 0)
    page.locator(".widget-output img").wait_for()
    theirs = page.evaluate(INTERACT_MOVES)
    ratio = np.median(theirs) / np.median(ours)
    print(
        f"\nA move {display}, ms: ours {spread(ours)}; interact {spread(theirs)}; {ratio:.1f}x"
    )


def against_jshtml(folder: Path) -> None:
    """Print the size of 60 states as one HTML file, ours and matplotlib's."""
    from matplotlib.animation import FuncAnimation

    import mmviz

    drawing: dict[str, Any] = {}
    exec(DRAWING, drawing)
    draw, background = drawing["draw"], drawing["background"]
    figure, ax = drawing["plt"].subplots(figsize=(4.6, 3.5))

    def frame(step: int) -> None:
        ax.clear()
        background(ax)
        draw(ax, step)

    begin = time.perf_counter()
    theirs = len(FuncAnimation(figure, frame, 60).to_jshtml())
    middle = time.perf_counter()
    mmviz.animate(draw, background, step=range(60)).save(folder / "ours.html")
    ours = (folder / "ours.html").stat().st_size
    print(
        f"Bytes a state: ours {ours / 60:,.0f}; to_jshtml {theirs / 60:,.0f}; "
        f"{theirs / ours:.0f}x\nRecording, s: ours {time.perf_counter() - middle:.2f}; "
        f"to_jshtml {middle - begin:.2f}"
    )


if __name__ == "__main__":
    with chromium() as browser:
        start_up(browser, sys.argv[1:] or PAGES)
    with tempfile.TemporaryDirectory() as work:
        folder = Path(shutil.copytree(ROOT / "book", Path(work, "book")))
        write_notebook(folder / "ours.ipynb", DRAWING, OURS)
        write_notebook(folder / "interact.ipynb", DRAWING, INTERACT)
        with chromium() as browser, jupyterlab(folder) as lab:
            page = new_page(browser)
            chapters(page, lab, sys.argv[1:] or PAGES)
            against_interact(page, lab, "at 60 Hz")
        with chromium(*UNLIMITED) as browser, jupyterlab(folder) as lab:
            against_interact(new_page(browser), lab, "with no limit on frames")
        against_jshtml(folder)
