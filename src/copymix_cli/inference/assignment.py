"""The assignment of cells to a fixed tree. No cell's result depends on another's. Axes: N cells, K nodes."""

import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import FloatArray
from copymix_cli.inference.e_step import compute_node_posterior, decode_private_events
from copymix_cli.model.data import WindowData
from copymix_cli.model.m_step import get_cell_genotypes, update_cell_parameters
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.runtime.executor import Executor

CELLS_PER_BLOCK = 512  # bounds the memory of the [cells, windows] temporaries
UNKNOWN_SCALE = 1e-3  # far from any real scale, so that the cell's is fitted afresh


def assign_cells(
    data: WindowData,
    parameters: ModelParameters,
    executor: Executor,
    initial_scale: FloatArray | None = None,
    log_likelihood_offset: FloatArray | None = None,
) -> tuple[WindowData, CellPosterior]:
    """Return the data with each cell's bias removed and its noise re-estimated, and the cells' posterior.

    `initial_scale` [N] and `log_likelihood_offset` [K, N], from SNVs, are known for cells that the search has seen.
    """
    scale = np.full(len(data), UNKNOWN_SCALE) if initial_scale is None else initial_scale
    window_data, offset = data.drop_snvs(), log_likelihood_offset
    blocks = split_into_blocks(len(data), CELLS_PER_BLOCK)
    items = ((window_data[rows], scale[rows], None if offset is None else offset[:, rows]) for rows in blocks)
    results = executor.map_blocks(_assign_block, parameters, items, len(blocks), "Assigning cells")
    corrected_blocks, posteriors = zip(*results, strict=True)
    posterior = CellPosterior(
        np.hstack([block.window_log_likelihood for block in posteriors]),
        np.hstack([block.node_scales for block in posteriors]),
        parameters.weights,
        offset,
        genotypes=np.vstack([block.genotypes for block in posteriors]),
        private_fraction=np.concatenate([block.private_fraction for block in posteriors]),
        bias_scores=np.vstack([block.bias_scores for block in posteriors]),
    )
    return WindowData.from_blocks(corrected_blocks, data.snvs), posterior


def _assign_block(
    parameters: ModelParameters, item: tuple[WindowData, FloatArray, FloatArray | None]
) -> tuple[WindowData, CellPosterior]:
    """Assign one block twice: first to estimate each cell's bias and noise, and then with those estimates."""
    data, scale, offset = item
    serial = Executor()
    data, initial_scores = parameters.bias_factors.remove_strong_factors(data)
    posterior = compute_node_posterior(data, parameters, scale, offset, serial)
    delta_states = decode_private_events(data, parameters, posterior, serial).delta_states
    data, scale, bias_scores = update_cell_parameters(data, parameters, posterior, delta_states)

    posterior = compute_node_posterior(data, parameters, scale, offset, serial, min_group_count=2)
    delta_states = decode_private_events(data, parameters, posterior, serial).delta_states
    return data, CellPosterior(
        posterior.window_log_likelihood,
        posterior.node_scales,
        parameters.weights,
        offset,
        genotypes=get_cell_genotypes(parameters, posterior.labels, delta_states),
        private_fraction=data.average_windows(delta_states != 0),
        bias_scores=initial_scores + bias_scores,
    )
