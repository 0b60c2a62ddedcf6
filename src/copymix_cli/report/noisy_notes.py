"""Explains why each noisy cell was set aside, from its stored scores and the constants in run.json.

A fit stores neither the test that decided nor its limit, so the limits are reconstructed, and are approximate.
"""

import numpy as np
from numpy.typing import NDArray

from copymix_cli.report.data import ReportData


def build_noisy_notes(report_data: ReportData) -> NDArray[np.object_]:
    """Return a note for each cell; empty unless it is noisy, and in a fit that recorded no constants."""
    cells, constants = report_data.cells, report_data.fit.run.get("constants")
    notes = np.full(len(cells), "", object)
    if not constants:
        return notes
    is_noisy, preprocess = cells["status"] == "noisy", constants["preprocess"]
    typical_dispersion = (cells["noise"] ** 2).mask(is_noisy).groupby(cells["sample"]).transform("median")
    min_excess = (preprocess["min_excess_dispersion_ratio"] * typical_dispersion).clip(preprocess["min_excess_cv"] ** 2)
    scores = cells[["noise", "misfit"]].assign(
        max_noise=np.sqrt(typical_dispersion + min_excess),
        max_misfit=constants["qc"]["max_misfit"] * cells["nearest_clone"].map(report_data.clones["ploidy"]),
        is_near_normal=cells["nearest_clone"].isin(report_data.fit.normal_clone_names),
    )
    notes[is_noisy] = [_explain_scores(*row) for row in scores[is_noisy].itertuples(index=False)]
    return notes


def _explain_scores(noise: float, misfit: float, max_noise: float, max_misfit: float, is_near_normal: bool) -> str:
    """Return a sentence for each score that exceeds its limit or, if neither does, for the test that remains."""
    sentences = []
    if noise > max_noise:
        sentences.append(f"Its noise, {noise:.2f}, is over the limit for its sample, about {max_noise:.2f}.")
    if misfit > max_misfit:
        sentences.append(f"Its misfit, {misfit:.2f} copies, is over the limit of about {max_misfit:.2f}.")
    if not sentences:
        alternative = ", or it departs from the normal clone in too much of its genome" if is_near_normal else ""
        sentences.append(
            f"Its misfit, {misfit:.2f} copies, is over the limit of about {max_misfit:.2f} only once its scatter "
            f"beyond that of the good cells is added{alternative}."
        )
    if not noise > max_noise:
        sentences.append("No whole copy numbers of its own explain it either.")
    return " ".join(sentences)
