"""Tests of `qc.doublets` on hand-built mixtures."""

import numpy as np
import pytest
from engine_factories import DIPLOID, MAX_COPY_NUMBER, TUMOUR, make_data, make_parameters, make_posterior, make_profile

from copymix_cli.qc.doublets import compute_doublet_scores, fit_doublet_model

OTHER_TUMOUR = make_profile((85, 95, 3), (145, 155, 1), (165, 175, 3), (185, 195, 1))


def score_cell(copies, sources=(DIPLOID, TUMOUR), sd=0.05, missing=slice(0)):
    data = make_data([copies], sd)
    data.depth[:, missing] = np.nan
    return compute_doublet_scores(data, data.unit_variance, np.float32(sources))[0]


def fit_model(copies, sizes, sd=0.05):
    """Return the doublet model and the data of a root without cells, and nodes whose cells have `copies` [K, W]."""
    parameters = make_parameters([DIPLOID, *np.minimum(np.round(2 * np.array(copies)), MAX_COPY_NUMBER)])
    data = make_data(np.repeat(copies, sizes, axis=0), np.repeat(np.broadcast_to(sd, len(sizes)), sizes))
    return fit_doublet_model(
        data, parameters, make_posterior(parameters, 1 + np.repeat(range(len(sizes)), sizes))
    ), data


@pytest.mark.parametrize(("fraction", "is_doublet"), [(0.5, True), (0.25, True), (0.1, False), (0, False)])
def test_mixture_is_a_doublet_if_both_cells_give_enough_reads(fraction, is_doublet):
    assert (score_cell(fraction * DIPLOID + (1 - fraction) * TUMOUR, sd=0.02) > 0.6) == is_doublet


def test_doublet_is_found_despite_noise_missing_windows_or_an_amplicon():
    mixture = (DIPLOID + TUMOUR) / 2
    assert score_cell(mixture, sd=0.15) > 0.8
    assert score_cell(mixture, missing=slice(100, 160)) > 0.8
    data = make_data([mixture], 0.05)
    data.depth[0, 110] = 50
    assert compute_doublet_scores(data, data.unit_variance, np.float32([DIPLOID, TUMOUR]))[0] > 0.57


def test_private_events_outside_the_differing_windows_lower_the_score_by_half_at_most():
    assert 0.55 < score_cell((DIPLOID + TUMOUR) / 2 + make_profile((100, 120, 1), (120, 140, -1), base=0)) < 0.8


def test_mixture_within_the_noise_scores_zero():
    data = make_data([(DIPLOID + TUMOUR) / 2], sd=0.45, seed=None)
    assert compute_doublet_scores(data, np.array([0.001]), np.float32([DIPLOID, TUMOUR]))[0] == 0


def test_sources_that_differ_on_one_contig_cannot_show_a_doublet():
    source = make_profile((0, 10, 4), (10, 20, 0))
    assert score_cell((DIPLOID + source) / 2, [DIPLOID, source]) == 0


def test_sources_are_the_common_nodes_and_the_germline():
    model, _ = fit_model([TUMOUR, OTHER_TUMOUR], [99, 1])
    np.testing.assert_array_equal(model.source_means, [2 * TUMOUR, DIPLOID])


def test_node_that_is_a_mixture_of_larger_nodes_is_no_source():
    model, _ = fit_model([TUMOUR, OTHER_TUMOUR, (TUMOUR + OTHER_TUMOUR) / 2], [20, 20, 5])
    np.testing.assert_array_equal(model.source_means, [2 * TUMOUR, 2 * OTHER_TUMOUR, DIPLOID])


def test_ancestor_of_many_clones_is_a_source_though_it_is_near_their_mean():
    clones = [
        make_profile((start, start + 10, 3), (start + 60, start + 70, 1), base=TUMOUR) for start in range(80, 140, 10)
    ]
    assert len(fit_model([*clones, TUMOUR], [10] * 6 + [5])[0].source_means) == 8


def test_node_that_is_intermediate_on_one_contig_is_a_source():
    clone = make_profile((100, 110, 4), (110, 120, 0), base=TUMOUR)
    assert len(fit_model([TUMOUR, clone, (TUMOUR + clone) / 2], [20, 20, 5])[0].source_means) == 4


def test_node_with_many_events_of_its_own_is_a_source():
    clone = (TUMOUR + OTHER_TUMOUR) / 2 + make_profile((100, 120, 1), (120, 140, -1), base=0)
    assert len(fit_model([TUMOUR, OTHER_TUMOUR, clone], [20, 20, 5])[0].source_means) == 4


@pytest.mark.parametrize(("sd", "is_ambient"), [(0.15, True), (0.05, False)])
def test_mixture_with_far_fewer_reads_is_ambient_dna_even_as_the_majority(sd, is_ambient):
    model, data = fit_model([TUMOUR, OTHER_TUMOUR, (TUMOUR + OTHER_TUMOUR) / 2], [5, 5, 30], [0.05, 0.05, sd])
    assert model.are_ambient(data).tolist() == [False] * 10 + [is_ambient] * 30


def test_amplicon_does_not_hide_that_a_node_is_a_mixture():
    mixture = (TUMOUR + OTHER_TUMOUR) / 2
    amplified = make_profile((110, 111, 20), base=TUMOUR)  # the node has lost the amplicon
    assert len(fit_model([amplified, OTHER_TUMOUR, mixture], [20, 20, 5])[0].source_means) == 3


def test_mixture_of_sources_that_differ_within_the_noise_floor_is_a_source():
    first, second = (TUMOUR * (1 + sign * 0.01 * (-1) ** np.arange(len(TUMOUR))) for sign in (1, -1))
    assert len(fit_model([first, second, TUMOUR], [40, 40, 20], sd=0.01)[0].source_means) == 4


def test_doublets_with_normal_cells_are_no_source_even_if_they_outnumber_their_tumour_clone():
    model, _ = fit_model([TUMOUR, (TUMOUR + DIPLOID) / 2], [5, 30])
    np.testing.assert_array_equal(model.source_means, [2 * TUMOUR, DIPLOID])


def test_node_that_needs_a_negative_fraction_of_a_source_is_no_mixture():
    third = make_profile((100, 120, 3), (120, 140, 1))
    clone = 0.8 * TUMOUR + 0.8 * OTHER_TUMOUR - 0.6 * third
    assert len(fit_model([TUMOUR, OTHER_TUMOUR, third, clone], [20, 20, 20, 5])[0].source_means) == 5


def test_mixture_is_refitted_without_a_source_whose_fraction_is_negative():
    third = make_profile((100, 120, 3), (120, 140, 1))
    mixture = 0.53 * TUMOUR + 0.53 * OTHER_TUMOUR - 0.06 * third
    assert len(fit_model([TUMOUR, OTHER_TUMOUR, third, mixture], [20, 20, 20, 5])[0].source_means) == 4
