"""Time a build from nothing, a build after one chapter is edited, and the figures' cells.

Usage: python -m benchmarks.build
"""

import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import nbformat

from mmviz.site import execute
from mmviz.staging import stage


def build(folder: Path) -> float:
    """Build the site in a folder, and return the seconds taken."""
    command = [Path(sys.executable).with_name("jupyter-book"), "build", "-W", folder]
    begin = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - begin


def figure_seconds(path: Path) -> list[float]:
    """Run a chapter, and time each cell that shows a figure, with any imports in it."""
    seconds = []
    for cell in execute(path, timing=True).cells:
        if any("image/png" in out.get("data", {}) for out in cell.get("outputs", [])):
            begin, end = (
                datetime.fromisoformat(
                    cell.metadata.execution[f"iopub.status.{status}"]
                )
                for status in ("busy", "idle")
            )
            seconds.append((end - begin).total_seconds())
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work)
        stage(folder, solutions=True)
        print(f"A full build: {build(folder):.0f} s", flush=True)
        cells = {path: figure_seconds(path) for path in folder.glob("book/*.ipynb")}
        every = sum(cells.values(), [])
        print(
            f"{len(every)} cells with figures: mean {sum(every) / len(every):.1f} s, "
            f"longest {max(every):.1f} s"
        )
        heaviest = max(cells, key=lambda path: sum(cells[path]))
        notebook = nbformat.read(heaviest, 4)
        notebook.cells.append(nbformat.v4.new_code_cell("print('edited')"))
        nbformat.write(notebook, heaviest)
        print(
            f"After editing the heaviest chapter, {heaviest.stem}: {build(folder):.0f} s"
        )
