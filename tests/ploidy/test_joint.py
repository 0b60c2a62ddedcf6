"""Tests of the joint ploidy scores of related groups of cells."""

import numpy as np

from copymix_cli.ploidy.joint import compute_ploidy_max_marginals
from copymix_cli.ploidy.relative_profile import RelativeProfile


def test_shared_bias_does_not_propagate_wgd_to_normal_cells():
    ploidies, window_count = 2 ** np.linspace(0.5, 3, 141), 200
    depth, variance = 1 + 0.1 * np.sin(np.arange(window_count)), np.full(window_count, 1e-4)
    tumour_scores = np.where(np.abs(ploidies - 4) < 0.1, 50.0, 0)
    normal_scores = np.zeros_like(tumour_scores)
    tumour = RelativeProfile(depth, depth, variance, 1, tumour_scores, is_flat=False, cell_count=20)
    normal = RelativeProfile(depth, depth, variance, 1, normal_scores, is_flat=True, cell_count=20)
    is_contig_start = np.arange(window_count) % 50 == 0
    scores = compute_ploidy_max_marginals(
        [tumour, normal], np.array([tumour_scores, normal_scores]), ploidies, is_contig_start
    )
    tumour_ploidy, normal_ploidy = ploidies[scores.argmax(axis=1)]
    assert normal_ploidy <= 2 < tumour_ploidy
