"""Builds the note on each clone that says whether its ploidy could be double or half the reported value."""

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import select_all_if_empty
from copymix_cli.core.data import FloatArray
from copymix_cli.core.result import Fit
from copymix_cli.genome.config import GENOME
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.report.data import ReportData

PLOIDY_RELATIVE_TOLERANCE = 0.1  # relative difference within which two ploidies are one candidate
MIN_SEARCHED_PLOIDY, MAX_SEARCHED_PLOIDY = PLOIDY.default_range


def build_ploidy_notes(report_data: ReportData) -> dict[str, str]:
    """Return the note of each clone, by name; empty if the fit has no `ploidy_candidates` table."""
    fit = report_data.fit
    if "ploidy_candidates" not in fit.tables:
        return {}
    candidates = fit.table("ploidy_candidates")
    is_autosomal = select_all_if_empty(get_fit_layout(fit).is_autosomal)
    return {
        clone: _build_clone_note(report_data, clone, states[is_autosomal], candidates[candidates["clone"] == clone])
        for clone, states in zip(report_data.clone_names, report_data.clone_states, strict=True)
    }


def _build_clone_note(
    report_data: ReportData, clone: str, autosomal_states: FloatArray, candidates: pd.DataFrame
) -> str:
    """Return a short answer for one `clone`, followed by the evidence on its double and its half ploidy."""
    fit, ploidy = report_data.fit, report_data.clones["ploidy"][clone]
    called_states = autosomal_states[~np.isnan(autosomal_states)]
    is_undecided = bool(report_data.clones["doubling_undecided"].eq(True)[clone])
    if is_undecided and round(ploidy) == 2 and (called_states != 2).mean() < GENOME.max_altered_fraction:
        return "Possibly. Its genome is flat, so its reads would look alike at any ploidy. It is diploid by assumption."

    is_constrained, is_double_out_of_range = _has_ploidy_constraint(fit), 2 * ploidy > MAX_SEARCHED_PLOIDY
    double_score = _find_best_score(candidates, 2 * ploidy) if is_constrained or not is_double_out_of_range else None
    half_score = _find_best_score(candidates, ploidy / 2)
    sentences = [_describe_alternative_ploidy(fit, "Twice", 2 * ploidy, double_score)]
    if ploidy / 2 >= MIN_SEARCHED_PLOIDY or half_score is not None:
        sentences.append(_describe_alternative_ploidy(fit, "Half", ploidy / 2, half_score))
        if (odd_fraction := (called_states % 2 == 1).mean()) >= GENOME.max_altered_fraction:
            sentences.append(
                f"{odd_fraction:.0%} of its autosomes have an odd number of copies, which cannot be halved."
            )
    if is_undecided and half_score is not None:
        best_alternative_score = max(half_score, double_score or half_score)
        if best_alternative_score < -PLOIDY.decisive_log_odds_nats:
            sentences.append("But its own cells do not show that ploidy; only its relatives do.")

    if is_undecided:
        answer = "Possibly: the data leave its ploidy open."
    elif is_constrained and double_score is None and half_score is None:
        answer = "Not tested."
    elif double_score is None and is_double_out_of_range:
        answer = "Not half."
    else:
        answer = "No."
    return " ".join([answer, *sentences])


def _has_ploidy_constraint(fit: Fit) -> bool:
    """Test whether the user gave a ploidy, for the tumour or for cells, or the reads per copy."""
    settings, metadata = fit.run["settings"], fit.run.get("metadata", {})
    return bool(settings.get("ploidy") or settings.get("reads_per_copy") or "given_ploidy" in metadata)


def _find_best_score(candidates: pd.DataFrame, ploidy: float) -> float | None:
    """Return the highest score in nats of the `candidates` near `ploidy`, or None if none is within the tolerance."""
    is_near = (candidates["ploidy"] - ploidy).abs() < PLOIDY_RELATIVE_TOLERANCE * ploidy
    return float(candidates["score"][is_near].max()) if is_near.any() else None


def _describe_alternative_ploidy(fit: Fit, multiplier_word: str, ploidy: float, score: float | None) -> str:
    """Return a sentence on the `score` of `ploidy` relative to the chosen ploidy, or on why it has no score."""
    subject = f"{multiplier_word} the ploidy ({ploidy:.1f})"
    if score is None:
        if _has_ploidy_constraint(fit):
            return f"{subject} is not among the candidates, which were limited by the ploidy or scale that was given."
        if ploidy > MAX_SEARCHED_PLOIDY:
            return f"{subject} was never scored, since the search stops at {MAX_SEARCHED_PLOIDY:g}."
        return f"{subject} is not among the candidates, since other ploidies near it fit better."
    if score > 0:
        return f"{subject} scores {score:.1f} log units better on the clone's final cells."
    is_inconclusive = not fit.is_from_first_release and -score < PLOIDY.decisive_log_odds_nats
    qualifier = f", short of the {PLOIDY.decisive_log_odds_nats:g} that would settle it" if is_inconclusive else ""
    return f"{subject} scores {abs(score):.1f} log units worse{qualifier}."
