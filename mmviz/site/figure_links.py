"""Turn a notebook's links to figures into the site's.

A notebook writes ``[words](page.ipynb#figure-NAME?step=2)``, which JupyterLab can follow.
The site's form, ``page.html?figure=NAME&step=2#figure-NAME``, also works with no script.
"""

import json
import re
from html import escape
from pathlib import Path

from sphinx.application import Sphinx

_LINK = re.compile(
    r"\[([^\[\]]*)\]\((?:([\w-]+)\.ipynb)?#figure-([\w-]+)(?:\?([^)\s]*))?\)"
)


def rewrite_links(app: Sphinx, page: str, source: list[str]) -> None:
    """Rewrite the links in a notebook that Sphinx is about to read."""
    if Path(app.env.doc2path(page)).suffix != ".ipynb":
        return

    def anchor(link: re.Match[str]) -> str:
        words, target, name, settings = link.groups()
        query = "&".join(filter(None, [f"figure={name}", settings]))
        address = f"{target or Path(page).name}.html?{query}#figure-{name}"
        return f'<a href="{escape(address)}">{words}</a>'

    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = _LINK.sub(anchor, "".join(cell["source"]))
    source[0] = json.dumps(notebook)
