"""The warnings that a default fit logs about results that its data cannot vouch for. Axes: C clones, M bins."""

import logging

import numpy as np

from copymix_cli.core.data import Cohort, FloatArray
from copymix_cli.pipeline.solution import Columns
from copymix_cli.preprocess.bias_correction import get_correction_status
from copymix_cli.preprocess.masking import drop_empty_tracks

log = logging.getLogger(__name__)

NON_INTEGER_RESIDUAL_COPIES = 0.25  # half of the largest possible distance from an integer
MAX_NON_INTEGER_FRACTION = 0.3  # of a clone's bins; a larger fraction is logged as a warning
MIN_TESTED_BIN_FRACTION = 0.01  # of the genome; fewer bins may be a single artefact
MIN_LIBRARY_PURITY = 0.95  # of a clone's cells, for it to count as one sample's
MIN_RELATIVE_DIFFERENCE = 0.8  # measured over called; a wave is called from half a copy, and an event measures one


def warn_of_doubtful_results(cohort: Cohort, tables: dict[str, Columns]) -> None:
    """Log a warning for each sign in the fit's `tables` that a bias or a scale has misled it."""
    _warn_of_missing_gc(cohort)
    _warn_of_implausible_clones(tables["clones"], tables["segments"])
    _warn_of_library_waves(cohort, tables)


def _warn_of_missing_gc(cohort: Cohort) -> None:
    """Log a warning if the counts are raw and have no track from which to correct GC bias."""
    if get_correction_status(cohort) == "raw" and not drop_empty_tracks(cohort.tracks).keys() & {"gc", "normal"}:
        log.warning("No gc or normal column, so GC bias may be called as copy number; pass --reference or --gc")


def _warn_of_implausible_clones(clones: Columns, segments: Columns) -> None:
    """Log a warning for each clone that has many bins of non-integer copy number, or a ploidy below 1."""
    is_non_integer = np.abs(segments["copy"] - segments["state"]) > NON_INTEGER_RESIDUAL_COPIES
    for clone, ploidy in zip(clones["clone"], clones["ploidy"], strict=True):
        is_in_clone = segments["clone"] == clone
        non_integer_fraction = np.average(is_non_integer[is_in_clone], weights=segments["bins"][is_in_clone])
        if non_integer_fraction > MAX_NON_INTEGER_FRACTION:
            log.warning(
                "%s lies between whole copies in %.0f%% of bins: a mixture, or a wrong scale",
                clone,
                100 * non_integer_fraction,
            )
        elif ploidy < 1:
            log.warning("%s has a ploidy of %.2f: check that its reads cover the genome", clone, ploidy)


def _warn_of_library_waves(cohort: Cohort, tables: dict[str, Columns]) -> None:
    """Log a warning for each clone of one sample that differs by less than whole copies from a clone of others.

    A wave that all cells of one library share equally cannot be told from copy number, except by its size.
    """
    names, cells = tables["clones"]["clone"], tables["cells"]
    samples, sample_indices = np.unique(cells["sample"], return_inverse=True)
    if len(samples) < 2 or len(names) < 2:
        return
    is_member = np.array([cells["clone"] == name for name in names])
    counts = np.array([np.bincount(sample_indices[row], minlength=len(samples)) for row in is_member])
    states = np.ma.filled(tables["profiles"]["state"].astype(float), np.nan).reshape(len(names), -1)
    for clone, sample in enumerate(counts.argmax(axis=1)):
        distances = (np.abs(states - states[clone]) > 0).mean(axis=1)
        nearest = int(np.where(np.arange(len(names)) == clone, np.inf, distances).argmin())
        pair = [clone, nearest]
        own_fraction, other_fraction = counts[pair, sample] / counts[pair].sum(axis=1)
        if min(own_fraction, 1 - other_fraction) < MIN_LIBRARY_PURITY:
            continue
        reads = np.array([cohort.reads.sum(axis=0, where=row[:, None], dtype=float) for row in is_member[pair]])
        if (relative_difference := _measure_relative_difference(reads, states[pair])) < MIN_RELATIVE_DIFFERENCE:
            log.warning(
                "%s is only in sample %s, and its reads differ from those of %s by %.2f of the copies called: "
                "a wave in either library may have made them two clones",
                *(names[clone], samples[sample], names[nearest], relative_difference),
            )


def _measure_relative_difference(reads: FloatArray, states: FloatArray) -> float:
    """Return the median of measured over called differences of two clones' [2, M] values; NaN if too few bins tell.

    `reads` are uncorrected, because the correction of a library's bias can absorb the rest of a whole copy.
    """
    is_measured = (reads > 0).all(axis=0) & (states > 0).all(axis=0)
    is_equal, is_different = is_measured & (states[0] == states[1]), is_measured & (states[0] != states[1])
    if min(is_equal.mean(), is_different.mean()) < MIN_TESTED_BIN_FRACTION:
        return np.nan
    depth_ratio = np.median(reads[0, is_equal] / reads[1, is_equal])
    (own_reads, other_reads), (own_states, other_states) = reads[:, is_different], states[:, is_different]
    measured_states = other_states * own_reads / other_reads / depth_ratio
    return float(np.median((measured_states - other_states) / (own_states - other_states)))
