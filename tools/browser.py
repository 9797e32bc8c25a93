"""Real browsers and a real JupyterLab, for the browser tests and the benchmarks."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import Browser, Page, sync_playwright
from selenium import webdriver
from selenium.webdriver.remote.webdriver import WebDriver

ROOT = Path(__file__).parents[1]
SITE = Path(os.environ.get("MMVIZ_SITE", ROOT / "_build" / "html"))
PAGES = re.findall(r"book/([\w-]+)", (ROOT / "_toc.yml").read_text())
NO_BROWSER = (
    "no Chromium or Chrome was found. Install one (on Debian: apt install chromium), "
    "or set MMVIZ_BROWSER to its path."
)
# Work each input through its values, and name those that leave the picture as it was.
IDLE_CONTROLS = """({ player, shadowRoot }) => {
  const picture = () => [...shadowRoot.querySelectorAll(".moving, canvas")]
    .map((node) => node.toDataURL?.() ?? node.innerHTML).join().replaceAll("<g></g>", "");
  return player.scene.controls.filter(({ name, keys }) => {
    player.reset();
    const before = picture();
    const inputs = shadowRoot.querySelectorAll(`input[name="${name}"]`);
    return !keys.some((_, i) => {
      if (inputs[0].type === "range") {
        inputs[0].value = i;
        inputs[0].dispatchEvent(new Event("input"));
      } else inputs[i % inputs.length].click();
      return picture() !== before;
    });
  }).map(({ name }) => `${player.scene.name}: ${name}`);
}"""
_PROGRAMS = {
    "firefox": ("firefox-esr", "geckodriver"),
    "webkit": ("WebKitWebDriver", "Xvfb"),
}
_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)


def find_browser() -> str | None:
    """Return the path of a Chromium or Chrome."""
    names = [os.environ["MMVIZ_BROWSER"]] if "MMVIZ_BROWSER" in os.environ else _NAMES
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    """Start the browser, with no window."""
    if (path := find_browser()) is None:
        raise FileNotFoundError(NO_BROWSER)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


def missing_programs(engine: str) -> list[str]:
    """Name what must be installed before Selenium can drive "firefox" or "webkit"."""
    return [name for name in _PROGRAMS[engine] if shutil.which(name) is None]


@contextmanager
def firefox() -> Iterator[WebDriver]:
    """Start Firefox, with no window."""
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    # Given a driver, Selenium does not go looking for one on the network.
    service = webdriver.FirefoxService(shutil.which("geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def webkit() -> Iterator[WebDriver]:
    """Start WebKit, the engine of Safari, on a virtual display."""
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "1280x900x24",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            display = {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(
                shutil.which("WebKitWebDriver"), env=os.environ | display
            )
            # With no binary named, the driver starts its own MiniBrowser.
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            screen.terminate()


def settle(page: Page) -> None:
    """Wait until every figure plays and every formula is set."""
    page.wait_for_function(
        "[...document.querySelectorAll('mm-figure')].every(figure => figure.player)"
    )
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")


@contextmanager
def jupyterlab(folder: Path) -> Iterator[str]:
    """Serve a folder with none of the user's settings. Yield a URL with {} for a file name."""
    with tempfile.TemporaryDirectory() as home:
        settings = Path(home, "JUPYTERLAB_SETTINGS_DIR", "@jupyterlab")
        for name, values in {
            "notebook-extension/tracker": {"windowingMode": "none"},  # draw every cell
            "apputils-extension/notification": {"fetchNews": "false"},
            "docmanager-extension/plugin": {"autosave": False},
        }.items():
            path = settings / f"{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(values))
        places = ["CONFIG_DIR", "RUNTIME_DIR", "DATA_DIR"]
        variables = [f"JUPYTER_{place}" for place in places]
        variables += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
            + ["--ip=127.0.0.1", "--expose-app-in-browser"]
            + ["--LabApp.extension_manager=readonly"],
            cwd=folder,
            stderr=subprocess.DEVNULL,
            env=os.environ | {name: str(Path(home, name)) for name in variables},
        )
        try:
            about = _announcement(Path(home, "JUPYTER_RUNTIME_DIR"), server)
            yield f"{about['url']}lab/tree/{{}}?reset&token={about['token']}"
        finally:
            server.terminate()
            server.wait()


def _announcement(runtime: Path, server: subprocess.Popen) -> dict[str, str]:
    for _ in range(1200):
        found = list(runtime.glob("jpserver-*.json"))
        time.sleep(0.1 if not found else 1)  # the file comes just before the port opens
        if found:
            return json.loads(found[0].read_text())
        if server.poll() is not None:
            break
    raise RuntimeError("JupyterLab did not start")


def write_notebook(path: Path, *cells: str) -> None:
    """Write a notebook of code cells."""
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
    notebook.cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
    nbformat.write(notebook, path)


def run_all(page: Page) -> None:
    """Run every cell of the notebook that JupyterLab has open."""
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext"
        "?.session?.kernel?.status === 'idle'"
    )
    page.evaluate(
        "async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }"
    )


def ask_kernel(page: Page, expression: str) -> str:
    """Evaluate a Python expression in the open notebook's kernel, and return its repr."""
    answer = page.evaluate(
        """async (answer) => {
          const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
          const request = kernel.requestExecute({ code: "", user_expressions: { answer } });
          return (await request.done).content.user_expressions.answer;
        }""",
        expression,
    )
    if answer["status"] != "ok":
        raise RuntimeError(answer["evalue"])
    return answer["data"]["text/plain"]
