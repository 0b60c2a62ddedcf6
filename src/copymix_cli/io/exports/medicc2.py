"""The input table of MEDICC2. Axes: A allele columns, S samples, M bins."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.result import Fit
from copymix_cli.core.shared_segments import SharedSegments, find_shared_segments
from copymix_cli.io.exports.germline import get_export_germline
from copymix_cli.io.tables.writer import build_arrow_table, write_table
from copymix_cli.summaries.gain_loss import compute_baselines

log = logging.getLogger(__name__)

MEDICC2_MAX_COPY_NUMBER = 8
DEFAULT_ROOT_NAME = "diploid"  # without such a sample, MEDICC2 adds one with one copy of each haplotype


def write_medicc2(fit: Fit, path: Path, subclones: bool = False, total: bool = False) -> None:
    """Write the same 0-based, half-open segments for every sample, and the root if it is not MEDICC2's default.

    A group whose cells are all in its descendants is an inferred ancestor, and is not written as a sample.
    """
    groups = CloneGroups(fit, subclones)
    profile_columns = _choose_profile_columns(fit, total)
    group_indices = np.unique(groups.cell_group_indices[groups.cell_group_indices >= 0])
    sample_names = groups.names[group_indices]
    if len(sample_names) < 2:
        raise CopymixError(f"MEDICC2 needs at least two clones, and there is only {sample_names[0]}")
    states, germline = groups.get_profile_matrix()[group_indices], get_export_germline(fit)
    is_haploid = germline.sum(axis=1) == 1
    if "cn" in profile_columns:
        log.info("Run MEDICC2 with --total-copy-numbers --input-allele-columns cn")
        calls, root = states[None], germline.sum(axis=1)[None]  # [A, S, M] and [A, M]
        # On total copy number MEDICC2 models a doubling as +2, so a male X that doubles to 2 would need a loss.
        haploid_bin_count = (is_haploid & ~fit.is_masked_bin).sum()
        if haploid_bin_count and (compute_baselines(fit, groups.table)[group_indices] > 2).any():
            log.warning(
                "Omitted %d bins with one germline copy, such as a male X: MEDICC2 would infer losses there in a "
                "polyploid clone. An export with alleles keeps them",
                haploid_bin_count,
            )
            root[:, is_haploid] = np.nan
    else:
        calls = np.array([groups.get_profile_matrix(column)[group_indices] for column in profile_columns.values()])
        root = germline.T
        # All copies descend from the one germline haplotype, whether or not the bin has allele counts.
        calls = np.where(is_haploid, root[:, None] * states, calls)
    is_included = np.isfinite(states + root[0]).all(axis=0)
    if DEFAULT_ROOT_NAME in sample_names or is_haploid[is_included].any():
        sample_names = np.append(sample_names, _choose_root_name(sample_names))
        calls = np.concatenate([calls, root[:, None]], axis=1)

    included_calls = np.where(is_included, calls, np.nan).reshape(-1, len(is_included))  # [A * S, M]
    segments = find_shared_segments(fit.bin_intervals, included_calls)
    if not len(segments.intervals):
        raise CopymixError("no bin has an allele call in every clone; pass --total to export total copy number")
    if uncalled_count := is_included.sum() - segments.bin_counts.sum():
        log.warning("Omitted %d bins without an allele call in every clone; --total keeps them", uncalled_count)
    if segments.states.max() > MEDICC2_MAX_COPY_NUMBER:
        log.warning("MEDICC2 will read copy numbers above %d as %d", MEDICC2_MAX_COPY_NUMBER, MEDICC2_MAX_COPY_NUMBER)
    write_table(_build_segment_table(segments, sample_names, list(profile_columns)), path)


def _build_segment_table(segments: SharedSegments, sample_names: StrArray, allele_columns: list[str]) -> pa.Table:
    """Return one row per sample and segment. `segments.states` is [A * S, segments]."""
    segment_count = len(segments.intervals)
    intervals = segments.intervals[np.tile(np.arange(segment_count), len(sample_names))]
    columns = {
        "sample_id": np.repeat(sample_names, segment_count),
        "chrom": intervals.contig,
        "start": intervals.start - 1,
        "end": intervals.end,
    }
    allele_states = segments.states.reshape(len(allele_columns), -1)
    return build_arrow_table(columns | dict(zip(allele_columns, allele_states, strict=True)))


def _choose_root_name(sample_names: StrArray) -> str:
    """Return MEDICC2's default name for the root, with a suffix if one of `sample_names` has that name."""
    root_name = DEFAULT_ROOT_NAME
    while root_name in sample_names:
        root_name += "-root"
    if root_name != DEFAULT_ROOT_NAME:
        log.warning("A clone is named %s, so run MEDICC2 with --normal-name %s", DEFAULT_ROOT_NAME, root_name)
    return root_name


def _choose_profile_columns(fit: Fit, is_total_only: bool) -> dict[str, str]:
    """Map each allele column of the export to the column of the fit's profiles that fills it."""
    if is_total_only:
        return {"cn": "state"}
    if fit.is_phased:
        return {"cn_a": "a", "cn_b": "b"}
    if "minor" not in fit.profiles:
        return {"cn": "state"}
    log.warning(
        "This older fit has no haplotypes, so cn_a and cn_b are major and minor copies; fit again to phase them"
    )
    return {"cn_a": "major", "cn_b": "minor"}
