"""Write the exports that are text and not tables."""

from pathlib import Path

import pyarrow as pa


def write_text(text: str, path: Path) -> None:
    """Write `text` and a final newline as UTF-8, gzip-compressed if `path` ends in `.gz`."""
    with pa.output_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as stream:
        stream.write(f"{text}\n".encode())
