"""Number the figures by chapter, in their titles and in the links that name them.

The numbers stand in the notebooks themselves, so that JupyterLab shows them too. Write
``title="Figure 0. Words"`` and ``[Figure 0](#figure-name)``, and this fills them in.

Usage: python tools/numbering.py
"""

import re
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode

ROOT = Path(__file__).parents[1]
TITLE = re.compile(r'(name="([\w-]+)",\s*title=[rf]*"Figure )[\d.]*\d(?=\. )')
LINK = re.compile(r"\[Figure\s[\d.]*\d([^\]]*\]\((?:([\w-]+)\.ipynb)?#figure-([\w-]+))")


def chapter_numbers() -> dict[str, int]:
    """Give the chapters their numbers on the site. The front page is chapter 0."""
    parts = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))["parts"]
    files = [
        c["file"] for part in parts if part.get("numbered") for c in part["chapters"]
    ]
    return {Path(file).name: i for i, file in enumerate(["index", *files])}


def renumbered() -> dict[Path, NotebookNode]:
    """Return the notebooks whose numbers are out of date, with the right ones."""
    books = {path: nbformat.read(path, 4) for path in sorted(ROOT.glob("book/*.ipynb"))}
    chapters, numbers = chapter_numbers(), {}
    for path, notebook in books.items():
        titles = TITLE.findall("\n".join(cell.source for cell in notebook.cells))
        for i, (_, name) in enumerate(titles, 1):
            numbers[path.stem, name] = f"{chapters[path.stem]}.{i}"

    def number(text: str, page: str) -> str:
        text = TITLE.sub(lambda m: m[1] + numbers[page, m[2]], text)
        return LINK.sub(lambda m: f"[Figure {numbers[m[2] or page, m[3]]}{m[1]}", text)

    changed = {}
    for path, notebook in books.items():
        for cell in notebook.cells:
            if (source := number(cell.source, path.stem)) != cell.source:
                cell.source, changed[path] = source, notebook
    return changed


if __name__ == "__main__":
    for path, notebook in renumbered().items():
        nbformat.write(notebook, path)
        print("renumbered", path.relative_to(ROOT))
