"""Apply the figures' style, and save a figure."""

from contextlib import AbstractContextManager
from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure

from copymix_cli.report.figures import MATPLOTLIB_STYLE

# Omits the timestamp, so that equal fits give identical files.
REPRODUCIBLE_METADATA_BY_SUFFIX = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def use_figure_style() -> AbstractContextManager[None]:
    """Return a context in which MATPLOTLIB_STYLE replaces the user's Matplotlib settings."""
    return style.context(MATPLOTLIB_STYLE, after_reset=True)


def save_figure(figure: Figure, path: Path) -> None:
    """Save `figure` to `path`, in the format of its extension."""
    with use_figure_style():
        figure.savefig(path, metadata=REPRODUCIBLE_METADATA_BY_SUFFIX.get(path.suffix.lower()))
