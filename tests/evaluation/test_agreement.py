"""The V-measure and the adjusted Rand index, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from copymix_cli.evaluation.agreement import compute_agreement_metrics


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["", "a", "b", "c"]), st.sampled_from(["", "x", "y"])), min_size=1))
def test_agreement_metrics_match_scikit_learn(label_clone_pairs):
    labels, clones = np.array(label_clone_pairs).T
    homogeneity, completeness, v_measure = metrics.homogeneity_completeness_v_measure(labels, clones)
    ari = metrics.adjusted_rand_score(labels, clones)
    expected = {"v_measure": v_measure, "homogeneity": homogeneity, "completeness": completeness, "ari": ari}
    assert compute_agreement_metrics(labels, clones) == pytest.approx(expected, abs=1e-9)
