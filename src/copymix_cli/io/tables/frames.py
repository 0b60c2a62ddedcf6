"""Read the data frames of the Python interface like files, without importing pandas."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.arrow_readers import InMemoryTableReader
from copymix_cli.io.tables.input_file import open_input
from copymix_cli.io.tables.reader import TableReader, open_table

type TableSource = Path | InMemoryTableReader


def open_frame(frame: Any, name: str) -> InMemoryTableReader:
    """Return a reader of a pandas data frame or an Arrow table. `name` identifies it in error messages."""
    try:
        return InMemoryTableReader(frame if isinstance(frame, pa.Table) else _convert_frame_to_arrow(frame), name)
    except (pa.ArrowException, ValueError) as error:
        raise CopymixError(f"{name}: {'; '.join(map(str, error.args))}") from error


@contextmanager
def open_table_source(source: TableSource, expected_columns: Collection[str]) -> Iterator[TableReader]:
    """Yield the reader of `source`. In a text file, `expected_columns` identify the header line."""
    if isinstance(source, InMemoryTableReader):
        yield source
    else:
        with open_input(source) as file:
            yield open_table(file, expected_columns)


def get_source_name(source: TableSource) -> str:
    """Return the path of a file, or the name of a table in memory."""
    return source.name if isinstance(source, InMemoryTableReader) else str(source)


def _convert_frame_to_arrow(frame: Any) -> pa.Table:
    """Return a pandas `frame` as an Arrow table. Named index levels become columns, and objects become strings."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    # pandas infers types per chunk, so a contig column can contain both integers and strings.
    string_dtypes = {name: "string" for name, dtype in frame.dtypes.items() if dtype == "object"}
    return pa.Table.from_pandas(frame.astype(string_dtypes), nthreads=1)
