"""The mmviz command never harms a user's files. tests/browser/test_installed.py builds with it."""

import json
import os
import signal
import subprocess
import sys

import pytest

from mmviz import cli
from mmviz.publish import RECORD, publish


def tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    paths = (
        path for path in folder.rglob("*") if path.is_file() and path.name != RECORD
    )
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def test_only_our_unchanged_files_are_replaced_or_removed(tmp_path):
    old = dict.fromkeys(
        ["index.html", "a/same", "a/edited", "a/gone", "a/gone-edited"], "old"
    )
    new = dict.fromkeys(
        ["index.html", "a/same", "a/edited", "theirs", "blocked/file"], "new"
    )
    mine = dict.fromkeys(
        ["a/edited", "a/gone-edited", "theirs", "blocked", "notes"], "mine"
    )
    folder = tmp_path / "out"
    publish(tree(tmp_path / "old", old), folder)
    kept = publish(tree(tmp_path / "new", new), tree(folder, mine))
    assert kept == ["a/edited", "blocked/file", "theirs"]
    assert contents(folder) == mine | {"index.html": "new", "a/same": "new"}


def test_nothing_is_written_through_a_link_or_outside(tmp_path):
    outside, folder = tree(tmp_path / "outside", {"x": "mine"}), tmp_path / "out"
    source = tree(
        tmp_path / "new", {"index.html": "mine", "link/y": "new", "dangling": "new"}
    )
    publish(tree(tmp_path / "old", {"index.html": "mine"}), folder)
    checksum = json.loads((folder / RECORD).read_text())["index.html"]
    (folder / RECORD).write_text(json.dumps({"../outside/x": checksum}))
    (folder / "link").symlink_to(outside)
    (folder / "dangling").symlink_to(outside / "z")
    assert publish(source, folder) == ["dangling", "link/y"]
    assert contents(outside) == {"x": "mine"}


def test_lab_copies_the_notebooks_and_keeps_an_edited_one(tmp_path, capsys):
    cli.main(["lab", str(tmp_path), "--no-launch"])
    (tmp_path / "cosine.ipynb").write_text("my work")
    (tmp_path / "principle.ipynb").unlink()
    cli.main(["lab", str(tmp_path), "--no-launch"])
    assert (tmp_path / "cosine.ipynb").read_text() == "my work"
    assert "{solution}" in (tmp_path / "principle.ipynb").read_text("utf-8")
    assert "Kept your cosine.ipynb" in capsys.readouterr().out


def test_solutions_can_be_left_out(tmp_path):
    cli.main(["lab", str(tmp_path), "--no-launch", "--no-solutions"])
    text = "".join(path.read_text("utf-8") for path in tmp_path.glob("*.ipynb"))
    assert "{exercise}" in text
    assert "{solution}" not in text
    assert "teaching.ipynb" not in text and not (tmp_path / "teaching.ipynb").exists()


def test_a_folder_stays_without_solutions_until_they_are_asked_for(tmp_path, capsys):
    command, chapter = ["lab", str(tmp_path), "--no-launch"], tmp_path / "em.ipynb"
    cli.main([*command, "--no-solutions"])
    (tmp_path / "cosine.ipynb").write_text("{exercise} with my own {solution}")
    cli.main(command)
    assert "{solution}" not in chapter.read_text("utf-8")
    assert "pass --solutions" in capsys.readouterr().out
    cli.main([*command, "--solutions"])
    cli.main(command)
    assert "{solution}" in chapter.read_text("utf-8")


def test_solutions_that_remain_in_kept_files_are_named(tmp_path, capsys):
    command, chapter = ["lab", str(tmp_path), "--no-launch"], tmp_path / "em.ipynb"
    cli.main(command)
    chapter.write_bytes(chapter.read_bytes() + b"\n")
    (tmp_path / "old").mkdir()
    (tmp_path / "old/plan.ipynb").write_bytes(
        (tmp_path / "teaching.ipynb").read_bytes()
    )
    cli.main([*command, "--no-solutions"])
    warned = [line for line in capsys.readouterr().out.splitlines() if "holds" in line]
    assert [line.split(" still")[0] for line in warned] == [
        str(chapter),
        str(tmp_path / "old" / "plan.ipynb"),
    ]
    assert not (tmp_path / "teaching.ipynb").exists()


def test_the_reference_is_readable_in_lab(tmp_path, capsys):
    cli.main(["lab", str(tmp_path), "--no-launch"])
    assert "Run All Cells" in capsys.readouterr().out
    text = (tmp_path / "api.md").read_text("utf-8")
    assert "eval-rst" not in text and "autofunction" not in text
    for words in (
        "mmviz.solve(problem, start, *, tol=1e-07",
        "Tabulate the first",
        "Load 21 days",
    ):
        assert words in text


@pytest.mark.skipif(os.name == "nt", reason="it sends a POSIX signal")
def test_one_interrupt_leaves_jupyterlab_to_ask_for_confirmation(tmp_path):
    stand_in = (
        "import signal, time\n"
        "if __name__ == '__main__':\n"
        "    signal.signal(signal.SIGINT, lambda *_: print('asked', flush=True))\n"
        "    print('ready', flush=True); time.sleep(2); print('still here')"
    )
    tree(tmp_path, {"mock/jupyterlab.py": stand_in})
    command = subprocess.Popen(
        [
            sys.executable,
            "-c",
            "from mmviz.cli import main; main()",
            "lab",
            tmp_path / "n",
        ],
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "mock"), *sys.path])},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    with command:
        assert "ready\n" in command.stdout
        os.killpg(command.pid, signal.SIGINT)  # as a terminal does
        assert command.stdout.read().split("\n") == ["asked", "still here", ""]
    assert command.returncode == 0


def test_book_refuses_a_folder_with_another_site(tmp_path):
    tree(tmp_path, {"index.html": "my course"})
    with pytest.raises(SystemExit, match="index.html is not the book's"):
        cli.main(["book", str(tmp_path)])
    assert contents(tmp_path) == {"index.html": "my course"}


@pytest.mark.parametrize("command", ["book", "lab"])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, command):
    monkeypatch.setattr(cli, "find_spec", lambda name: None)
    with pytest.raises(SystemExit, match=rf"mmviz\[{command}\]"):
        cli.main([command, str(tmp_path)])
