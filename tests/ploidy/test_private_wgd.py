"""The probability that one cell has doubled since its node."""

import numpy as np
from engine_factories import CONSTRAINTS, DIPLOID, WINDOW_COUNT, make_data

from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.private_wgd import ResidualSegments, compute_private_wgd_probability, estimate_artefact_length


def segment_cells(copies):
    copies = np.array(copies, float)
    node_means = np.tile(np.float32(DIPLOID), (len(copies), 1))
    return ResidualSegments.from_cells(make_data(copies, sd=0.05), copies.mean(axis=1), node_means, CONSTRAINTS)


def change_contigs(*changes):
    return DIPLOID + np.repeat(np.pad(changes, (0, 10 - len(changes))), WINDOW_COUNT // 10)


def get_probabilities(copies):
    return compute_private_wgd_probability(segment_cells(copies), PLOIDY.artefact_lengths[0], False)


def test_two_chromosomes_at_half_a_copy_show_a_doubling_but_whole_copies_do_not():
    doubled, undoubled, quiet = get_probabilities([change_contigs(-0.5, -0.5), change_contigs(-1, 1), DIPLOID])
    assert doubled > 0.9
    assert max(undoubled, quiet) < PLOIDY.private_wgd_probability


def test_bias_of_every_size_shows_no_doubling():
    biased = [change_contigs(*np.random.default_rng(seed).normal(0, 0.35, 10)) for seed in range(30)]
    assert (get_probabilities(biased) > 0.5).mean() <= 0.1


def test_given_ploidy_yields_only_to_many_half_steps():
    cells, chromosomes = np.divmod(np.arange(44), 22)
    size, ones = np.where(chromosomes < np.array([3, 9])[cells], -0.5, 0), np.ones(44)
    segments = ResidualSegments(np.ones(2, bool), cells, size, 1e-4 * ones, 2 * ones, ones / 22, 2 * ones)
    assert compute_private_wgd_probability(segments, PLOIDY.artefact_lengths[0], False).min() > 0.99
    few, many = compute_private_wgd_probability(segments, PLOIDY.artefact_lengths[0], True)
    assert few < 0.01
    assert many > 0.5


def test_artefact_length_is_longer_if_long_steps_have_no_integer_size():
    def estimate_length(sizes):
        copies = np.tile(np.float32(DIPLOID), (len(sizes), 1))
        copies[:, 25:35] += sizes[:, None]
        return estimate_artefact_length(segment_cells(copies))

    assert estimate_length(np.ones(40)) == min(PLOIDY.artefact_lengths)
    assert estimate_length(np.linspace(0.3, 1.9, 40)) == max(PLOIDY.artefact_lengths)
