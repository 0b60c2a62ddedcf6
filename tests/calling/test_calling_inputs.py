"""Tests of the constructors of `CellCallingModel` and `CellCallingInputs`."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    HMM,
    MAX_COPY_NUMBER,
    PHASED_HMM,
    TUMOUR,
    WINDOW_COUNT,
    make_data,
    make_phased_parameters,
    make_profile,
    make_usable_bins,
)

from copymix_cli.calling.cell_profiles import CellCallingInputs, CellCallingModel
from copymix_cli.calling.clone_profiles import CloneProfiles, SubcloneProfiles
from copymix_cli.calling.node_profiles import NodeProfiles
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.inference.subclones import Subclone
from copymix_cli.model.data import AlleleData
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.pipeline.cell_calling import get_own_wgd_probability
from copymix_cli.qc.cell_qc import CellQc

NODE_STATES = make_profile((100, 101, 40), base=TUMOUR)  # with an amplicon
STATES = make_profile((101, 102, -1), base=NODE_STATES)  # of a clone, with a bin without a call
ASSIGNED, DOUBLED, DIPLOID_OUTLIER, TETRAPLOID_OUTLIER = range(4)  # cell indices


def build_model(offset=0.0, a_copies=None):
    """Return the model of a root and of the nodes of C1, C1.1 and C2, whose means are `offset` above `STATES`."""
    node_indices = np.arange(4)
    genomes = np.array([DIPLOID, *[NODE_STATES] * 3])[:, None]
    nodes = NodeProfiles(np.array([0, 0, 1, 0]), np.zeros(4, bool), genomes, node_indices, node_indices)
    names = [("C1", "C1", ""), ("C1.1", "C1", "C1"), ("C2", "C2", "")]
    subclones = [Subclone(*name, node_indices == node, node, 0) for node, name in enumerate(names, 1)]
    states = np.array([STATES] * 2)
    state_posterior = np.eye(MAX_COPY_NUMBER + 1)[states.clip(0, MAX_COPY_NUMBER)]
    return CellCallingModel.from_profiles(
        make_usable_bins(),
        HMM,
        nodes,
        np.ones(4),
        Clones(["C1", "C2"], np.array([-1, 0, 0, 1]), subclones, [1, 3]),
        CloneProfiles(state_posterior, states + offset, states + offset, states, np.zeros(2, bool)),
        np.full(2, 2.0),
        SubcloneProfiles(np.array([STATES] * 3), a_copies),
    )


def build_cell_qc():
    """Return the QC of the four cells, of which two are outliers and two have doubled."""
    is_outlier = np.arange(4) >= DIPLOID_OUTLIER
    outlier_genotypes = PHASED_HMM.genotypes.encode(np.array([[[2, 0]], [[3, 1]]]))
    return CellQc(
        status=np.where(is_outlier, "outlier", "assigned"),
        misfit=np.zeros(4),
        doublet_score=np.zeros(4),
        white_noise_coefficients=make_data([DIPLOID] * 4).variance_coefficients / 2,
        scale=np.array([3.0, 6.0, 2.0, 4.0]),
        is_outlier=is_outlier,
        wgd_probability=np.array([0.1, 0.9, 0.2, 0.8]),
        outlier_profiles=np.repeat(outlier_genotypes, WINDOW_COUNT, axis=1),
    )


def build_inputs():
    """Return the inputs of four cells in a node of genotype (1, 1). Window 0 is a private gain, and 1 an outlier."""
    genotypes, parameters = PHASED_HMM.genotypes, make_phased_parameters(np.ones((WINDOW_COUNT, 2), int))
    read_count = np.tile(make_profile((0, 50, 0), base=5), (4, 1))
    data = replace(make_data([DIPLOID] * 4), alleles=AlleleData(np.zeros(read_count.shape), read_count))
    decoded = parameters.tree.profiles[[0] * 4]
    decoded[:, :2] = genotypes.encode(np.array([2, 1])), len(genotypes)
    posterior = CellPosterior(
        np.zeros((1, 4)),
        np.full((1, 4), 2.0),
        parameters.weights,
        genotypes=decoded,
        private_fraction=np.zeros(4),
        bias_scores=np.zeros((4, 0)),
    )
    return CellCallingInputs.from_posterior(data, parameters, posterior, build_cell_qc(), np.full(4, 2.0))


def test_references_are_the_node_states_and_then_the_germline():
    np.testing.assert_array_equal(build_model().reference_states, [DIPLOID, *[NODE_STATES] * 3, DIPLOID])


def test_node_has_the_offsets_of_its_clone_and_the_germline_has_none():
    model = build_model(np.array([[0.1], [-0.2]]))
    assert model.clone_offsets[model.reference_clones, 0] == pytest.approx([0, 0.1, 0.1, -0.2, 0])


def test_offset_is_at_most_half_a_copy_and_zero_in_amplified_or_uncalled_bins():
    assert build_model(0.8).clone_offsets[0, 99:102].tolist() == [0.5, 0, 0]


def test_reference_has_haplotypes_only_where_its_subclone_has_a_call():
    model = build_model(a_copies=np.array([make_profile((0, 1, -1), (1, 2, 0), base=1)] * 3))
    assert model.reference_has_haplotypes[:, :2].tolist() == [[False, False], *[[False, True]] * 3, [False, False]]
    assert not build_model().reference_has_haplotypes.any()


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (["assigned", "assigned", "outlier", "outlier"], [0.1, 0.9, 0.2, 0.8]),
        (["outlier"] * 4, [1, 1, 0.2, 0.8]),  # the node of the first two is in no clone, so their scale decides
        (["assigned"] * 4, [0.1, 0.9, 0, 0]),  # the user has labelled the outliers
    ],
)
def test_wgd_probability_is_relative_to_the_node_or_for_an_outlier_to_the_germline(status, expected):
    assert get_own_wgd_probability(np.array(status), build_cell_qc()).tolist() == expected


def test_cell_has_its_own_scale_rather_than_that_of_its_node():
    assert build_inputs().scale.tolist() == [3, 6, 2, 4]


def test_outlier_has_the_noise_estimate_that_needs_no_node():
    assert build_inputs().variance_coefficients[:, 1] == pytest.approx([0.01, 0.01, 0.005, 0.005])


@pytest.mark.parametrize(
    ("cell", "expected"),
    [(ASSIGNED, [[2, 1], [1, 1]]), (DOUBLED, [[4, 2], [2, 2]]), (DIPLOID_OUTLIER, [[2, 0], [2, 0]])],
)
def test_haplotypes_follow_private_events_a_private_wgd_or_the_outlier_profile(cell, expected):
    assert build_inputs().haplotype_copies[cell, :2].tolist() == expected


def test_windows_without_allele_reads_are_marked():
    np.testing.assert_array_equal(build_inputs().has_allele_reads[ASSIGNED], np.arange(WINDOW_COUNT) >= 50)
