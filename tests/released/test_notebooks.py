"""Readers keep edited copies of the chapters, so every released chapter must still run."""

import subprocess
from pathlib import Path

import pytest

from mmviz.site import execute

ROOT = Path(__file__).parents[2]
RELEASES = ["61f7f31"]  # commits whose notebooks readers may hold


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True)


def notebooks(commit):
    paths = git("ls-tree", "--name-only", commit, "book/").stdout.decode().split()
    skip = pytest.mark.skip(reason=f"this clone does not hold the commit {commit}")
    return [
        pytest.param(commit, path, id=f"{commit}-{Path(path).stem}")
        for path in paths
        if path.endswith(".ipynb")
    ] or [pytest.param(commit, None, marks=skip)]


@pytest.mark.parametrize(("commit", "path"), sum(map(notebooks, RELEASES), []))
def test_a_released_notebook_runs_without_an_error_or_a_warning(commit, path, tmp_path):
    copy = tmp_path / Path(path).name
    copy.write_bytes(git("show", f"{commit}:{path}").stdout)
    outputs = [out for cell in execute(copy).cells for out in cell.get("outputs", [])]
    assert [out.text for out in outputs if out.get("name") == "stderr"] == []
