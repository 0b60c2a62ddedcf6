"""Clones and integer copy number from shallow single-cell DNA sequencing."""

from typing import TYPE_CHECKING

from copymix_cli.core.errors import CopymixError

if TYPE_CHECKING:
    from copymix_cli.api import (
        Fit,
        arm_table,
        assign,
        build_cell_event_table,
        build_cell_tree,
        build_event_table,
        build_frequency_table,
        build_newick_tree,
        build_rate_table,
        build_summary_table,
        fit,
        focal_table,
        fraction_table,
        gene_table,
        plot_figure,
        read_fit,
        save_export,
        save_fit,
        save_report,
    )

__version__ = "0.4.0"
__all__ = [
    "CopymixError",
    "Fit",
    "arm_table",
    "assign",
    "build_cell_event_table",
    "build_cell_tree",
    "build_event_table",
    "build_frequency_table",
    "build_newick_tree",
    "build_rate_table",
    "build_summary_table",
    "fit",
    "focal_table",
    "fraction_table",
    "gene_table",
    "plot_figure",
    "read_fit",
    "save_export",
    "save_fit",
    "save_report",
]


def __getattr__(name: str) -> object:
    """Import a public name from `api` on first use, so that `copymix --help` loads neither NumPy nor the engine."""
    if name not in __all__:
        raise AttributeError(f"module 'copymix_cli' has no attribute '{name}'")
    from copymix_cli import api

    return getattr(api, name)
