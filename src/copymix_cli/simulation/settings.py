"""The settings of a simulation, and their validation. docs/simulate.md describes every setting."""

from dataclasses import dataclass, fields

import numpy as np

from copymix_cli.core.errors import UsageError

PAPER_MODEL_FIELDS = ("model", "cells", "bins", "clones", "seed", "fractions", "patterns", "bin_size")
DEFAULT_READS_PER_CELL = 500_000
DEFAULT_BAM_READS_PER_BIN = 20
DEFAULT_BAM_BIN_SIZE_BASES = 10_000
MAX_BAM_REFERENCE_BASES = 500_000_000
MAX_BAM_READ_COUNT = 200_000_000
MAX_VALUE_COUNT = 10**10  # cells times bins
FRACTION_SUM_DECIMALS = 6  # typed fractions that sum to 1 can miss it by a rounding error


@dataclass(frozen=True)
class SimulationSettings:
    """The options of `copymix simulate`, one field for each. An invalid combination raises `UsageError`."""

    cells: int = 300
    bins: int = 1000
    clones: int = 4
    seed: int = 0
    model: str = "realistic"  # or paper
    patterns: tuple[str, ...] = ()  # the paper's clones cycle through them
    fractions: tuple[float, ...] = ()  # of the tumour cells, for the first clones
    bin_size: int | None = None
    reads_per_cell: int | None = None  # the median
    difference: float = 0.08  # minimum fraction of bins in which any two clones differ
    doubling: str = "random"  # or none, trunk, subclone, even
    twin: str | None = None  # double, snv or mirrored: an extra clone with the same relative depth as the last
    private_events: float = 0.5  # mean number per tumour cell
    overdispersion: float = 0.1  # median coefficient of variation of a bin, beyond Poisson
    gc_bias: float = 1.0  # 0 is none
    batches: int = 1
    sex: str = "female"
    normal_cells: float = 0.0  # fraction of all cells
    bad_cells: float = 0.0  # fraction of all cells, divided equally among BAD_CELL_KINDS
    snvs: int = 0  # number of sites
    snv_depth: float = 0.1  # mean reads per cell and site
    alleles: bool = False
    bams: str | None = None  # barcoded or per-cell

    def __post_init__(self) -> None:
        for field in fields(self):
            option, value = "--" + field.name.replace("_", "-"), getattr(self, field.name)
            if isinstance(value, float) and np.isnan(value):
                raise UsageError(f"{option} is not a number")
            if self.model == "paper" and field.name not in PAPER_MODEL_FIELDS and value != field.default:
                raise UsageError(f"{option} does not apply to --model paper")
        if self.patterns and self.model != "paper":
            raise UsageError("--pattern needs --model paper")
        if self.normal_cells + self.bad_cells > 1:
            raise UsageError("--normal-cells and --bad-cells add up to more than 1")
        if self.doubling == "subclone" and self.clones < 2:
            raise UsageError("--doubling subclone needs at least two clones")
        self._check_fractions()
        self._check_size()

    def _check_size(self) -> None:
        """Raise `UsageError` if the table, the reference or the BAMs would exceed their size limits."""
        if self.cells * self.bins > MAX_VALUE_COUNT:
            raise UsageError(f"--cells times --bins is {self.cells * self.bins:,}; the limit is {MAX_VALUE_COUNT:,}")
        if self.bams and self.bins * (self.bin_size or DEFAULT_BAM_BIN_SIZE_BASES) > MAX_BAM_REFERENCE_BASES:
            raise UsageError(f"with --bams, --bins times --bin-size may be at most {MAX_BAM_REFERENCE_BASES:,}")
        if self.bams and self.cells * self.median_read_count > MAX_BAM_READ_COUNT:
            raise UsageError(f"with --bams, --cells times --reads-per-cell may be at most {MAX_BAM_READ_COUNT:,}")

    def _check_fractions(self) -> None:
        """Raise `UsageError` unless `fractions` leave a remainder exactly when some clone has no fraction."""
        remaining_clone_count = self.tumour_clone_count - len(self.fractions)
        remaining_fraction = round(1 - sum(self.fractions), FRACTION_SUM_DECIMALS)
        if remaining_clone_count < 0:
            raise UsageError(f"--fraction is given {len(self.fractions)} times for {self.tumour_clone_count} clones")
        if not remaining_fraction >= 0 or (remaining_fraction == 0) != (remaining_clone_count == 0):
            raise UsageError(
                f"the --fraction values add up to {sum(self.fractions):g}; "
                "they must make 1 if every clone has one, and less otherwise"
            )

    @property
    def tumour_clone_count(self) -> int:
        return self.clones + (self.twin is not None)

    @property
    def median_read_count(self) -> int:
        return self.reads_per_cell or (DEFAULT_BAM_READS_PER_BIN * self.bins if self.bams else DEFAULT_READS_PER_CELL)

    def create_rng(self, stream_name: str, stream_index: int = 0) -> np.random.Generator:
        """Return the seeded generator of one stream. Streams are independent, so a setting affects few of them."""
        return np.random.default_rng([self.seed, stream_index, *stream_name.encode()])
