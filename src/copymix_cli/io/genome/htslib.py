"""Error handling for htslib and other readers of binary formats, whose exceptions name neither file nor format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pysam

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.overwrite_guard import declare_input

# Headers and tags may contain bytes that are not UTF-8, such as a Latin-1 comment. The setting is process-wide.
pysam.set_encoding_error_handler("backslashreplace")


@contextmanager
def translate_read_errors(path: Path, format_description: str) -> Iterator[None]:
    """Declare `path` as an input, disable htslib's logging, and re-raise a read error as a `CopymixError`."""
    declare_input(path)
    previous_verbosity = pysam.set_verbosity(0)
    try:
        yield
    except (OSError, ValueError, NotImplementedError) as error:
        cause = str(error).partition("\n")[0]
        raise CopymixError(f"{path}: truncated, damaged or not {format_description} ({cause})") from error
    finally:
        pysam.set_verbosity(previous_verbosity)
