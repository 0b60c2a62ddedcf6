"""The history as the tables `history` and `history_events`, which docs/formats.md describes."""

import numpy as np

from copymix_cli.core.data import Bins, StrArray
from copymix_cli.phylogeny.history import History
from copymix_cli.pipeline.solution import Columns
from copymix_cli.pipeline.tables import build_position_columns, round_values


def build_history_tables(history: History, cell_ids: StrArray, bins: Bins, is_phased: bool) -> dict[str, Columns]:
    """Return both tables. The events of `history` index `bins`, and its leaves `cell_ids`."""
    events = history.events
    intervals = Bins(bins.contig[events.starts], bins.start[events.starts], bins.end[events.stops - 1])
    event_columns = {
        "node": events.nodes.astype(int),
        **build_position_columns(intervals),
        "change": events.changes.astype(int),
    }
    return {
        "history": {
            "node": np.arange(len(history)),
            "parent_node": np.ma.masked_less(history.parent, 0),
            "cell_id": np.append(cell_ids, "")[history.cell_rows],
            "doubling": history.has_wgd,
            "doubling_probability": round_values(history.wgd_probability, 3),
            "support": round_values(history.support, 3),
            "events": history.branch_length,
        },
        "history_events": event_columns | ({"haplotype": np.array(["a", "b"])[events.haplotypes]} if is_phased else {}),
    }
