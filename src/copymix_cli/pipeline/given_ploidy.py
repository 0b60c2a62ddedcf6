"""The check that the called clones have the ploidies that the user gave. Axes: N fitted cells."""

import numpy as np

from copymix_cli.calling.clone_profiles import CloneProfiles
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.genome.germline import are_flat
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.pipeline.settings import Settings
from copymix_cli.pipeline.tables import compute_mean_ploidy
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.preprocess.usable_bins import UsableBins


def require_given_ploidies(
    constraints: PloidyConstraints,
    clones: Clones,
    cell_clone: IntArray,
    is_foreign_clone: BoolArray,
    profiles: CloneProfiles,
    bins: UsableBins,
    given_ploidy: FloatArray | None,
    settings: Settings,
) -> None:
    """Raise an error if a clone's integer copy numbers contradict `--ploidy`, or its cells' `given_ploidy` [N].

    The bounds set only where the search starts: if no integer profile lies within them, it leaves them.
    """
    ploidies = compute_mean_ploidy(profiles.states, bins.intervals, bins.layout.is_autosomal)
    states = np.where(profiles.states >= 0, profiles.states, np.nan)
    is_flat = are_flat(states, bins.intervals.width.astype(float) * bins.layout.is_autosomal)
    for clone, (name, ploidy) in enumerate(zip(clones.names, ploidies, strict=True)):
        rows = np.flatnonzero(cell_clone == clone)
        if given_ploidy is not None and not np.isnan(given_ploidy[rows]).all():
            source = f"the ploidy of {np.nanmedian(given_ploidy[rows]):g} in --metadata"
        elif settings.ploidy and not is_foreign_clone[clone]:
            source = "--ploidy " + "-".join(f"{bound:g}" for bound in sorted(set(settings.ploidy)))
        else:
            continue
        if not constraints.allows_ploidy(rows, ploidy, is_flat[clone] and not is_flat.all()):
            raise CopymixError(
                f"{source} conflicts with the depth of clone {name} ({len(rows):,} cells), whose nearest whole copy "
                f"numbers give a ploidy of {ploidy:.2f}; give a ploidy or a range that allows this, or none"
            )
