"""The ``mmviz`` command: build the site, or open the notebooks, without a checkout."""

import argparse
import contextlib
import http.server
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from mmviz.publish import is_ours, publish
from mmviz.staging import expand_reference, holds_answers, stage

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
            "--solutions",
            action=argparse.BooleanOptionalAction,
            help="include the solutions and the teaching page, or leave them out "
            "(default: as DIR was made; in a new folder, include them)",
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
            solutions = _wants_solutions(options, "_sources/book/*.ipynb")
            stage(Path(work), solutions)
            _build(Path(work))
            _publish(Path(work, "_build", "html"), options.folder, solutions)
        print(f"The book is at {index.resolve().as_uri()}", flush=True)
        if options.serve:
            print(
                f"Serving http://127.0.0.1:{server.server_port}/ until Ctrl-C",
                flush=True,
            )
            server.serve_forever()


def _build(work: Path) -> None:
    """Run jupyter-book, without the lines that point into its temporary folder."""
    script = "from jupyter_book.cli.main import main; main()"
    command = [sys.executable, "-uc", script, "build", "-W", "."]
    with subprocess.Popen(
        command, cwd=work, stdout=subprocess.PIPE, text=True, errors="replace"
    ) as build:
        assert build.stdout is not None
        finished = False
        for line in build.stdout:
            finished |= "build succeeded" in line  # only its advice follows
            if not finished and work.name not in line:
                print(line, end="", flush=True)
    if build.returncode:
        raise OSError("the build failed, for the reason given above")


def _lab(options: argparse.Namespace) -> None:
    if not options.no_launch:
        _require("lab")
    solutions = _wants_solutions(options, "*.ipynb")
    with tempfile.TemporaryDirectory() as work:
        stage(Path(work), solutions)
        shutil.rmtree(Path(work, "book", "_static"))
        reference = Path(work, "book", "api.md")
        reference.write_text(expand_reference(reference.read_text("utf-8")), "utf-8")
        _publish(Path(work, "book"), options.folder, solutions)
    print(
        f"The notebooks are in {options.folder.resolve()}\n"
        "To see a chapter's figures, open it and choose Run > Run All Cells.",
        flush=True,
    )
    if options.no_launch:
        return
    # Ctrl-C reaches JupyterLab too, which asks before it stops. So this process waits.
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        subprocess.run(
            [sys.executable, "-P", "-m", "jupyterlab", "index.ipynb"],
            cwd=options.folder,
            # Prefer the kernel of the Python that has mmviz to a user's own "python3".
            env={"JUPYTER_PREFER_ENV_PATH": "1", **os.environ},
            check=True,
        )
    finally:
        signal.signal(signal.SIGINT, handler)


def _wants_solutions(options: argparse.Namespace, notebooks: str) -> bool:
    """Follow the option, or else the chapters that were written to the folder before."""
    if options.solutions is not None:
        return bool(options.solutions)
    folder = options.folder
    chapters = [p for p in folder.glob(notebooks) if b"{exercise}" in p.read_bytes()]
    # A reader may have added or deleted a solution, so unedited chapters are better evidence.
    unedited = [
        p for p in chapters if is_ours(folder, p.relative_to(folder).as_posix())
    ]
    if not chapters or any(map(holds_answers, unedited or chapters)):
        return True
    print(f"{folder} was made without solutions. To add them, pass --solutions.")
    return False


def _require(extra: str) -> None:
    if not all(map(find_spec, _EXTRAS[extra])):
        sys.exit(
            f'mmviz {extra} needs the "{extra}" extra. Install mmviz again from the same '
            f'source, as "mmviz[{extra}]": for example, pip install ".[{extra}]" in a checkout.'
        )


def _publish(source: Path, folder: Path, solutions: bool) -> None:
    """Update the folder, and name the files that may not be as the user expects."""
    for name in publish(source, folder):
        print(
            f"Kept your {name}. To get the book's version, move yours away and run this again."
        )
    pages = [] if solutions else [*folder.rglob("*.ipynb"), *folder.rglob("*.html")]
    for path in sorted(filter(holds_answers, filter(Path.is_file, pages))):
        print(f"{path} still holds solutions. Remove it before you share this folder.")
