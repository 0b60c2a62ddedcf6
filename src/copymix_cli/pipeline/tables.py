"""A solution as the columns of a fit directory's tables, which docs/formats.md describes.

Axes: C clones, R profiles, M bins, U usable bins.
"""

import numpy as np

from copymix_cli.calling.clone_profiles import CloneProfiles
from copymix_cli.calling.states import StateSegments, find_state_segments
from copymix_cli.core.data import Bins, BoolArray, Cohort, FloatArray, IntArray, SnvSites, StrArray
from copymix_cli.pipeline.solution import CellResults, Columns, Solution

SCORE_COLUMNS = ("noise", "misfit", "replication_score", "doublet_score", "residual_gc")


def build_result_tables(cohort: Cohort, solution: Solution) -> dict[str, Columns]:
    """Return every table of the fit, by name."""
    is_usable, names, profiles = solution.mask == "", solution.clone_names, solution.profiles
    bin_columns = build_position_columns(cohort.bins) | cohort.tracks
    bin_columns |= {name: _expand_to_all_bins(values, is_usable) for name, values in solution.bin_columns.items()}
    profile_columns = _flatten_profiles(names, cohort.bins, _build_profile_columns(solution), is_usable)
    state_probabilities = round_values(profiles.state_posterior.transpose(2, 0, 1), 6)
    posterior_columns = {"level": round_values(profiles.emission_mean, 4)}
    posterior_columns |= {f"p{state}": probability for state, probability in enumerate(state_probabilities)}
    clone_probabilities = round_values(np.exp(solution.cells.log_clone_probability.T), 6)
    tables: dict[str, Columns] = {
        "cells": build_cell_columns(cohort, solution.cells, names, solution.subclone_names),
        "bins": bin_columns | {"mask": solution.mask},
        "clones": _build_clone_columns(cohort.bins[is_usable], solution),
        "profiles": profile_columns | {"above_top": np.ma.filled(profile_columns["above_top"], False)},
        "segments": _build_clone_segment_columns(cohort.bins[is_usable], names, profiles),
        "cell_posteriors": {"cell_id": cohort.cells} | dict(zip(names.tolist(), clone_probabilities, strict=True)),
        "state_posteriors": _flatten_profiles(names, cohort.bins, posterior_columns, is_usable),
    }
    return tables | solution.tables


def build_cell_columns(cohort: Cohort, cells: CellResults, clone_names: StrArray, subclone_names: StrArray) -> Columns:
    """Return the `cells` table."""
    clone_names_or_empty = np.append(clone_names, "")  # index -1 gives the empty name
    is_nearest = cells.nearest_clone[:, None] == np.arange(len(clone_names))
    log_probability = cells.log_clone_probability[np.arange(len(is_nearest)), cells.nearest_clone]
    runner_up = np.where(is_nearest, -np.inf, cells.log_clone_probability).max(axis=1)
    return {
        "cell_id": cohort.cells,
        "sample": np.full(len(cohort.cells), "") if cohort.samples is None else cohort.samples,
        "clone": clone_names_or_empty[cells.clone],
        "status": cells.status,
        "probability": round_values(np.exp(log_probability), 6),
        "margin": round_values(np.where(np.isfinite(runner_up), log_probability - runner_up, np.nan), 2),
        "nearest_clone": clone_names_or_empty[cells.nearest_clone],
        "reads": cells.read_count.round(2),
        "reads_per_copy": round_values(cells.reads_per_copy, 4),
        **{name: round_values(getattr(cells, name), 4) for name in SCORE_COLUMNS},
        "subclone": np.append(subclone_names, "")[cells.subclone],
        "ploidy": round_values(cells.ploidy, 3),
        "normal": _mask_missing(cells.is_normal, bool),
        "breakpoints": _mask_missing(cells.breakpoint_count, int),
        "private_events": _mask_missing(cells.private_event_count, int),
        "background": round_values(cells.background, 3),
        "wgd_count": _mask_missing(cells.wgd_count, int),
        "wgd_probability": round_values(cells.wgd_probability, 3),
        "fraction_altered": round_values(cells.fraction_altered, 4),
    }


def build_segment_columns(
    id_column: str, names: StrArray, bins: Bins, segments: StateSegments, is_phased: bool
) -> Columns:
    """Return a table of `segments`, whose rows index `names`, with the columns `a` and `b` if `is_phased`."""
    first, last = segments.first_bins, segments.last_bins
    positions = build_position_columns(Bins(bins.contig[first], bins.start[first], bins.end[last]))
    haplotypes = _build_haplotype_columns(segments.states, segments.haplotype_a_copy_number) if is_phased else {}
    return {id_column: names[segments.rows], **positions, "state": segments.states, **haplotypes}


def build_mutation_columns(clone_names: StrArray, sites: SnvSites, probability: FloatArray) -> Columns:
    """Return the `mutations` table, from the [C, sites] `probability` that a cell of the clone has the mutation."""
    site_columns = {"chr": sites.contig, "pos": sites.position, "ref": sites.ref, "alt": sites.alt}
    return {
        "clone": np.repeat(clone_names, len(sites)),
        **{name: np.tile(values, len(clone_names)) for name, values in site_columns.items()},
        "probability": probability.astype(float).clip(0, 1).round(4).ravel(),
    }


def compute_mean_ploidy(states: IntArray, bins: Bins, is_autosomal: BoolArray) -> FloatArray:
    """Return the [R] mean of `states` [R, U] over the autosomes' bases, or over all bins if no autosome has a call."""
    is_called = states >= 0
    is_called_autosome = is_called & is_autosomal
    weights = bins.width * np.where(is_called_autosome.any(axis=1, keepdims=True), is_called_autosome, is_called)
    return round_values((states * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1), 3)


def round_values(values: FloatArray, decimals: int) -> FloatArray:
    """Return `values` as rounded float64, without negative zeros."""
    return np.round(values.astype(float), decimals) + 0.0


def _build_clone_columns(bins: Bins, solution: Solution) -> Columns:
    """Return the `clones` table. Columns that only the default model fills are otherwise empty."""
    cell_clone, clone_count = solution.cells.clone, len(solution.clone_names)
    sizes, missing = np.bincount(cell_clone[cell_clone >= 0], minlength=clone_count), np.full(clone_count, np.nan)
    return {
        "clone": solution.clone_names,
        "cells": sizes,
        "fraction": round_values(sizes / sizes.sum(), 5),
        "ploidy": compute_mean_ploidy(solution.profiles.states, bins, solution.is_autosomal),
        "runner_up_ploidy": missing,
        "ploidy_margin": missing,
        "doubling_undecided": np.zeros(clone_count, bool),
        "normal": solution.profiles.is_normal,
        "stability": missing,
        "foreign": np.zeros(clone_count, bool),
    } | solution.clone_columns


def _build_profile_columns(solution: Solution) -> Columns:
    """Return the [C, U] columns of the `profiles` table, masked where there is no call."""
    profiles, states = solution.profiles, solution.profiles.states
    columns = {
        "state": states,
        "probability": round_values(_get_state_probability(profiles), 6),
        "copy": round_values(profiles.mean_copies, 4),
        "above_top": states >= profiles.state_posterior.shape[2],
    }
    if (a_copies := profiles.haplotype_a_copy_number) is not None:
        minor = np.ma.masked_array(
            np.minimum(np.maximum(a_copies, 0), states - a_copies), (a_copies < 0) & (states > 1)
        )
        minor[states == 1] = 0
        has_loh = (minor == 0) & (states > 0) & solution.is_germline_diploid
        columns |= {"major": states - minor, "minor": minor, "loh": has_loh}
        columns |= solution.profile_columns | _build_haplotype_columns(states, a_copies)
    return {name: np.ma.masked_where(states < 0, values) for name, values in columns.items()}


def _get_state_probability(profiles: CloneProfiles) -> FloatArray:
    """Return the [C, U] posterior of the called states. An amplification has that of the highest state."""
    capped_states = np.clip(profiles.states, 0, profiles.state_posterior.shape[2] - 1)
    return np.take_along_axis(profiles.state_posterior, capped_states[..., None], axis=2)[..., 0]


def _build_clone_segment_columns(bins: Bins, clone_names: StrArray, profiles: CloneProfiles) -> Columns:
    """Return the `segments` table, with the called bins and the mean copies of each segment."""
    a_copies, is_called = profiles.haplotype_a_copy_number, profiles.states >= 0
    segments = find_state_segments(profiles.states, bins.is_contig_start, a_copies)
    flat_starts = segments.rows * len(bins) + segments.first_bins
    bin_counts = np.add.reduceat(is_called.astype(int).ravel(), flat_starts)
    copy_sums = np.add.reduceat(np.where(is_called, profiles.mean_copies, 0).ravel(), flat_starts)
    columns = build_segment_columns("clone", clone_names, bins, segments, a_copies is not None)
    haplotypes = {name: columns.pop(name) for name in ("a", "b") if name in columns}  # they come last
    return columns | {"bins": bin_counts, "copy": round_values(copy_sums / bin_counts, 4)} | haplotypes


def _build_haplotype_columns(states: IntArray, a_copies: IntArray) -> Columns:
    return {"a": np.ma.masked_array(a_copies, a_copies < 0), "b": np.ma.masked_array(states - a_copies, a_copies < 0)}


def build_position_columns(bins: Bins) -> Columns:
    """Return the coordinate columns of `bins`."""
    return {"chr": bins.contig, "start": bins.start, "end": bins.end}


def _flatten_profiles(clone_names: StrArray, bins: Bins, columns: Columns, is_usable: BoolArray) -> Columns:
    """Return the [C, U] `columns` as a long table with a row for each clone and each of the M `bins`."""
    return {
        "clone": np.repeat(clone_names, len(bins)),
        **{name: np.tile(values, len(clone_names)) for name, values in build_position_columns(bins).items()},
        **{name: _expand_to_all_bins(values, is_usable).ravel() for name, values in columns.items()},
    }


def _expand_to_all_bins(values: np.ndarray, is_usable: BoolArray) -> np.ma.MaskedArray:
    """Return `values` [..., U] as [..., M], masked in the bins that are not usable."""
    dtype = np.int64 if values.dtype.kind == "i" else values.dtype
    expanded = np.ma.masked_array(np.zeros((*values.shape[:-1], len(is_usable)), dtype), True)
    expanded[..., is_usable] = values
    return expanded


def _mask_missing(values: FloatArray, dtype: type) -> np.ma.MaskedArray:
    """Return `values` as `dtype`, masked where they are NaN."""
    return np.ma.masked_array(np.nan_to_num(values).astype(dtype), np.isnan(values))
