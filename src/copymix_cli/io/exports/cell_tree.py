"""Export the tree of all cells in Newick format."""

from pathlib import Path

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.result import Fit
from copymix_cli.io.exports.text import write_text
from copymix_cli.io.exports.tree import quote_label
from copymix_cli.phylogeny.stored_history import has_history, load_history


def write_cell_newick(fit: Fit, path: Path, cell_indices: IntArray | None = None) -> None:
    """Write the tree of `format_cell_newick`."""
    write_text(format_cell_newick(fit, cell_indices), path)


def format_cell_newick(fit: Fit, cell_indices: IntArray | None = None) -> str:
    """Return the tree of the patient's cells that have calls, among `cell_indices` if given. Its root is the germline.

    Branch lengths are events, and internal labels are support values. A chain of branches becomes one.
    """
    if not has_history(fit) or "cell_segments" not in fit.tables:
        raise CopymixError(
            "this fit has no tree of cells; fit again with this release, its default model and --per-cell"
        )
    history, cells = load_history(fit), fit.tables["cells"]
    clone_names = {*fit.tables["clones"]["clone"].to_pylist(), None} - set(fit.foreign_clone_names)
    is_selected = np.array([clone in clone_names for clone in cells["clone"].to_pylist()])
    if cell_indices is not None:
        is_selected &= np.isin(np.arange(len(is_selected)), cell_indices)
    cell_ids, lengths, supports = cells["cell_id"].to_pylist(), history.branch_length.tolist(), history.support.tolist()
    subtrees: dict[
        int, tuple[str, float, int]
    ] = {}  # the text, support and branch length of those without a parent yet
    for node in reversed(history.preorder[1:]):
        children = [subtrees.pop(child) for child in history.children[node] if child in subtrees]
        if (row := history.cell_rows[node]) >= 0 and is_selected[row]:
            subtrees[node] = quote_label(cell_ids[row]), np.nan, lengths[node]
        elif len(children) == 1:
            text, support, length = children[0]
            subtrees[node] = (
                text,
                support if np.isnan(support) else np.fmax(support, supports[node]),
                length + lengths[node],
            )
        elif children:
            subtrees[node] = _join_subtrees(children), supports[node], lengths[node]
    return _join_subtrees([subtrees[child] for child in history.children[0] if child in subtrees]) + ";"


def _join_subtrees(subtrees: list[tuple[str, float, int]]) -> str:
    branches = (f"{text}{'' if np.isnan(support) else f'{support:.2f}'}:{length}" for text, support, length in subtrees)
    return f"({','.join(branches)})"
