"""Write the book's sentences, section by section, for ``book/_static/search.js`` to search.

Sphinx's own index knows only whole pages, and its excerpts are cut from fetched HTML, which
a page opened from a folder may not read.
"""

import json
import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

_SENTENCE = re.compile(r"(?<=[a-z)”][.?!])(?<!et al\.)\s+(?=[A-Z“])")


def setup(app: Sphinx) -> dict[str, Any]:
    """Connect the extension to Sphinx."""
    app.connect("config-inited", _add_templates)
    app.connect("html-page-context", _note_page)
    app.connect("build-finished", _write_passages)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _add_templates(app: Sphinx, config: Config) -> None:
    if config.html_theme == "sphinx_book_theme":
        templates = Path(__file__).parent / "templates"
        config.templates_path = [*config.templates_path, str(templates)]


def _note_page(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """Keep a page's passages in a file, since a later build may not write that page."""
    if tree is None:
        return
    chapter = _text(app.env.titles[page])
    passages: dict[nodes.Element, dict[str, Any]] = {}
    for node in tree.findall(_is_prose):
        if place := _place(node):
            owner, title = place
            is_top = owner.parent is tree
            anchor = title if isinstance(owner, addnodes.desc) else owner["ids"][0]
            passage: dict[str, Any] = {
                "url": f"{page}.html" + ("" if is_top else f"#{anchor}"),
                "chapter": chapter,
                "title": title,
                "kind": "chapter" if is_top else _kind(owner),
                "defines": [],
                "sentences": [],
            }
            passage = passages.setdefault(owner, passage)
            text = _text(node)
            passage["sentences"] += [text] if owner is node else _SENTENCE.split(text)
            # The book sets a term in bold where it defines it.
            passage["defines"] += map(_text, node.findall(nodes.strong))
    _notes(app, page).parent.mkdir(parents=True, exist_ok=True)
    _notes(app, page).write_text(json.dumps(list(passages.values())), "utf-8")


def _write_passages(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        notes = [_notes(app, page) for page in sorted(app.env.found_docs)]
        passages = [p for n in notes if n.exists() for p in json.loads(n.read_bytes())]
        script = f"const PASSAGES = {json.dumps(passages, separators=(',', ':'))};\n"
        Path(app.outdir, "passages.js").write_text(script, "utf-8")


def _notes(app: Sphinx, page: str) -> Path:
    return Path(app.doctreedir, "passages", f"{page}.json")


def _is_prose(node: nodes.Node) -> bool:
    """Tell whether a node is a table's row or an innermost paragraph outside a table."""
    if isinstance(node, nodes.row):
        return isinstance(node.parent, nodes.tbody)
    return (
        isinstance(node, nodes.paragraph)
        and not isinstance(node.parent, nodes.entry)
        and node.next_node(nodes.paragraph) is None
    )


def _place(node: nodes.Element) -> tuple[nodes.Element, str] | None:
    """Return the nearest thing with an address that holds a node, and its title."""
    if isinstance(node, nodes.paragraph) and node["ids"]:  # such as a source
        return node, _text(node).partition("). ")[0][:80] + ")" * ("). " in _text(node))
    while (node := node.parent) is not None:
        if {"solution", "toctree-wrapper"} & set(node["classes"]):
            return None  # an excerpt would give the answer away
        if isinstance(node, addnodes.desc) and (ids := node[0]["ids"]):  # type: ignore[index]
            return node, ids[0]
        titles = [child for child in node.children if isinstance(child, nodes.title)]
        if node["ids"] and titles and (title := _text(titles[0])):
            if "exercise" in node["classes"]:
                title = f"Exercise {title}"
            return node, title
    return None


def _kind(owner: nodes.Element) -> str:
    if isinstance(owner, nodes.paragraph) or owner.next_node(addnodes.desc, True):
        return "reference"
    is_task = "exercise" in owner["classes"] or "predict-then-look" in owner["ids"]
    return "exercise" if is_task else "section"


def _text(node: nodes.Node) -> str:
    """Write a node as plain text, with its formulas between MathJax's delimiters."""
    if isinstance(node, nodes.math):
        return rf"\({node.astext()}\)"
    if isinstance(node, nodes.raw | nodes.math_block):
        return " "
    if isinstance(node, nodes.Text):
        return node.astext().replace("\n", " ")
    gap = " · " if isinstance(node, nodes.row) else ""
    text = gap.join(filter(None, map(_text, node.children)))
    return text if isinstance(node, nodes.Inline) else text.strip()
