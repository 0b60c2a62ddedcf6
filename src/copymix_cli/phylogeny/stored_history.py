"""The history that a fit stores in its tables `history` and `history_events`."""

import numpy as np
import pyarrow.compute as pc

from copymix_cli.core.intervals import Intervals, find_bin_ranges
from copymix_cli.core.result import Fit
from copymix_cli.core.segment_table import factorize_names
from copymix_cli.phylogeny.history import NO_NODE, Events, History


def has_history(fit: Fit) -> bool:
    """Test whether `fit` stores a history. Those of `--model paper`, and before format 4, have none."""
    return "history" in fit.tables


def load_history(fit: Fit) -> History:
    """Return the history of `fit`. Its events index all bins, and its leaves the rows of `cells`."""
    nodes, table = fit.tables["history"], fit.tables["history_events"]
    intervals = Intervals(*factorize_names(table["chr"]), table["start"].to_numpy(), table["end"].to_numpy())
    starts, stops = find_bin_ranges(fit.bin_intervals, intervals)
    haplotypes = np.zeros(table.num_rows, int)
    if "haplotype" in table.column_names:
        haplotypes = pc.equal(table["haplotype"], "b").to_numpy().astype(int)
    return History(
        nodes["parent_node"].fill_null(NO_NODE).to_numpy(),
        pc.index_in(nodes["cell_id"], fit.tables["cells"]["cell_id"].combine_chunks()).fill_null(-1).to_numpy(),
        nodes["doubling"].to_numpy(),
        nodes["doubling_probability"].to_numpy(),
        nodes["support"].to_numpy(),
        nodes["events"].to_numpy(),
        Events(table["node"].to_numpy(), haplotypes, starts, stops, table["change"].to_numpy()),
    )


def order_cells(fit: Fit) -> np.ndarray:
    """Return each cell's [cells] rank among the leaves of the history; 0 for a cell that it lacks."""
    ranks = np.zeros(fit.tables["cells"].num_rows + 1, int)
    if has_history(fit):
        history = load_history(fit)
        ranks[history.cell_rows[history.preorder]] = np.arange(len(history))
    return ranks[:-1]
