"""The manifest of a result directory: a JSON list of the files in it that copymix wrote."""

import json
from pathlib import Path

MANIFEST_FILE_NAME = ".copymix"


def write_manifest(directory: Path) -> None:
    """Record every file under `directory` in its manifest."""
    names = sorted(str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir())
    (directory / MANIFEST_FILE_NAME).write_text(json.dumps(names, indent=0) + "\n")


def list_manifest_files(directory: Path) -> list[Path]:
    """Return the relative paths of the listed files that exist, and last the manifest; [] without a valid manifest."""
    try:
        listed_names = set(json.loads((directory / MANIFEST_FILE_NAME).read_bytes()))
    except OSError, ValueError, TypeError:
        return []
    existing_paths = (path.relative_to(directory) for path in directory.rglob("*") if not path.is_dir())
    return [*sorted(path for path in existing_paths if str(path) in listed_names), Path(MANIFEST_FILE_NAME)]
