r"""Let a displayed formula break into lines on a narrow screen.

MathJax 3 breaks no lines. So each formula is grouped with braces three levels deep: into
statements (at ``\quad``), sides (at relations) and terms (at + and -). ``book.css`` lets
those groups wrap, the outer ones first. A formula that fits looks as it was written.
"""

import re
from collections.abc import Iterable
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

_TOKEN = re.compile(
    r"\\(?:left|right)(?![a-z])\s*(?:\\[A-Za-z]+|\\?.)|\\[A-Za-z]+|\\?.", re.S
)
_OPENS = re.compile(
    r"[{(\[]|\\(?:\{|l[vV]ert|langle|lfloor|lceil|begin|left(?![a-z]).*)", re.S
)
_CLOSES = re.compile(
    r"[})\]]|\\(?:\}|r[vV]ert|rangle|rfloor|rceil|end|right(?![a-z]).*)", re.S
)
_SPACES = {r"\quad", r"\qquad"}
_RELATIONS = {"=", "<", ">"} | {
    rf"\{name}"
    for name in (
        *("le", "leq", "ge", "geq", "ne", "approx", "propto", "preceq", "succeq"),
        *("leftarrow", "iff", "implies", "Longrightarrow", "Longleftrightarrow"),
    )
}
_SIGNS = {"+", "-"}
# These act on the whole formula, or on a token that a brace would take from them.
_UNSAFE = re.compile(
    r"\\(?:tag|over|atop|choose|color|not|label)\b|%|:=|[_^]\s*[-+=<>]"
)


def setup(app: Sphinx) -> dict[str, Any]:
    """Connect the extension to Sphinx."""
    app.connect("doctree-resolved", _group_formulas)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def grouped(tex: str) -> str | None:
    """Return a formula with its three levels of braces, or None if they might change it."""
    atoms = _atoms(tex)
    if not atoms or _UNSAFE.search(tex) or {"&", "\\\\"} & set(atoms):
        return None
    return "".join(
        _braced(
            _braced(_braced(term) for term in _split(side, _SIGNS))
            for side in _split(statement, _RELATIONS)
        )
        for statement in _statements(atoms)
    )


def _group_formulas(app: Sphinx, tree: nodes.document, page: str) -> None:
    if app.builder.format != "html":
        return
    for node in tree.findall(nodes.math_block):
        if not node.get("nowrap") and (tex := grouped(node.astext().strip())):
            node[:] = [nodes.Text(tex)]
            node["classes"].append("wraps")


def _atoms(tex: str) -> list[str]:
    """Cut TeX into tokens and whole brackets. Return nothing if the brackets do not pair."""
    atoms: list[str] = []
    depth, bars = 0, set[str]()
    for token in _TOKEN.findall(tex):
        if atoms and (depth or bars or token.isspace()):
            atoms[-1] += token
        else:
            atoms.append(token)
        depth += bool(_OPENS.fullmatch(token)) - bool(_CLOSES.fullmatch(token))
        if depth < 0:
            return []
        if token in ("|", r"\|") and not depth:
            bars ^= {token}
    return [] if depth or bars else atoms


def _statements(atoms: list[str]) -> list[list[str]]:
    """Cut after each wide space, so that no line begins with one."""
    parts: list[list[str]] = [[]]
    for atom in atoms:
        parts[-1].append(atom)
        if atom.strip() in _SPACES:
            parts.append([])
    return [part for part in parts if part]


def _split(atoms: list[str], operators: set[str]) -> list[list[str]]:
    """Cut before each operator that has something on its left; the sign in "= -x" has not."""
    parts: list[list[str]] = [[]]
    previous = "="
    for atom in atoms:
        if atom.strip() in operators and previous not in _RELATIONS | _SIGNS | {","}:
            parts.append(["{}"])  # an operand, so that the operator keeps its spacing
        parts[-1].append(atom)
        if not re.fullmatch(r"\\[,;:! ]\s*", atom):
            previous = atom.strip()
    return parts


def _braced(parts: Iterable[str]) -> str:
    return "{" + "".join(parts) + "}"
