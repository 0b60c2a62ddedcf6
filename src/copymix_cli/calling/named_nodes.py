"""The nodes of the history that clones and subclones name. Axes: K fitted nodes, V refined nodes, L SNV sites."""

from dataclasses import replace

import numpy as np

from copymix_cli.calling.node_profiles import NodeProfiles
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.inference.subclones import build_subclones, find_last_ancestor


def name_nodes(
    clones: Clones,
    nodes: NodeProfiles,
    node_sizes: IntArray,
    node_evidence: FloatArray,
    mutation_probability: FloatArray,
    max_copy_number: int,
) -> Clones:
    """Return `clones` with their subclones and medoid nodes. The arrays are [K], [K] and [K, L].

    A subclone needs an event or an SNV that its parent lacks. Another height of an amplification is not enough.
    """
    sizes, node_clone = nodes.move_to_cell_nodes(node_sizes), clones.node_clone[nodes.source_nodes]
    is_mutated = mutation_probability > 0.5

    def are_distinct(first: int, second: int) -> bool:
        is_unamplified = np.minimum(nodes.states[first], nodes.states[second]) < max_copy_number
        has_event = ((nodes.genomes[first] != nodes.genomes[second]) & is_unamplified).any()
        return bool(has_event or (is_mutated[nodes.source_nodes[second]] > is_mutated[nodes.source_nodes[first]]).any())

    evidence = node_evidence[nodes.source_nodes]
    subclones = build_subclones(nodes.parent, sizes, evidence, node_clone, clones.names, are_distinct)
    clone_sizes = (node_clone == np.arange(len(clones.names))[:, None]) * sizes
    return replace(
        clones,
        subclones=[replace(subclone, has_node=subclone.has_node[nodes.cell_nodes]) for subclone in subclones],
        medoid_nodes=[find_medoid_node(nodes, row) for row in clone_sizes],
    )


def find_medoid_node(nodes: NodeProfiles, node_sizes: IntArray) -> int:
    """Return the node whose genome differs in the fewest bins from those of the cells `node_sizes` [V].

    That is the last node from which most of them descend, unless events recur or revert among them. It also wins ties.
    """
    last_ancestor = find_last_ancestor(nodes.is_descendant, node_sizes, (node_sizes.sum() + 1) / 2)
    candidates = np.append(last_ancestor, np.setdiff1d(np.flatnonzero(node_sizes), last_ancestor))
    genomes = nodes.genomes[candidates]
    run_starts = np.flatnonzero(np.append(True, np.diff(genomes).any(axis=(0, 1))))
    run_lengths, genomes = np.diff(run_starts, append=genomes.shape[2]), genomes[..., run_starts]
    distances = [node_sizes[candidates] @ (genomes != genome).any(axis=1) @ run_lengths for genome in genomes]
    return int(candidates[np.argmin(distances)])
