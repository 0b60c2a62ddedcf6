"""Compare called copy numbers with true ones. Axes: M bins. A state is an integer copy number, or NO_CALL."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import find_equal_runs, get_row_blocks
from copymix_cli.core.data import Bins, IntArray, StrArray
from copymix_cli.evaluation import Metrics

NO_CALL = -1
MAX_STATE = np.iinfo(np.int16).max
KNOWN_CALLER_CAPS = range(8, 12)  # copies: MEDICC2 stops at 8, and HMMcopy in the DLP pipeline at 11


@dataclass(frozen=True)
class TrueStates:
    """The ground-truth copy numbers of cells or of clones, on the bins of a fit."""

    names: StrArray  # of cells or of clones
    matrix: IntArray  # [names, M]
    is_per_clone: bool = False  # the file declares that its rows are clones


def round_to_states(values: np.ndarray, cap: int | None = None) -> IntArray:
    """Return `values` rounded to int16 states of at most `cap`. NaN becomes NO_CALL."""
    max_state = min(cap or np.inf, MAX_STATE)
    return np.nan_to_num(np.rint(values), nan=NO_CALL).clip(NO_CALL, max_state).astype(np.int16)


def infer_state_cap(truth: IntArray) -> int | None:
    """Return the highest state in `truth` if it is one at which known callers cap their calls, and otherwise None."""
    max_state = int(truth.max())
    return max_state if max_state in KNOWN_CALLER_CAPS else None


def compute_concordance(
    get_calls: Callable[[IntArray], IntArray], call_rows: IntArray, truth: IntArray, true_rows: IntArray
) -> float | None:
    """Return the fraction of equal states in `get_calls(call_rows)` and `truth[true_rows]`, where both have a call.

    `get_calls` is given one block of rows at a time, so the full matrix of calls is never built.
    """
    equal_count = compared_count = 0
    for block in get_row_blocks(len(call_rows), truth.shape[1]):
        called, true = get_calls(call_rows[block]), truth[true_rows[block]]
        is_comparable = (called != NO_CALL) & (true != NO_CALL)
        equal_count += int(np.count_nonzero(is_comparable & (called == true)))
        compared_count += int(np.count_nonzero(is_comparable))
    return _divide_or_none(equal_count, compared_count)


def compute_consensus_profile(truth: IntArray, rows: IntArray) -> IntArray:
    """Return [M] the modal called state of `truth[rows]` in each bin. A tie goes to the lowest state."""
    consensus = np.empty(truth.shape[1], truth.dtype)
    for block in get_row_blocks(truth.shape[1], len(rows)):
        sorted_states = np.sort(truth[rows, block].T, kind="stable")
        bin_index, start, stop = find_equal_runs(sorted_states, np.zeros(len(rows), bool))
        run_lengths = np.zeros(sorted_states.shape, np.int32)
        run_lengths[bin_index, start] = (stop - start) * (sorted_states[bin_index, start] != NO_CALL)
        consensus[block] = sorted_states[np.arange(len(sorted_states)), run_lengths.argmax(axis=1)]
    return consensus


def compute_total_variation(called: IntArray, true: IntArray) -> float:
    """Return the total variation distance of two [M] profiles, each normalised over the bins that both call."""
    is_comparable = (called != NO_CALL) & (true != NO_CALL)
    called_fractions, true_fractions = (
        profile[is_comparable] / max(profile[is_comparable].sum(), 1) for profile in (called, true)
    )
    return float(np.abs(called_fractions - true_fractions).sum() / 2)


def compute_profile_metrics(pairs: Sequence[tuple[IntArray, IntArray]], bins: Bins, margin_bins: int) -> Metrics:
    """Return the mean total variation, and the breakpoint precision and recall, of (called, true) profile `pairs`."""
    counts = np.array([_count_breakpoints(called, true, bins, margin_bins) for called, true in pairs]).reshape(-1, 3)
    matched_count, called_count, true_count = counts.sum(axis=0)
    return {
        "clones_matched": len(pairs),
        "total_variation": float(np.mean([compute_total_variation(*pair) for pair in pairs])) if pairs else None,
        "breakpoint_precision": _divide_or_none(matched_count, called_count),
        "breakpoint_recall": _divide_or_none(matched_count, true_count),
    }


def _count_breakpoints(called: IntArray, true: IntArray, bins: Bins, margin_bins: int) -> tuple[int, int, int]:
    """Return the numbers of matched, called and true breakpoints.

    Each breakpoint is matched at most once, to one on the same contig that is at most `margin_bins` away.
    """
    is_comparable = (called != NO_CALL) & (true != NO_CALL)
    is_contig_start = bins[is_comparable].is_contig_start
    margin_bins = min(margin_bins, len(bins))
    # Contigs are spaced further apart than the margin, so that no match crosses from one to the next.
    positions = np.arange(len(is_contig_start)) + np.cumsum(is_contig_start) * (margin_bins + 1)
    called_positions, true_positions = (
        positions[~is_contig_start & (np.diff(profile[is_comparable], prepend=0) != 0)] for profile in (called, true)
    )
    matched_count = true_index = 0
    for position in called_positions:
        true_index = max(true_index, int(np.searchsorted(true_positions, position - margin_bins)))
        if true_index < len(true_positions) and true_positions[true_index] <= position + margin_bins:
            matched_count += 1
            true_index += 1
    return matched_count, len(called_positions), len(true_positions)


def _divide_or_none(numerator: int, denominator: int) -> float | None:
    return float(numerator / denominator) if denominator else None
