"""Draw each cell's clone and the parameters of its library. Axes: N cells, K clones (the normal one last)."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray, StrArray
from copymix_cli.core.errors import UsageError
from copymix_cli.simulation.genome import apportion_counts
from copymix_cli.simulation.settings import SimulationSettings

GOOD_CELL_KIND = "good"
BAD_CELL_KINDS = ("empty", "shallow", "noisy", "replicating", "doublet")
CLONE_WEIGHT_RANGE = (1, 3)  # relative sizes of clones without a --fraction, so that none is rare by chance
REPLICATED_FRACTION_RANGE = (0.2, 0.8)  # of the genome; a cell earlier or later in S phase resembles a good one

CELL_LOG_DEPTH_SD = 0.35  # between the cells of one batch
BATCH_LOG_DEPTH_SD = 0.2
SHALLOW_READ_COUNT_RANGE = (100, 800)
EMPTY_READ_COUNT_RANGE = (0, 20)

LOG_OVERDISPERSION_SD = 0.2  # between cells
NOISY_EXTRA_OVERDISPERSION_RANGE = (0.4, 0.8)  # coefficient of variation

# The coefficients of log coverage per 0.1 of GC content, at --gc-bias 1.
BATCH_GC_SLOPE_RANGE = (0.15, 0.4)  # magnitude; the sign alternates between batches
CELL_GC_SLOPE_SD = 0.12
GC_CURVATURE_MEAN, GC_CURVATURE_SD = -0.1, 0.04


@dataclass(frozen=True)
class SimulatedCells:
    """The ground truth and library parameters of each cell. Every field is [N]."""

    names: StrArray
    kind: StrArray  # the column `kind` of labels.tsv: GOOD_CELL_KIND or one of BAD_CELL_KINDS
    clone_index: IntArray
    doublet_clone_index: IntArray  # the second clone of a doublet; `clone_index` for any other cell
    batch_index: IntArray
    expected_read_count: FloatArray
    overdispersion: FloatArray  # coefficient of variation of a bin, beyond Poisson
    gc_slope: FloatArray  # of log coverage, per 0.1 of GC content
    gc_curvature: FloatArray  # the quadratic coefficient, in the same units
    replicated_fraction: FloatArray  # of the genome; applies only to replicating cells


def draw_cells(settings: SimulationSettings) -> SimulatedCells:
    """Return the cells of the cohort, in random order. Bad cells cycle through BAD_CELL_KINDS."""
    rng = settings.create_rng("cells")
    cell_count = settings.cells
    bad_count = round(settings.bad_cells * cell_count)
    good_count = cell_count - bad_count
    clone_sizes = _draw_clone_sizes(settings, good_count, rng)
    clone_fractions = clone_sizes / clone_sizes.sum()
    order = rng.permutation(cell_count)
    good_cell_clones = np.repeat(np.arange(len(clone_sizes)), clone_sizes)
    bad_cell_clones = rng.choice(len(clone_sizes), bad_count, p=clone_fractions)
    clone_index = np.append(good_cell_clones, bad_cell_clones)[order]
    cell_kind = np.append(np.full(good_count, GOOD_CELL_KIND), np.resize(BAD_CELL_KINDS, bad_count))[order]
    batch_index = rng.integers(settings.batches, size=cell_count)

    expected_read_count = _draw_expected_read_counts(settings, cell_kind, batch_index, rng)
    overdispersion = settings.overdispersion * rng.lognormal(0, LOG_OVERDISPERSION_SD, cell_count)
    batch_gc_slope = rng.uniform(*BATCH_GC_SLOPE_RANGE, settings.batches) * (-1) ** np.arange(settings.batches)
    doublet_clone_index = _draw_doublet_clones(clone_index, cell_kind == "doublet", clone_fractions, rng)
    noisy_overdispersion = overdispersion + rng.uniform(*NOISY_EXTRA_OVERDISPERSION_RANGE, cell_count)
    return SimulatedCells(
        names=np.array([f"cell{n:0{len(str(cell_count))}}" for n in range(1, cell_count + 1)]),
        kind=cell_kind,
        clone_index=clone_index,
        doublet_clone_index=doublet_clone_index,
        batch_index=batch_index,
        expected_read_count=expected_read_count,
        overdispersion=np.where(cell_kind == "noisy", noisy_overdispersion, overdispersion),
        gc_slope=settings.gc_bias * rng.normal(batch_gc_slope[batch_index], CELL_GC_SLOPE_SD),
        gc_curvature=settings.gc_bias * rng.normal(GC_CURVATURE_MEAN, GC_CURVATURE_SD, cell_count),
        replicated_fraction=rng.uniform(*REPLICATED_FRACTION_RANGE, cell_count),
    )


def _draw_clone_sizes(settings: SimulationSettings, good_count: int, rng: np.random.Generator) -> IntArray:
    """Return [K] the number of good cells in each clone. Every tumour clone gets at least one."""
    normal_count = min(round(settings.normal_cells * settings.cells), good_count)
    tumour_count = good_count - normal_count
    random_weights = rng.uniform(*CLONE_WEIGHT_RANGE, settings.tumour_clone_count - len(settings.fractions))
    fractions = np.append(settings.fractions, random_weights / random_weights.sum() * (1 - sum(settings.fractions)))
    sizes = apportion_counts(tumour_count, fractions)
    if not good_count or (tumour_count < len(sizes) and settings.normal_cells + settings.bad_cells < 1):
        raise UsageError(f"{tumour_count} good tumour cells cannot make {len(sizes)} clones; ask for more cells")
    if tumour_count:
        for empty_clone in np.flatnonzero(sizes == 0):
            sizes[sizes.argmax()] -= 1
            sizes[empty_clone] = 1
    return np.append(sizes, normal_count)


def _draw_expected_read_counts(
    settings: SimulationSettings, cell_kind: StrArray, batch_index: IntArray, rng: np.random.Generator
) -> FloatArray:
    """Return [N] log-normal library sizes with the requested median, except for empty, shallow and doublet cells."""
    batch_log_depth = rng.normal(0, BATCH_LOG_DEPTH_SD, settings.batches)
    read_count = settings.median_read_count * rng.lognormal(batch_log_depth[batch_index], CELL_LOG_DEPTH_SD)
    read_count *= settings.median_read_count / np.median(read_count)
    empty_read_count = rng.uniform(*EMPTY_READ_COUNT_RANGE, settings.cells)
    shallow_read_count = rng.uniform(*SHALLOW_READ_COUNT_RANGE, settings.cells)
    return np.select(
        [cell_kind == "empty", cell_kind == "shallow", cell_kind == "doublet"],
        [empty_read_count, shallow_read_count, 2 * read_count],
        read_count,
    )


def _draw_doublet_clones(
    clone_index: IntArray, is_doublet: BoolArray, clone_fractions: FloatArray, rng: np.random.Generator
) -> IntArray:
    """Return [N] each cell's second clone. A doublet's is a different clone, or the normal one if there is no other."""
    clone_count = len(clone_fractions)
    second_clone_index = clone_index.copy()
    for cell in np.flatnonzero(is_doublet):
        weights = np.where(np.arange(clone_count) == clone_index[cell], 0, clone_fractions)
        if weights.any():
            second_clone_index[cell] = rng.choice(clone_count, p=weights / weights.sum())
        else:
            second_clone_index[cell] = clone_count - 1
    return second_clone_index
