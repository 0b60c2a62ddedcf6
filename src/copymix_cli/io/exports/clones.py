"""Genome browser formats, which hold one profile for each clone, or for each clone and subclone."""

import logging
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.result import Fit
from copymix_cli.core.shared_segments import find_shared_segments
from copymix_cli.io.exports.germline import get_export_germline
from copymix_cli.io.exports.text import write_text
from copymix_cli.io.tables.writer import build_arrow_table, write_table

log = logging.getLogger(__name__)

DELETION_LOG_RATIO = -4.0  # replaces log2(0); IGV would skip a row that is not a number
NEUTRAL_LOG_RATIO = -0.0001  # the negative value nearest 0 at four decimals; IGV draws -0.1 to 0.1 as white
MAX_DISPLAYED_COPY_NUMBER = 11  # on an amplicon's scale, the rest of a track would look flat


def write_seg(fit: Fit, path: Path, subclones: bool = False) -> None:
    """Write a 1-based SEG file for IGV, which colors by the last column, log2(state / expected state).

    The expected state is the group's median, scaled in each bin by the germline copy number over 2.
    """
    groups, tables = CloneGroups(fit, subclones), []
    germline_total = get_export_germline(fit).sum(axis=1)
    for name, states in zip(groups.names, groups.get_profile_matrix(), strict=True):
        segments = find_shared_segments(fit.bin_intervals, np.vstack([states, germline_total]))
        median_state = max(np.nanmedian(2 * states / germline_total), 1)
        segment_states, segment_germline = segments.states
        expected_states = median_state * segment_germline / 2
        ratio = (segment_states / expected_states).clip(min=2**DELETION_LOG_RATIO)
        columns = {
            "ID": np.full(len(ratio), _sanitize_track_name(name)),
            "chrom": segments.intervals.contig,
            "loc.start": segments.intervals.start,
            "loc.end": segments.intervals.end,
            "num.mark": segments.bin_counts,
            "state": segment_states,
            "seg.mean": np.log2(ratio).round(4),
        }
        tables.append(build_arrow_table(columns))
    write_table(_ensure_negative_value(pa.concat_tables(tables)), path)


def _ensure_negative_value(table: pa.Table) -> pa.Table:
    """If no `seg.mean` is negative, set that of the longest neutral segment to NEUTRAL_LOG_RATIO.

    IGV and igv.js read the values as log ratios only if one is negative, and otherwise as copy numbers. A `#type`
    line is no alternative: igv.js ignores it, and readers that expect the header on line 1 fail.
    """
    log_ratios, bin_counts = table["seg.mean"].to_numpy().copy(), table["num.mark"].to_numpy()
    if (log_ratios < 0).any():
        return table
    log_ratios[np.argmax(bin_counts * (log_ratios == 0))] = NEUTRAL_LOG_RATIO
    return table.set_column(table.column_names.index("seg.mean"), "seg.mean", pa.array(log_ratios))


def write_bedgraph(fit: Fit, path: Path, subclones: bool = False) -> None:
    """Write a bedGraph track of states for each group, all on one scale. Intervals are 0-based and half-open."""
    groups, lines = CloneGroups(fit, subclones), []
    profiles = groups.get_profile_matrix()
    scale_options = f"autoScale=off viewLimits=0:{min(np.nanmax(profiles), MAX_DISPLAYED_COPY_NUMBER):.0f}"
    for name, states in zip(map(_sanitize_track_name, groups.names), profiles, strict=True):
        lines.append(f'track type=bedGraph name="{name}" description="Copy number of {name}" {scale_options}')
        segments = find_shared_segments(fit.bin_intervals, states[None])
        intervals = segments.intervals
        rows = zip(intervals.contig, intervals.start - 1, intervals.end, segments.states[0], strict=True)
        lines += ["\t".join(map(str, row)) for row in rows]
    write_text("\n".join(lines), path)
    if len(groups) > 1:
        log.info("IGV merges the tracks of one file; for IGV, export each clone with --clone, or use --to seg")


def _sanitize_track_name(name: str) -> str:
    """Replace quotes, tabs and line breaks with underscores, because SEG and bedGraph cannot escape them."""
    return re.sub(r'["\t\r\n]', "_", name)
