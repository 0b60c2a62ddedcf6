"""Print the summary at the end of `copymix fit`."""

from collections import Counter
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from copymix_cli.core.result import Fit


def print_fit_summary(fit: Fit, output_directory: Path) -> None:
    """Print the clone table, the cell counts by status and the output path to standard error."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    console.print(_build_clone_table(fit))
    console.print(_format_status_counts(fit), soft_wrap=True)
    if "cells_moved_by_snvs" in fit.run:
        console.print(f"SNVs moved {fit.run['cells_moved_by_snvs']:,} cells")
    console.print(f"Wrote {output_directory}", soft_wrap=True)


def _build_clone_table(fit: Fit) -> Table:
    """Return a Rich table with one row per clone."""
    numeric_columns = (Column(name, justify="right") for name in ("Cells", "Share", "Ploidy", "Stability", "Subclones"))
    table = Table("Clone", *numeric_columns, "Notes", box=box.SIMPLE_HEAD, show_edge=False)
    node_count_by_clone = Counter(fit.tables.get("subclones", fit.tables["clones"])["clone"].to_pylist())
    for clone in fit.tables["clones"].to_pylist():
        subclone_count = node_count_by_clone[clone["clone"]] - 1  # one node is the clone itself
        table.add_row(
            clone["clone"],
            f"{clone['cells']:,}",
            f"{clone['fraction']:.1%}",
            f"{clone['ploidy']:.2f}",
            "" if clone["stability"] is None else f"{clone['stability']:.2f}",
            str(subclone_count),
            _get_clone_note(clone),
        )
    return table


def _get_clone_note(clone: dict[str, Any]) -> str:
    """Return the text of the Notes column for one row of the `clones` table."""
    note = "normal" if clone["normal"] else "doubling undecided" if clone["doubling_undecided"] else ""
    return ", ".join(filter(None, ["foreign" if clone["foreign"] else "", note]))


def _format_status_counts(fit: Fit) -> str:
    """Return a sentence with the number of assigned cells, and the number of cells of every other status."""
    status_counts = Counter(fit.tables["cells"]["status"].to_pylist())
    cell_count = status_counts.total()
    assigned_count = status_counts.pop("assigned")
    sentence = f"Assigned {assigned_count:,} of {cell_count:,} cells"
    excluded_summary = ", ".join(f"{count:,} {status}" for status, count in status_counts.most_common())
    return f"{sentence}; set aside {excluded_summary}" if excluded_summary else sentence
