"""The decomposition of changes into events, and the moves on a history."""

import numpy as np
import pytest

from copymix_cli.phylogeny.history import NO_NODE, Events, History, decompose_changes, postpone_reversed_losses
from copymix_cli.phylogeny.reversals import resolve_reversals

BIN_COUNT = 20
IS_CONTIG_START = np.arange(BIN_COUNT) % 10 == 0


@pytest.mark.parametrize("seed", range(10))
def test_events_sum_to_the_changes_with_as_few_copies_as_their_steps_need(seed):
    changes = np.random.default_rng(seed).integers(-3, 4, (3, 2, BIN_COUNT))
    events, replayed = decompose_changes(changes, IS_CONTIG_START), np.zeros_like(changes)
    for node, haplotype, start, stop, change in zip(*events, strict=True):
        replayed[node, haplotype, start:stop] += change
        assert not IS_CONTIG_START[start + 1 : stop].any()
    steps = np.diff(changes.reshape(-1, 10), prepend=0, append=0)
    assert (replayed == changes).all()
    assert 2 * np.abs(events.changes).sum() == np.abs(steps).sum()


def test_loss_that_a_descendant_lacks_is_postponed():
    genomes = np.array([[[1, 1]], [[0, 0]], [[1, 0]], [[0, 0]]])
    postpone_reversed_losses(genomes, np.array([0, 0, 1, 1]), [1, 2, 3], np.array([False, False, True, True]))
    assert genomes[:, 0].tolist() == [[1, 1], [1, 0], [1, 0], [0, 0]]


def make_history(*events):
    """Return a root, one fitted node and its four cells, with `events` of (node, start, stop, change)."""
    rows = np.array([(0, 0, BIN_COUNT, 2), *events])
    return History(
        np.array([NO_NODE, 0, 1, 1, 1, 1]),
        np.arange(-2, 4).clip(-1),
        np.zeros(6, bool),
        np.zeros(6),
        np.ones(6),
        np.bincount(rows[1:, 0], minlength=6),
        Events(rows[:, 0], np.zeros(len(rows), int), *rows[:, 1:].T),
    )


def get_cell_genomes(history):
    return [history.replay_genome(node, 1, BIN_COUNT).tolist() for node in np.flatnonzero(history.cell_rows >= 0)]


def test_cells_that_undo_events_branch_off_before_them_in_order():
    trunk = (1, 2, 4, 1), (1, 5, 8, -1), (1, 12, 15, 1)
    history = make_history(*trunk, (2, 2, 4, -1), (2, 5, 8, 1), (3, 2, 4, -1))
    resolved = resolve_reversals(history, 2, np.append(IS_CONTIG_START, True))
    assert get_cell_genomes(resolved) == get_cell_genomes(history)
    assert [len(resolved.get_path(node)) for node in range(2, 6)] == [3, 4, 5, 5]
    assert resolved.branch_length.sum() == len(resolved.events.nodes) - 1 == 3


def test_cell_that_undoes_a_whole_chromosome_stays_in_its_node():
    history = make_history((1, 0, 10, 1), (1, 12, 15, 1), (2, 0, 10, -1))
    assert resolve_reversals(history, 2, np.append(IS_CONTIG_START, True)).parent.tolist() == history.parent.tolist()
