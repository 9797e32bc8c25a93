"""The form of the stored notebooks, and the build's own guards."""

import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import mmviz
from mmviz.site import execute
from tools.notebooks import stored
from tools.numbering import TITLE, renumbered

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("book/*.ipynb"))
NOT_CHAPTERS = {"index", "summary", "history", "teaching"}
CHAPTERS = [path for path in NOTEBOOKS if path.stem not in NOT_CHAPTERS]
WITH_CODE = [ROOT / "book" / "index.ipynb", *CHAPTERS]


def listed_in_the_reference():
    text = (ROOT / "book/api.md").read_text("utf-8")
    return set(re.findall(r":: mmviz\.(?:player\.|core\.)?(\w+)", text))


def test_every_notebook_is_in_the_contents():
    listed = set(re.findall(r"book/([\w-]+)", (ROOT / "_toc.yml").read_text()))
    assert {path.stem for path in NOTEBOOKS} == listed - {"api"}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stripped_and_folds_in_lab_too(path):
    for cell in nbformat.read(path, 4).cells:
        tags = cell.metadata.get("tags", [])
        for output in cell.get("outputs", []):
            assert output.get("name") == "stdout" or output.data == stored(output.data)
        if "setup" in tags:
            assert "jupyter" not in cell.metadata
        elif {"hide-input", "hide-cell", "remove-input"} & set(tags):
            assert cell.metadata.jupyter.source_hidden
        if "{solution}" in cell.source:
            assert "solution" in tags
            assert "{exercise}" not in cell.source


@pytest.mark.parametrize(
    "path",
    CHAPTERS,
    ids=lambda path: path.stem,
)
def test_a_chapter_has_predictions_exercises_and_homework(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
    assert "## Predict, then look" in text
    assert text.count("{solution}") >= 3
    assert text.count("{exercise}") == text.count("{solution}") + 1


def test_a_page_without_its_figures_fails_the_build(tmp_path):
    cells = [
        nbformat.v4.new_markdown_cell("# Page"),
        nbformat.v4.new_code_cell("mmviz.show(p, 1)"),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "index.ipynb")
    (tmp_path / "conf.py").write_text(
        'extensions = ["myst_nb", "mmviz.site"]\nnb_execution_mode = "off"\n'
    )
    build = [
        sys.executable,
        "-m",
        "sphinx",
        "-q",
        tmp_path,
        tmp_path / "_build" / "html",
    ]
    result = subprocess.run(build, capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert "index.html has 0 of its 1 figures" in result.stderr


def test_chapters_run_in_this_python_whatever_kernels_the_user_has(
    tmp_path, monkeypatch
):
    other = tmp_path / "kernels" / "python3"
    other.mkdir(parents=True)
    spec = {"argv": ["another-python"], "display_name": "Mine", "language": "python"}
    (other / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    notebook = nbformat.read(ROOT / "book/index.ipynb", 4)
    notebook.cells = [nbformat.v4.new_code_cell("import sys; print(sys.executable)")]
    nbformat.write(notebook, tmp_path / "page.ipynb")
    [printed] = execute(tmp_path / "page.ipynb").cells[0].outputs
    assert printed.text.strip() == sys.executable


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_chapter_uses_only_names_in_the_reference(path):
    cells = nbformat.read(path, 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    used = set(re.findall(r"\bmmviz\.(\w+)", code))
    for names in re.findall(r"^from mmviz import (.*)", code, re.MULTILINE):
        used |= set(names.split(", "))
    assert used <= listed_in_the_reference()


def test_every_public_name_is_in_the_reference():
    public = {
        name
        for name in dir(mmviz)
        if name[0] != "_"
        and getattr(getattr(mmviz, name), "__module__", "")[:6] == "mmviz."
    }
    assert (
        listed_in_the_reference() - {"acceleration", "style", "data", "study"} == public
    )


def test_every_citation_leads_to_its_own_entry():
    entries = {
        c.id: c.source for c in nbformat.read(ROOT / "book/history.ipynb", 4).cells
    }
    text = "\n".join(c.source for p in NOTEBOOKS for c in nbformat.read(p, 4).cells)
    cited = set(re.findall(r"(\d{4})\)?\]\(history.ipynb#cell-id=([\w-]+)\)", text))
    assert len(cited) > 30 and "history.ipynb#bibliography" not in text
    for year, label in cited:
        assert f"({year})" in entries[label], label


def test_the_figures_are_numbered_in_order():
    assert not renumbered(), "run python tools/numbering.py"


@pytest.mark.parametrize("path", WITH_CODE, ids=lambda path: path.stem)
def test_a_chapter_is_ready_for_jupyterlab(path):
    cells = nbformat.read(path, 4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert "Run All Cells" in cells[0].source
    assert "setup" in code[0].metadata.tags and "import mmviz" in code[0].source
    figures = re.findall(r"<Figure ([\w-]+)", str([cell.outputs for cell in code]))
    assert figures == [
        name for _, name in TITLE.findall("\n".join(c.source for c in code))
    ]
    for cell in code:
        if "solution" in cell.metadata.get("tags", []) and cell.outputs:
            assert "<folded output>" in str(cell.outputs[0]), cell.source


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_each_prediction_links_to_its_figure(path):
    text = "\n\n".join(cell.source for cell in nbformat.read(path, 4).cells)
    section = text.split("## Predict, then look")[1].split("## Exercises")[0]
    *prompts, _ = section.split("{dropdown} Answer")
    assert prompts and all("#figure-" in prompt for prompt in prompts)
