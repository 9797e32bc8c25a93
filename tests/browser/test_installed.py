"""The wheel, used as a student would: away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile

from playwright.sync_api import expect

from tools.browser import PAGES, ROOT


def test_the_wheel_builds_and_serves_the_book_without_solutions(visit, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "notes.txt").write_text("mine")
    script = (
        "from mmviz import cli, staging; assert '_book' in str(staging.SOURCE); "
        "cli.main()"
    )
    with subprocess.Popen(
        [
            sys.executable,
            "-c",
            script,
            "book",
            "site",
            "--no-solutions",
            "--serve",
            "--port=0",
        ],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "installed")},
        stdout=subprocess.PIPE,
        text=True,
    ) as command:
        try:
            said = ""
            for line in command.stdout:
                said += line
                if line.startswith("Serving"):
                    break
            assert "ran cosine.ipynb" in said and "Serving http://127.0.0.1:" in said
            page = visit(line.split()[1] + "book/cosine.html")
            expect(page.locator("mm-figure input[type=range]").first).to_be_visible()
            assert page.locator("div.exercise").count() == 4
        finally:
            command.terminate()
    assert (tmp_path / "site" / "notes.txt").read_text() == "mine"
    assert "_build/html" not in said  # a folder that is gone
    assert not list((tmp_path / "site").rglob("teaching.*"))
    for name in set(PAGES) - {"teaching"}:
        text = (tmp_path / "site" / "book" / f"{name}.html").read_text("utf-8")
        assert 'class="solution' not in text and "tag_solution" not in text
    notebook = json.loads((tmp_path / "site/_sources/book/cosine.ipynb").read_bytes())
    assert "{exercise}" in str(notebook) and "{solution}" not in str(notebook)
