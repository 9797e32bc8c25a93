"""Copy files into a user's folder without ever replacing or deleting one of theirs.

A file counts as ours only while it still has the checksum that we noted when we wrote it.
"""

import hashlib
import json
import shutil
from pathlib import Path

RECORD = ".mmviz-files.json"  # {"relative/path": "sha256"}


def publish(source: Path, folder: Path) -> list[str]:
    """Bring a folder up to date with a source, and list the user's files that were in the way."""
    folder.mkdir(parents=True, exist_ok=True)
    record = _record(folder)
    new = {
        path.relative_to(source).as_posix(): _checksum(path)
        for path in sorted(source.rglob("*"))
        if path.is_file()
    }
    # The site and the notebooks may share a folder, so each clears only its own leftovers.
    is_site = "index.html" in new
    for name in record.keys() - new.keys():
        own_kind = (
            "/" in name if is_site else "/" not in name and name.endswith(".ipynb")
        )
        if own_kind and _matches(folder, name, record):
            (folder / name).unlink()
            del record[name]
    kept = []
    try:
        for name, checksum in new.items():
            target = folder / name
            if _matches(folder, name, record) or (
                _inside(folder, name) and not target.exists()
            ):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, target)
                record[name] = checksum
            elif not _matches(folder, name, new):
                kept.append(name)
    finally:
        (folder / RECORD).write_text(json.dumps(record, indent=1), "utf-8")
    return kept


def is_ours(folder: Path, name: str) -> bool:
    """Say whether a file is still exactly as `publish` left it."""
    return _matches(folder, name, _record(folder))


def _record(folder: Path) -> dict[str, str]:
    path = folder / RECORD
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError):
        raise OSError(
            f"{path} is damaged. Delete it; every file there then counts as yours."
        ) from None


def _inside(folder: Path, name: str) -> bool:
    """Say whether a path stays in the folder, and passes through no link and no file."""
    path = folder.resolve() / name
    return (
        path.resolve() == path
        and folder.resolve() in path.parents
        and not any(parent.is_file() for parent in path.parents)
    )


def _matches(folder: Path, name: str, checksums: dict[str, str]) -> bool:
    path = folder / name
    return (
        _inside(folder, name)
        and path.is_file()
        and _checksum(path) == checksums.get(name)
    )


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
