"""Rerun chapters, and store only the text outputs that nbval compares.

Usage: python tools/notebooks.py [book/cosine.ipynb ...]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from mmviz.site import execute

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
# The site folds by tag, and JupyterLab by these flags.
FOLDS = {
    "hide-input": {"source_hidden": True},
    "remove-input": {"source_hidden": True},
    "hide-cell": {"source_hidden": True, "outputs_hidden": True},
}
SETUP_PROMPTS = {
    "code_prompt_show": "Show the imports and the data",
    "code_prompt_hide": "Hide the imports and the data",
}
NOTICE = """\
**To see the figures, choose Run > Run All Cells.** Until you do, the text outputs below are only
stored copies, and no name is defined. Cells with drawing code are folded; click one to open it."""
PLACEHOLDER = (
    "<p><em>{} will appear here when you choose Run &gt; Run All Cells.</em></p>"
)


def prepare(notebook: NotebookNode) -> NotebookNode:
    """Begin a notebook that has code with a notice, which the site leaves out."""
    cells = [c for c in notebook.cells if c.get("id") != "notice"]
    if any(cell.cell_type == "code" for cell in cells):
        tags = {"tags": ["remove-cell"]}
        cells.insert(
            0, nbformat.v4.new_markdown_cell(NOTICE, id="notice", metadata=tags)
        )
    notebook.cells = cells
    return notebook


def stored(data: dict[str, str]) -> dict[str, str]:
    """Keep an output's text. For a picture or a listing, add what to do to see it."""
    text = data["text/plain"]
    for opening, words in {"<Figure": "A figure", "<source": "The source code"}.items():
        if text.startswith(opening):
            return {"text/plain": text, "text/html": PLACEHOLDER.format(words)}
    return {"text/plain": text}


def strip(notebook: NotebookNode) -> NotebookNode:
    """Drop pictures, HTML, widget state and whatever else differs between machines."""
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        for tag in FOLDS.keys() & set(tags):
            cell.metadata["jupyter"] = FOLDS[tag]
        if "setup" in tags:  # the imports and the data: folded on the site alone
            cell.metadata = {"tags": tags, "mystnb": SETUP_PROMPTS}
        outputs = []
        for output in cell.get("outputs", []):
            if "data" in output:
                output.update(data=stored(output.data), metadata={})
            if outputs and output.get("name", 0) == outputs[-1].get("name", 1):
                # Where a stream breaks depends on timing.
                outputs[-1].text += output.text
            else:
                outputs.append(output)
        if cell.cell_type == "code":
            cell.outputs = outputs
    return notebook


def refresh(path: Path) -> None:
    """Rerun and strip one notebook in place."""
    nbformat.write(strip(prepare(execute(path))), path)
    print("ran", path, flush=True)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        list(
            pool.map(
                refresh,
                [Path(p) for p in sys.argv[1:]] or sorted(Path("book").glob("*.ipynb")),
            )
        )
