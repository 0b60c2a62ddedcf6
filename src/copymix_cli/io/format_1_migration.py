"""The arrays of `model.npz`, rebuilt from the tables of a format 1 fit, which stored no model.

Axes: C clones, M bins, U usable bins, W windows.
"""

from typing import Any

import numpy as np

from copymix_cli.core.data import Bins, FloatArray, IntArray
from copymix_cli.genome.germline import get_germline_copy_number
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.genome.sex import is_heterogametic
from copymix_cli.model.config import MODEL
from copymix_cli.model.emissions import get_integer_means
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.pipeline.solution import Columns
from copymix_cli.preprocess.bias_correction import build_gc_basis
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.windows import Windows


def migrate_format_1_model(
    bins: Bins,
    layout: GenomeLayout,
    bin_columns: Columns,
    clone_columns: Columns,
    states: FloatArray,
    emission_means: FloatArray,
    run: dict[str, Any],
) -> Columns:
    """Return the arrays of a star tree, rooted at the germline. `states` and `emission_means` are [C, M]."""
    is_usable, genotypes = bin_columns["mask"] == "", Genotypes(run["settings"]["states"] - 1)
    bins, layout, shared_bias = bins[is_usable], layout[is_usable], bin_columns["bias"][is_usable]
    means = np.maximum(emission_means[:, is_usable], 0)
    states = np.where(np.isnan(states[:, is_usable]), means.round(), states[:, is_usable])
    windows = Windows.from_bins(
        bins, layout, (shared_bias / shared_bias.mean()).astype(np.float32), PREPROCESS.max_window_count
    )
    has_gc_curves = run["counts"] == "raw" and (bin_columns.get("gc", np.zeros(1)) > 0).any()
    gc_basis = build_gc_basis(bin_columns["gc"][is_usable]) if has_gc_curves else np.empty((len(bins), 0), np.float32)

    relative_depth = means / means.mean(axis=1, keepdims=True)
    window_means = windows.average_bins(means).astype(np.float32)
    is_male = bool(is_heterogametic(windows.average_bins(relative_depth), layout[windows.start_indices]))
    germline = get_germline_copy_number(layout, is_male).sum(axis=1)
    clone_profiles = np.minimum(window_means.round(), genotypes.max_copy_number).astype(np.int16)
    node_sizes, clone_count = np.append(MODEL.weight_pseudocount, clone_columns["cells"]), len(states)
    is_normal, dispersion = clone_columns["normal"], max(run["norms"]["dispersion"], 0)
    is_first_normal = is_normal & (np.cumsum(is_normal) == 1)  # that clone gets the root's cells
    offsets = np.clip(means - states, -MODEL.max_mean_offset_copies, MODEL.max_mean_offset_copies)
    return {
        "usable": is_usable,
        "shared_bias": shared_bias,
        "gc_basis": gc_basis,
        "typical": np.average(relative_depth, axis=0, weights=node_sizes[1:]).astype(np.float32),
        "usual_curve": np.outer([0, 1], np.ones(gc_basis.shape[1])),
        "dispersion": np.array(dispersion),
        "windows": np.array([windows.start_indices, windows.boundary_type]),
        "stretches": np.array([windows.start_indices, windows.boundary_type]),
        "genotypes": np.array([genotypes.max_copy_number, 0]),
        "event_counts": EventHmm.from_event_count(genotypes, windows.boundary_type).prior.transition_counts,
        "family_heads": clone_profiles,
        "family_levels": np.array(
            [_get_tied_means(genotypes, *clone) for clone in zip(clone_profiles, window_means, strict=True)]
        ),
        "group_profiles": np.vstack([germline[windows.start_indices], clone_profiles]).astype(np.int16),
        "group_parents": np.zeros(clone_count + 1, int),
        "group_doubled": np.zeros(clone_count + 1, bool),
        "group_weights": node_sizes / node_sizes.sum(),
        "group_clones": np.append(is_normal.argmax() if is_normal.any() else -1, np.arange(clone_count)),
        "wave_patterns": windows.average_bins(gc_basis.T),
        "wave_variance": np.ones(gc_basis.shape[1]),
        "blendable": window_means,
        "ambient": window_means[:0],
        "usual_cell": np.array([0, dispersion / windows.bin_counts.mean()]),
        "clones": clone_columns["clone"],
        "clone_normal": is_normal,
        "clone_offsets": np.vstack([offsets, np.zeros(len(bins))]).astype(np.float32),
        "subclones": clone_columns["clone"],
        "subclone_groups": np.column_stack([is_first_normal, np.eye(clone_count, dtype=bool)]),
        "subclone_states": np.vstack([states, germline]).astype(np.int16),
        "reference_clones": np.arange(clone_count + 1),
    }


def _get_tied_means(genotypes: Genotypes, profile: IntArray, measured_means: FloatArray) -> FloatArray:
    """Return [W, G] integer emission means, with `measured_means` [W] for the uncapped genotypes of `profile`."""
    means = get_integer_means(len(profile), genotypes)
    windows = np.flatnonzero(profile < genotypes.max_copy_number)
    means[windows, profile[windows]] = np.maximum(measured_means[windows], MODEL.deleted_depth_copies)
    return means
