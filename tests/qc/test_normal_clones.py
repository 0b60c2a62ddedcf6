"""Tests of `qc.aneuploidy` on hand-built private events."""

import numpy as np
import pytest
from engine_factories import DIPLOID, make_data, make_parameters, make_profile

from copymix_cli.model.posterior import CellPosterior
from copymix_cli.qc.aneuploidy import are_normal_clones


def is_normal_clone(event_length=20, measured_size=1.0, altered_count=3):
    """Test a diploid clone of 4 cells, of which `altered_count` have a decoded gain and loss of `event_length`."""
    change = make_profile((0, event_length, 1), (100, 100 + event_length, -1), base=0)
    changes = np.outer(np.arange(4) < altered_count, change)
    parameters = make_parameters([DIPLOID])
    posterior = CellPosterior(
        np.zeros((1, 4)),
        np.full((1, 4), 2.0),
        parameters.weights,
        genotypes=DIPLOID + changes,
        private_fraction=(changes != 0).mean(axis=1),
        bias_scores=np.zeros((4, 0)),
    )
    data = make_data(DIPLOID + measured_size * changes, 0.03)
    return are_normal_clones(data, parameters, posterior, np.zeros(4, int), np.array([True]))[0]


@pytest.mark.parametrize(("measured_size", "expected"), [(1, False), (0.65, True)])
def test_decoded_events_count_only_at_their_full_size(measured_size, expected):
    assert is_normal_clone(measured_size=measured_size) == expected


def test_short_events_leave_a_clone_normal():
    assert is_normal_clone(event_length=1)


def test_events_in_half_of_the_cells_leave_a_clone_normal():
    assert is_normal_clone(altered_count=2)
