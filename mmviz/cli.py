"""The ``mmviz`` command: build the site, or open the notebooks, without a checkout."""

import argparse
import contextlib
import http.server
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from mmviz.publish import is_ours, publish

_PACKAGE = Path(__file__).parent
# A wheel carries the book inside the package; a checkout has it alongside.
SOURCE = _PACKAGE / "_book" if (_PACKAGE / "_book").is_dir() else _PACKAGE.parent
_EXTRAS = {
    "book": (
        "jupyter_book",
        "sphinx_exercise",
        "sphinx_proof",
        "sphinx-mathjax-offline",
    ),
    "lab": ("jupyterlab", "jupyterlab_myst"),
}


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command with the given arguments, or with those of this process."""
    parser = argparse.ArgumentParser(
        prog="mmviz", description="An interactive book on MM algorithms."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    book = commands.add_parser("book", help="build the website into DIR")
    lab = commands.add_parser(
        "lab", help="copy the notebooks to DIR and open JupyterLab"
    )
    for command in (book, lab):
        command.add_argument(
            "folder", metavar="DIR", type=Path, help="your own files there are kept"
        )
        command.add_argument(
            "--no-solutions", action="store_true", help="leave the solutions out"
        )
    book.add_argument(
        "--serve", action="store_true", help="then serve it, to this computer only"
    )
    book.add_argument(
        "--port", type=int, default=8000, help="for --serve (default: 8000; 0: any)"
    )
    lab.add_argument("--no-launch", action="store_true", help="only copy")
    options = parser.parse_args(argv)
    try:
        (_book if options.command == "book" else _lab)(options)
    except (OSError, OverflowError, subprocess.CalledProcessError) as error:
        sys.exit(f"mmviz {options.command}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def stage(folder: Path, solutions: bool) -> None:
    """Copy the book's source to a new folder, with or without the cells tagged ``solution``."""
    shutil.copytree(
        SOURCE / "book", folder / "book", ignore=shutil.ignore_patterns(".*", "__*")
    )
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(SOURCE / name, folder)
    for path in [] if solutions else folder.glob("book/*.ipynb"):
        notebook = json.loads(path.read_bytes())
        notebook["cells"] = [
            cell
            for cell in notebook["cells"]
            if "solution" not in cell["metadata"].get("tags", [])
        ]
        path.write_text(json.dumps(notebook, indent=1), "utf-8")


def _book(options: argparse.Namespace) -> None:
    _require("book")
    index = options.folder / "index.html"
    options.folder.mkdir(parents=True, exist_ok=True)
    if index.exists() and not is_ours(options.folder, "index.html"):
        raise FileExistsError(
            f"{index} is not the book's, and will not be replaced. Name another folder."
        )
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=options.folder)
    with contextlib.ExitStack() as stack:
        if options.serve:  # take the port now, rather than fail after minutes of work
            server = stack.enter_context(
                http.server.ThreadingHTTPServer(("127.0.0.1", options.port), handler)
            )
        with tempfile.TemporaryDirectory() as work:
            stage(Path(work), not options.no_solutions)
            build = "from jupyter_book.cli.main import main; main()"
            subprocess.run(
                [sys.executable, "-uc", build, "build", "-W", "."], cwd=work, check=True
            )
            _report(publish(Path(work, "_build", "html"), options.folder))
        print(f"The book is at {index.resolve().as_uri()}", flush=True)
        if options.serve:
            print(
                f"Serving http://127.0.0.1:{server.server_port}/ until Ctrl-C",
                flush=True,
            )
            server.serve_forever()


def _lab(options: argparse.Namespace) -> None:
    if not options.no_launch:
        _require("lab")
    with tempfile.TemporaryDirectory() as work:
        stage(Path(work), not options.no_solutions)
        shutil.rmtree(Path(work, "book", "_static"))
        _report(publish(Path(work, "book"), options.folder))
    print(f"The notebooks are in {options.folder.resolve()}", flush=True)
    if not options.no_launch:
        subprocess.run(
            [sys.executable, "-P", "-m", "jupyterlab", "index.ipynb"],
            cwd=options.folder,
            # Prefer the kernel of the Python that has mmviz to a user's own "python3".
            env={"JUPYTER_PREFER_ENV_PATH": "1", **os.environ},
            check=True,
        )


def _require(extra: str) -> None:
    if not all(map(find_spec, _EXTRAS[extra])):
        sys.exit(
            f'mmviz {extra} needs the "{extra}" extra. Install mmviz again from the same '
            f'source, as "mmviz[{extra}]": for example, pip install ".[{extra}]" in a checkout.'
        )


def _report(kept: list[str]) -> None:
    for name in kept:
        print(
            f"Kept your {name}. To get the book's version, move yours away and run this again."
        )
