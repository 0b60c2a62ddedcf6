"""The frequency of gains and losses along the genome, over several fits. Axes: n cells, M bins."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import Bins, FloatArray, IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.result import Fit
from copymix_cli.genome.baseline import average_over_bases, compute_autosomal_baselines
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.summaries.gain_loss import MIN_CHANGE_COPIES, get_clone_ploidies, get_germline_dosage
from copymix_cli.summaries.shared_genome import FitGenome
from copymix_cli.summaries.tables import divide_or_nan, normalize_columns
from copymix_cli.summaries.tumour_cells import find_tumour_cells, get_autosomal_bases

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frequencies:
    """The mean over fits of the fraction of tumour cells above, and below, their baseline."""

    bins: Bins
    gain_fraction: FloatArray  # [M] NaN where no fit has a call
    loss_fraction: FloatArray  # [M]
    fit_count: int  # of those that have tumour cells
    cell_count: int  # tumour cells of all fits

    def to_table(self) -> pd.DataFrame:
        """Return one row per bin."""
        coordinates = {"chr": self.bins.contig, "start": self.bins.start, "end": self.bins.end}
        fractions = {"gain_fraction": self.gain_fraction, "loss_fraction": self.loss_fraction}
        return normalize_columns(pd.DataFrame(coordinates | fractions))


def find_coarsest_genome(named_fits: Iterable[tuple[str, Fit]]) -> FitGenome:
    """Return the first genome with the widest bins. Raise CopymixError if the fits are on different builds."""
    genomes = (FitGenome.from_fit(name, fit) for name, fit in named_fits)
    coarsest = most_specific = next(genomes)
    for genome in genomes:
        most_specific.check_same_build(genome)
        if bool(genome.builds) != bool(most_specific.builds):
            unknown, known = (most_specific, genome) if genome.builds else (genome, most_specific)
            log.warning("The build of %s is unknown; check that it is that of %s", unknown.fit_name, known.fit_name)
        most_specific = min(most_specific, genome, key=lambda genome: len(genome.builds) or np.inf)
        coarsest = max(coarsest, genome, key=lambda genome: (genome.bin_width, len(genome.end_by_chromosome)))
    return coarsest


def compute_frequencies(named_fits: Iterable[tuple[str, Fit]], target: FitGenome) -> Frequencies:
    """Return the frequencies in the bins of `target`. Each fit has equal weight."""
    bins = replace(target.bins, contig=target.contig_names)
    sums, counts = np.zeros((2, 2, len(bins)))
    fit_count = cell_count = 0
    for name, fit in named_fits:
        if not len(cell_indices := find_tumour_cells(fit)):
            log.warning("%s has no tumour cells, so it is left out of the frequencies", name)
            continue
        genome, fit_fractions = FitGenome.from_fit(name, fit), _compute_fit_fractions(name, fit, cell_indices)
        called_contigs = np.unique(genome.bins.contig[~np.isnan(fit_fractions[0])])
        if len(omitted_contigs := np.setdiff1d(called_contigs, target.bins.contig)):
            log.warning(
                "%s: %s has no bins on %s, so these are left out", name, target.fit_name, ", ".join(omitted_contigs)
            )
        fractions = np.array([genome.rebin_values(values, target) for values in fit_fractions])
        sums += np.nan_to_num(fractions)
        counts += ~np.isnan(fractions)
        fit_count, cell_count = fit_count + 1, cell_count + len(cell_indices)
    if not fit_count:
        raise CopymixError("frequencies are those of tumour cells, but every clone is normal or foreign")
    gain_fraction, loss_fraction = divide_or_nan(sums, counts)
    return Frequencies(bins, gain_fraction, loss_fraction, fit_count, cell_count)


def _compute_fit_fractions(name: str, fit: Fit, cell_indices: IntArray) -> FloatArray:
    """Return the [2, M] fractions of `cell_indices` with a gain and with a loss; NaN where the germline has no copy."""
    fit = fit.drop_foreign_clones()
    layout = get_fit_layout(fit)
    dosage = get_germline_dosage(fit, layout)
    if np.isnan(dosage[~fit.is_masked_bin]).any():
        log.warning("%s: the sex is unknown, so its sex chromosomes are left out; `fit --sex` gives it", name)
    dosage[dosage == 0] = np.nan
    autosomal_bases, clone_ploidies = get_autosomal_bases(fit, layout), get_clone_ploidies(fit, fit.cells)
    counts = np.zeros((3, len(dosage)))
    for block in get_row_blocks(len(cell_indices), len(dosage)):
        states = fit.cell_matrix(cell_indices[block])
        ploidy = average_over_bases(states, states >= 0, autosomal_bases)
        change = states - compute_autosomal_baselines(ploidy, clone_ploidies[cell_indices[block]])[:, None] * dosage
        counts += np.sum([change > MIN_CHANGE_COPIES, change < -MIN_CHANGE_COPIES, ~np.isnan(change)], axis=1)
    return divide_or_nan(counts[:2], counts[2])
