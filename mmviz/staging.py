"""Prepare a copy of the book's source: for the site or JupyterLab, with or without answers."""

import inspect
import json
import pkgutil
import re
import shutil
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the book inside the package; a checkout has it alongside.
SOURCE = _PACKAGE / "_book" if (_PACKAGE / "_book").is_dir() else _PACKAGE.parent
_ANSWERS = re.compile(
    r'\{solution\}|class="solution|Teaching with this book(</h1>|\\n|<a)'
)


def stage(folder: Path, solutions: bool) -> None:
    """Copy the book's source to a new folder.

    Without solutions, it lacks the cells tagged ``solution``, and the teaching page.
    """
    shutil.copytree(
        SOURCE / "book", folder / "book", ignore=shutil.ignore_patterns(".*", "__*")
    )
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(SOURCE / name, folder)
    if solutions:
        return
    (folder / "book" / "teaching.ipynb").unlink()
    contents = (folder / "_toc.yml").read_text("utf-8")
    (folder / "_toc.yml").write_text(
        re.sub(r".*book/teaching\n", "", contents), "utf-8"
    )
    for path in folder.glob("book/*.ipynb"):
        notebook = json.loads(path.read_bytes())
        notebook["cells"] = [
            cell
            for cell in notebook["cells"]
            if "solution" not in cell["metadata"].get("tags", [])
        ]
        for cell in notebook["cells"]:
            paragraphs = "".join(cell["source"]).split("\n\n")
            cell["source"] = "\n\n".join(
                p for p in paragraphs if "(teaching.ipynb" not in p
            )
        path.write_text(json.dumps(notebook, indent=1), "utf-8")


def holds_answers(path: Path) -> bool:
    """Say whether a notebook or a page holds solutions, or is the teaching page."""
    return bool(_ANSWERS.search(path.read_text("utf-8", errors="replace")))


def expand_reference(text: str) -> str:
    """Replace the reference's Sphinx directives by the docstrings, which JupyterLab can show."""

    def block(directives: re.Match[str]) -> str:
        entries = re.findall(
            r"\.\. auto\w+:: ([\w.]+).*(\n +:members:)?", directives[1]
        )
        return "\n\n".join(_entry(name, bool(members)) for name, members in entries)

    return re.sub(r"```\{eval-rst\}\n(.*?)```", block, text, flags=re.DOTALL)


def _entry(name: str, members: bool) -> str:
    thing = pkgutil.resolve_name(name)
    parts = [_describe(name, thing)]
    for key, member in vars(thing).items() if members else ():
        owner = getattr(getattr(member, "fget", member), "__module__", "")
        if not key.startswith("_") and owner in (
            thing.__name__,
            getattr(thing, "__module__", None),
        ):
            parts.append(_describe(key, member))
    return f"### `{name}`\n\n```text\n" + "\n\n".join(parts) + "\n```"


def _describe(name: str, thing: object) -> str:
    """Write a call with its defaults but without its types, and then the docstring."""
    if inspect.isfunction(thing) or inspect.isclass(thing):
        init = thing if inspect.isfunction(thing) else thing.__init__
        given = inspect.signature(init).parameters.values()
        plain = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
        name += str(inspect.Signature(plain))
    return "\n    ".join([name, *(inspect.getdoc(thing) or "").splitlines()])
