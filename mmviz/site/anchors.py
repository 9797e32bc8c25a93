"""Resolve links of the form ``page.ipynb#cell-id=LABEL``.

JupyterLab finds a place in another notebook only by the id of its cell. So a cell whose
label is linked to has that label as its id, and the site sends the link to the label.
"""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx


def setup(app: Sphinx) -> dict[str, Any]:
    """Connect the extension to Sphinx."""
    app.connect("doctree-read", _offer_labels)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _offer_labels(app: Sphinx, tree: nodes.document) -> None:
    """Add a page's labels to the fragments that MyST accepts. It warns of any other."""
    fragments = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for node in tree.findall(nodes.Element):
        for anchor in node["ids"]:
            label = anchor.removeprefix("equation-")
            fragments[f"cell-id={label}"] = (node.line, anchor, label)
