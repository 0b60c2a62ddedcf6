"""Add small, nested subclones to the clones of a simulation."""

from dataclasses import replace

import numpy as np

from copymix_cli.simulation.clones import SimulatedClones

SUBCLONE_CELL_COUNTS = {"A.1": 40, "A.1.1": 8, "A.2": 12, "B.1": 25, "B.1.1": 10, "C.1": 6}  # including descendants
GAINS_PER_BRANCH = 2  # each of an arm or of a part of a chromosome


def add_nested_subclones(simulation):
    """Return `simulation` with the subclones as further clones. Each takes its cells from its parent.

    The normal genome stays the last clone.
    """
    rng, clones = simulation.settings.create_rng("subclones"), simulation.clones
    haplotypes = dict(zip(clones.names, clones.haplotypes, strict=True))
    labels = simulation.labels.astype(object)
    for name, cell_count in SUBCLONE_CELL_COUNTS.items():
        parent_name = name.rpartition(".")[0]
        haplotypes[name] = haplotypes[parent_name].copy()
        for _ in range(GAINS_PER_BRANCH):
            span = simulation.genome.draw_event_span(rng, contig_probability=0, arm_probability=0.3)
            segment = haplotypes[name][:, span]
            major_haplotype = segment[segment.sum(axis=1).argmax()]
            major_haplotype += np.sign(major_haplotype)
        labels[np.flatnonzero(labels == parent_name)[:cell_count]] = name
    names = [*clones.names[:-1], *SUBCLONE_CELL_COUNTS, clones.names[-1]]
    clone_index = np.array([names.index(label) for label in labels])
    return replace(
        simulation,
        settings=replace(simulation.settings, clones=len(names) - 1),
        clones=SimulatedClones(np.array(names), np.stack([haplotypes[name] for name in names]), clones.trunk),
        cells=replace(simulation.cells, clone_index=clone_index, doublet_clone_index=clone_index),
    )
