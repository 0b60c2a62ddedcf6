"""The drawing coordinates of the tree of cells: x is the event count from the germline, and y is the row."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.phylogeny.history import History


@dataclass(frozen=True)
class CellDendrogram:
    """The part of a history that connects some of its cells. Its size depends on their number alone."""

    cell_indices: IntArray  # [rows] into the fit's cells, from the top
    depths: FloatArray  # [rows] x of each cell
    branch_lines: FloatArray  # [2, points] x and y, with NaN between branches
    wgd_positions: FloatArray  # [2, WGDs] x and y

    @classmethod
    def from_history(cls, history: History, cell_indices: IntArray) -> CellDendrogram:
        """Lay out those of `cell_indices` that are leaves of `history`, in its preorder."""
        order, parents, lengths = history.preorder, history.parent.tolist(), history.branch_length.tolist()
        x = [0.0] * len(history)
        for node in order[1:]:
            x[node] = x[parents[node]] + lengths[node]
        leaves = np.array(order)[np.isin(history.cell_rows[order], cell_indices)]
        # The y and the x of the next fork or leaf, for each child of a node that leads to a leaf.
        child_points: dict[int, list[tuple[float, float]]] = {}
        row_by_leaf = {leaf: row for row, leaf in enumerate(leaves.tolist())}
        lines: list[list[tuple[float, float]]] = []
        wgd_points = []
        for node in reversed(order):
            children = child_points.pop(node, [])
            if node in row_by_leaf:
                point = (float(row_by_leaf[node]), x[node])
            elif len(children) == 1 and node:
                point = children[0]
            elif children:
                point = ((children[0][0] + children[-1][0]) / 2, x[node])
                lines.append([(x[node], children[0][0]), (x[node], children[-1][0])])
                lines += [[(x[node], y), (child_x, y)] for y, child_x in children if child_x > x[node]]
            else:
                continue
            child_points.setdefault(parents[node], []).append(point)
            if history.has_wgd[node]:
                wgd_points.append((x[node] - lengths[node] / 2, point[0]))
        points = np.reshape([[*line, (np.nan, np.nan)] for line in lines], (-1, 2))
        return cls(history.cell_rows[leaves], np.take(x, leaves), points.T, np.reshape(wgd_points, (-1, 2)).T)
