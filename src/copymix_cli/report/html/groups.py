"""Describes each clone and subclone for the page: its rows, its support, and the events on its branch."""

from typing import Any

from copymix_cli.core.arrays import find_indices
from copymix_cli.phylogeny.tree import CopyNumberEvent, Node
from copymix_cli.report.data import ReportData
from copymix_cli.report.heatmap_layout import HeatmapLayout
from copymix_cli.report.qc_warnings import LOW_STABILITY_THRESHOLD


def build_group_payload(report_data: ReportData, heatmap: HeatmapLayout) -> list[dict[str, Any]]:
    """Return a record of each clone and subclone. `cloneIndex` counts clones only; `rowRange` is None without rows.

    A clone's branch is that of the clone tree, and a foreign clone has none.
    """
    groups, row_ranges = report_data.subclones, heatmap.group_row_ranges | heatmap.subclone_row_ranges
    trees = (report_data.subclone_tree, report_data.tree)
    node_by_name = {node.name: node for tree in trees for node in tree.iter_preorder()}
    clone_indices = find_indices(report_data.clones.index, groups["clone"]).tolist()
    parent_indices = find_indices(groups.index, groups["parent"]).tolist()
    records = zip(groups.reset_index().to_dict("records"), clone_indices, parent_indices, strict=True)
    return [
        {
            "name": group["subclone"],
            "rowRange": row_ranges.get(group["subclone"]),
            "depth": group["depth"],
            "color": group["color"],
            "cloneIndex": clone_index,
            "parentIndex": parent_index,
            "cellCount": group["cells"],
            "ploidy": group["ploidy"] if group["depth"] else float(report_data.clones["ploidy"].iloc[clone_index]),
            "evidence": group["evidence"],
            "stability": group["stability"],
            "isUnstable": group["stability"] < LOW_STABILITY_THRESHOLD,
            "branch": _build_branch_payload(report_data, node_by_name.get(group["subclone"])),
        }
        for group, clone_index, parent_index in records
    ]


def _build_branch_payload(report_data: ReportData, node: Node | None) -> dict[str, Any] | None:
    """Return the WGD count and the events of the branch to `node`, with their regions on the genome axis."""
    if node is None:
        return None
    events = []
    for event in node.events:
        (css_class, label), offset = describe_event(event), report_data.axis.offsets[event.contig]
        region = [int(offset + event.start - 1), int(offset + event.end)]
        events.append(
            {"cssClass": css_class, "label": label, "region": region, "isBeforeWgd": bool(event.before_doubling)}
        )
    return {"wgdCount": int(node.wgd_count), "events": events}


def describe_event(event: CopyNumberEvent) -> tuple[str, str]:
    """Return the CSS class of `event`, "gain" or "loss", and its label, such as "parallel loss of 2 A"."""
    words = [
        "parallel" if event.parallel else "",
        event.event_type,
        f"of {abs(event.change)}" if abs(event.change) > 1 else "",
        (event.haplotype or "").upper(),
    ]
    return event.event_type, " ".join(filter(None, words))
