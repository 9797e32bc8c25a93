"""The Sphinx extension that builds the book into a site that needs no kernel and no network."""

import hashlib
import os
import re
import shutil
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import nbformat
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ExtensionError
from sphinx.util.logging import getLogger

from mmviz.site.figure_links import rewrite_links

_PACKAGE = Path(__file__).parents[1]
_MAKES_FIGURE = re.compile(r"^mmviz\.(?:animate|show|still|surface)\(", re.MULTILINE)
_PLAYER = re.compile(
    r'(?<=</mm-figure>)<script type="module">(.*?)</script>', re.DOTALL
)
_logger = getLogger(__name__)


def setup(app: Sphinx) -> dict[str, Any]:
    """Connect the extension to Sphinx."""
    app.connect("config-inited", _choose_cache)
    app.connect("env-before-read-docs", _run_notebooks)
    app.connect("source-read", rewrite_links)
    app.connect("html-page-context", _drop_scripts, priority=900)
    app.connect("build-finished", _verify)
    app.connect("html-page-context", _start_player_early)
    for part in ("anchors", "formulas", "search"):
        app.setup_extension(f"{__name__}.{part}")
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def execute(path: Path, timeout: int = 300, timing: bool = False) -> Any:
    """Run a notebook in its own folder, and return it with its outputs."""
    notebook = nbformat.read(path, 4)  # type: ignore[no-untyped-call]
    # Chapters run side by side, so each gets one core.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    # With no folder to search, "python3" is this very Python, and not a user's kernel.
    kernel = AsyncKernelManager(
        kernel_name="python3",
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
        transport_encryption="auto",
    )
    client = NotebookClient(
        notebook,
        kernel,
        timeout=timeout,
        store_widget_state=False,
        record_timing=timing,
        shutdown_kernel="immediate",
        resources={"metadata": {"path": path.parent}},
    )
    try:
        return client.execute(env=environment, cleanup_kc=True)
    except CellExecutionError as error:
        raise ExtensionError(f"{path.name} failed:\n{error}") from None


def _choose_cache(app: Sphinx, config: Config) -> None:
    """Name the cache after the code and data, so that a change in them reruns every chapter."""
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.*")):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    cache = Path(app.outdir).parent / ".mmviz_cache" / digest.hexdigest()[:16]
    if not cache.exists():
        shutil.rmtree(cache.parent, ignore_errors=True)
    config.nb_execution_cache_path = str(cache)


def _run_notebooks(app: Sphinx, env: Any, pages: list[str]) -> None:
    """Fill the cache on all cores. Left to itself, myst-nb runs one notebook at a time."""
    if app.config.nb_execution_mode != "cache":
        return
    cache = get_cache(app.config.nb_execution_cache_path)
    stale = []
    for path in (Path(env.doc2path(page)) for page in pages):
        if path.suffix == ".ipynb":
            try:
                cache.match_cache_file(str(path))
            except KeyError:
                stale.append(path)
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        jobs = {
            pool.submit(execute, path, app.config.nb_execution_timeout): path
            for path in stale
        }
        try:
            for done, job in enumerate(as_completed(jobs), 1):
                bundle = CacheBundleIn(job.result(), str(jobs[job]))
                cache.cache_notebook_bundle(
                    bundle, check_validity=False, overwrite=True
                )
                _logger.info("ran %s (%d of %d)", jobs[job].name, done, len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)


def _drop_scripts(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """Remove Thebe, which needs a kernel and a network, and throws without them."""
    for kind in ("script_files", "css_files"):
        context[kind][:] = [
            asset
            for asset in context[kind]
            if "thebe" not in f"{asset.filename}{asset.attributes.get('body')}".lower()
        ]


def _start_player_early(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """Keep one copy of the player, and run it without waiting for the rest of the page."""
    if players := list(_PLAYER.finditer(body := context.get("body", ""))):
        before, after = body[: players[0].start()], body[players[0].end() :]
        player = f'<script type="module" async>{players[0][1]}</script>'
        context["body"] = before + player + _PLAYER.sub("", after)


def _verify(app: Sphinx, error: Exception | None) -> None:
    """Fail a build that wrote no site, or a page that lacks its figures."""
    if error is not None or app.builder.name != "html":
        return
    for page in app.env.found_docs | {"index"}:
        built = Path(app.outdir) / f"{page}.html"
        if not built.is_file():
            raise ExtensionError(f"the build wrote no {built}")
        if (source := Path(app.srcdir) / f"{page}.ipynb").is_file():
            cells = nbformat.read(source, 4).cells  # type: ignore[no-untyped-call]
            wanted = sum(
                len(_MAKES_FIGURE.findall(c.source))
                for c in cells
                if c.cell_type == "code"
            )
            if (found := built.read_text("utf-8").count("<mm-figure id=")) < wanted:
                raise ExtensionError(
                    f"{built.name} has {found} of its {wanted} figures"
                )
