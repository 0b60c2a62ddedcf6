"""Export the clone tree in Newick format, and its events as a table."""

import re
import shlex
from pathlib import Path
from typing import Any

import pyarrow as pa

from copymix_cli.core.genes import Genes
from copymix_cli.core.result import Fit
from copymix_cli.io.exports.text import write_text
from copymix_cli.io.tables.writer import write_table
from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.phylogeny.tree import Node
from copymix_cli.summaries.genes import create_gene_lookup

EVENT_COLUMNS = (
    dict.fromkeys(["parent", "node", "clones", "event", "chr"], pa.string())
    | dict.fromkeys(["start", "end", "change"], pa.int64())
    | {"before_doubling": pa.bool_()}
)
OPTIONAL_EVENT_COLUMNS = {"haplotype": pa.string(), "parallel": pa.bool_(), "support": pa.float64(), "snvs": pa.int64()}


def write_newick(fit: Fit, path: Path, subclones: bool = False) -> None:
    """Write the clone tree in Newick format."""
    write_text(format_newick(build_clone_tree(fit, subclones)), path)


def format_newick(root: Node) -> str:
    """Return the Newick string, with event counts as branch lengths and support values as internal labels.

    The root is also written as a leaf, so that it can be named as the outgroup.
    """
    return f"({','.join(map(_format_subtree, [Node(root.name), *root.children]))});"


def _format_subtree(node: Node) -> str:
    """Return the Newick string of a subtree. A group that has subclones is also a leaf, with branch length 0."""
    if not node.children:
        return f"{quote_label(node.name)}:{node.branch_length}"
    support = "" if node.support is None else f"{node.support:.2f}"
    children = node.children if node.is_ancestor else [Node(node.name), *node.children]
    return f"({','.join(map(_format_subtree, children))}){support}:{node.branch_length}"


def quote_label(name: str) -> str:
    """Return `name` as a Newick label, quoted unless it has only letters, digits, dots and hyphens."""
    return name if re.fullmatch(r"[A-Za-z0-9.-]+", name) else "'" + name.replace("'", "''") + "'"


def write_events(fit: Fit, path: Path, subclones: bool = False, genes: Genes | None = None) -> None:
    """Write the table of `tabulate_events`."""
    write_table(tabulate_events(fit, subclones, genes), path)


def tabulate_events(fit: Fit, subclones: bool = False, genes: Genes | None = None) -> pa.Table:
    """Return one row per gain, loss and WGD, 1-based and inclusive, and one row for all SNVs of a branch.

    With `genes`, a last column names those that each gain or loss overlaps.
    """
    rows: list[dict[str, Any]] = []
    for parent, node in build_clone_tree(fit, subclones).iter_branches():
        branch = {"parent": parent.name, "node": node.name, "clones": shlex.join(node.group_names)}
        rows += [{**branch, "event": "doubling", "support": node.wgd_support}] * node.wgd_count
        for event in node.events:
            is_parallel = event.parallel if event.haplotype else None
            rows.append(
                {**branch, **vars(event), "chr": event.contig, "event": event.event_type, "parallel": is_parallel}
            )
        if node.snv_count:
            rows.append({**branch, "event": "snvs", "snvs": node.snv_count})
    table = pa.Table.from_pylist(rows, pa.schema(EVENT_COLUMNS | OPTIONAL_EVENT_COLUMNS))
    empty_columns = [name for name in OPTIONAL_EVENT_COLUMNS if table[name].null_count == len(rows)]
    if genes:
        list_genes = create_gene_lookup(genes, fit)
        gene_names = [row.get("chr") and list_genes(row["chr"], row["start"], row["end"]) for row in rows]
        table = table.append_column("genes", pa.array([names or None for names in gene_names], pa.string()))
    return table.drop_columns(empty_columns)
