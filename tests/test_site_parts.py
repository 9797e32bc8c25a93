"""The grouping of formulas, and the cells that links land on."""

from pathlib import Path

import nbformat
import pytest

from mmviz.site.formulas import grouped
from tools.anchors import anchor, linked_labels

BOOK = Path(__file__).parents[1] / "book"


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        ("a=b+c", "{{{a}}{{{}=b}{{}+c}}}"),
        ("a=-b", "{{{a}}{{{}=-b}}}"),
        (r"a,\qquad b", r"{{{a,\qquad }}}{{{b}}}"),
        (r"(a-b)^2+|c-d|", r"{{{(a-b)^2}{{}+|c-d|}}}"),
        (
            r"\left\{a+b\right.\leftarrow c",
            r"{{{\left\{a+b\right.}}{{{}\leftarrow c}}}",
        ),
        (r"a&=b\\&=c", None),
        (r"x^+=y", None),
        (r"a\not=b", None),
        (r"(a+b", None),
    ],
)
def test_a_formula_is_grouped_only_where_it_may_break(tex, expected):
    assert grouped(tex) == expected


def test_every_linked_label_is_the_id_of_a_cell():
    links = linked_labels(BOOK)
    cells = {
        (page, cell.id)
        for page in {page for page, _ in links}
        for cell in nbformat.read(BOOK / f"{page}.ipynb", 4).cells
    }
    assert links and links <= cells, "run python tools/anchors.py"


def write_page(folder, *labels):
    blocks = [
        " ".join(f"[link](page.ipynb#cell-id={label})" for label in labels),
        "```{prf:theorem} T\n:label: thm\n\nIt holds.\n\n$$\na\n$$ (inner)\n```",
        "We have\n\n$$\nb\n$$ (eq)",
        "(sec)=\n## Heading",
    ]
    cell = nbformat.v4.new_markdown_cell("\n\n".join(blocks))
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), folder / "page.ipynb")
    return blocks


def test_cells_are_split_between_blocks_and_only_once(tmp_path):
    blocks = write_page(tmp_path, "thm", "eq", "sec")
    for _ in range(2):
        anchor(tmp_path)
        cells = nbformat.read(tmp_path / "page.ipynb", 4).cells
        assert [cell.source for cell in cells] == blocks
        assert [cell.id for cell in cells[1:]] == ["thm", "eq", "sec"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["gone"], "does not have"), (["thm", "inner"], "one block")],
)
def test_a_link_that_cannot_land_is_refused(tmp_path, labels, message):
    write_page(tmp_path, *labels)
    with pytest.raises(ValueError, match=message):
        anchor(tmp_path)
