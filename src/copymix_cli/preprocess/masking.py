"""The bin mask that follows from the tracks, the genome build and missing data. Axes: M bins, U usable bins."""

import numpy as np

from copymix_cli.core.data import BoolArray, Cohort, FloatArray, StrArray
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.preprocess.config import PREPROCESS


def get_mask_reasons(cohort: Cohort, layout: GenomeLayout) -> StrArray:
    """Return the [M] first reason to exclude each bin; an empty string for a usable bin."""
    bins, tracks = cohort.bins, drop_empty_tracks(cohort.tracks)
    is_missing = np.isnan(np.fmax.reduce(cohort.reads, axis=0))
    masks = {"no_data": is_missing, "mitochondrial": layout.chromosome == "MT"}
    if "gc" in tracks and "map" not in tracks:  # with mappability, a bin that is partly a gap can be corrected
        masks["no_gc"] = ~(tracks["gc"] > 0)
    if "map" in tracks:
        masks["low_mappability"] = ~(tracks["map"] >= PREPROCESS.min_mappability)
    if "normal" in tracks:
        min_normal_depth = PREPROCESS.min_normal_relative_depth * np.nanmedian(tracks["normal"])
        masks["low_normal"] = ~(tracks["normal"] > min_normal_depth)
    if cohort.bias is not None:
        masks["no_bias"] = ~(np.fmax.reduce(cohort.bias, axis=0) > 0)
    masks["unreadable"] = 1 - layout.blacklist_fraction < PREPROCESS.min_mappability
    masks["narrow"] = bins.width < PREPROCESS.min_relative_bin_width * np.median(bins.width)
    return np.select(list(masks.values()), list(masks), "").astype("U16")


def drop_empty_tracks(tracks: dict[str, FloatArray]) -> dict[str, FloatArray]:
    """Return the `tracks` that have a positive value."""
    return {name: track for name, track in tracks.items() if (track > 0).any()}


def get_usable_tracks(tracks: dict[str, FloatArray], is_usable: BoolArray) -> dict[str, FloatArray]:
    """Return the [U] values of each non-empty track [M]. Missing GC is interpolated from the adjacent bins."""
    tracks = drop_empty_tracks(tracks)
    if "gc" in tracks:
        known_indices = np.flatnonzero(tracks["gc"] > 0)
        tracks["gc"] = np.interp(np.arange(len(is_usable)), known_indices, tracks["gc"][known_indices])
    return {name: track[is_usable] for name, track in tracks.items()}
