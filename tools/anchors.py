"""Give each linked label a cell of its own id, so that JupyterLab can follow the link.

A link ``[words](page.ipynb#cell-id=LABEL)`` may name a theorem's or an equation's label, or a
``(LABEL)=`` line above a heading or a paragraph. Usage: python tools/anchors.py
"""

import re
from copy import deepcopy
from pathlib import Path

import nbformat
from markdown_it.renderer import RendererHTML
from myst_parser.config.main import MdParserConfig
from myst_parser.parsers.mdit import create_md_parser
from nbformat import NotebookNode

_LINK = re.compile(r"\]\(([\w-]+)\.ipynb#cell-id=([\w-]+)\)")
_MARKDOWN = create_md_parser(
    MdParserConfig(enable_extensions={"colon_fence", "dollarmath"}), RendererHTML
)


def linked_labels(folder: Path) -> set[tuple[str, str]]:
    """Return the page and the label of every such link in a folder's pages."""
    pages = [*folder.glob("*.ipynb"), *folder.glob("*.md")]
    return {link for page in pages for link in _LINK.findall(page.read_text("utf-8"))}


def begin_cell_at(notebook: NotebookNode, label: str, linked: set[str]) -> None:
    """Split the cell that holds a label, and make the label the id of the second part."""
    pattern = re.compile(rf"^\({label}\)=$|:label: {label}$|\$\$ \({label}\)$", re.M)
    for i, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown" and (found := pattern.search(cell.source)):
            lines = cell.source.split("\n")
            start = _block_start(cell.source, cell.source.count("\n", 0, found.start()))
            if "".join(lines[:start]).strip():
                rest = deepcopy(cell)
                cell.source = "\n".join(lines[:start]).rstrip()
                rest.source, rest.id = "\n".join(lines[start:]), label
                if cell.id == label:  # text has been added above the label since
                    cell.id = nbformat.v4.new_markdown_cell().id
                notebook.cells.insert(i + 1, rest)
            elif cell.id != label and cell.id in linked:
                raise ValueError(f"{label} and {cell.id} are in one block; link to one")
            else:
                cell.id = label
            return
    raise ValueError(f"a link names the label {label}, which its page does not have")


def _block_start(text: str, line: int) -> int:
    """Return the first line of the outermost block that holds a line."""
    blocks = [
        (token.map[0], token.type)
        for token in _MARKDOWN.parse(text)
        if token.level == 0 and token.map and token.map[0] <= line
    ]
    # A formula stays with the words that introduce it.
    is_formula = blocks[-1][1].startswith("math_block") and len(blocks) > 1
    return blocks[-2 if is_formula and blocks[-2][1] == "paragraph_open" else -1][0]


def anchor(folder: Path) -> None:
    """Split the cells of a folder's notebooks wherever a link needs it."""
    links = linked_labels(folder)
    for page in sorted({page for page, _ in links}):
        path = folder / f"{page}.ipynb"
        notebook = nbformat.read(path, 4)
        before = deepcopy(notebook)
        labels = {label for target, label in links if target == page}
        for label in sorted(labels):
            begin_cell_at(notebook, label, labels)
        if notebook != before:
            nbformat.write(notebook, path)


if __name__ == "__main__":
    anchor(Path("book"))
