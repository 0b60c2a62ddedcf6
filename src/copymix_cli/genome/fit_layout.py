"""The genome layout and the sex of a finished fit."""

import numpy as np

from copymix_cli.core.result import Fit
from copymix_cli.genome.layout import GenomeLayout, annotate_bins
from copymix_cli.genome.sex import is_heterogametic


def get_fit_layout(fit: Fit) -> GenomeLayout:
    """Return the annotation of all bins of `fit`, under the `--genome` setting that it was run with."""
    prefix = fit.run["joint_reference"][0]["prefix"] if "joint_reference" in fit.run else None
    return annotate_bins(fit.bin_intervals, fit.run["settings"].get("genome"), prefix)


def infer_fit_sex(fit: Fit, layout: GenomeLayout) -> str | None:
    """Return the sex that `fit` recorded, or else the one that its clone profiles show. None if it is ambiguous."""
    if sex := fit.run.get("sex"):
        return str(sex)
    states = fit.profile_matrix()
    is_called = np.isfinite(states).all(axis=0)
    if not is_called.any():
        return None
    states = states[:, is_called]
    relative_states = states / np.maximum(states.mean(axis=1, keepdims=True), 1)
    is_male = is_heterogametic(relative_states, layout[is_called])
    if is_male is None:
        return None
    return "male" if is_male else "female"
