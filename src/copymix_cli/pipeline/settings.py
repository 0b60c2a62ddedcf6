"""The options of a fit. docs/fit.md describes each."""

from dataclasses import dataclass

from copymix_cli.core.errors import UsageError
from copymix_cli.core.limits import MAX_STATE_COUNT

MAX_CLONE_COUNT = 200
MAX_RESTART_COUNT = 10_000
MIN_PLOIDY = 0.5
ROBUST_ONLY_SETTINGS = ("ploidy", "min_reads", "min_cells", "min_difference", "genome", "sex")


@dataclass(frozen=True)
class Settings:
    """The field names are keywords of the Python interface, and keys of `run.json`."""

    model: str = "robust"
    max_clones: int | None = None
    restarts: int = 20
    seed: int = 0
    states: int = 12
    ploidy: tuple[float, float] | None = None
    reads_per_copy: float | None = None
    min_reads: int = 1000
    min_difference: float | None = None
    min_cells: int | None = None
    snv_model: str = "het"
    per_cell: bool = True
    genome: str | None = None
    sex: str | None = None

    def __post_init__(self) -> None:
        low, high = self.ploidy or (2, 2)
        requirements = {
            "--model must be robust or paper": self.model in ("robust", "paper"),
            "--sex must be female or male": self.sex in (None, "female", "male"),
            "--snv-model must be het or hom": self.snv_model in ("het", "hom"),
            f"-K must be from 1 to {MAX_CLONE_COUNT}": self.max_clones is None
            or 1 <= self.max_clones <= MAX_CLONE_COUNT,
            f"--restarts must be from 1 to {MAX_RESTART_COUNT}": 1 <= self.restarts <= MAX_RESTART_COUNT,
            f"--states must be from 4 to {MAX_STATE_COUNT}": 4 <= self.states <= MAX_STATE_COUNT,
            f"--ploidy must lie between {MIN_PLOIDY} and the top state, {self.states - 1}, low before high": (
                MIN_PLOIDY <= low <= high < self.states - 1
            ),
            "--reads-per-copy must be above zero": self.reads_per_copy is None or 0 < self.reads_per_copy < 1e12,
            "--ploidy and --reads-per-copy both set the scale: give one": not (self.ploidy and self.reads_per_copy),
            "--min-difference is a fraction of the genome, above 0 and at most 1": (
                self.min_difference is None or 0 < self.min_difference <= 1
            ),
            "--min-cells must be at least 1": self.min_cells is None or self.min_cells >= 1,
            "--min-reads and --seed cannot be negative": min(self.min_reads, self.seed) >= 0,
        }
        for name in ROBUST_ONLY_SETTINGS if self.model == "paper" else ():
            is_default = getattr(self, name) == getattr(Settings, name)
            requirements[f"--{name.replace('_', '-')} does not apply to --model paper"] = is_default
        for message, is_met in requirements.items():
            if not is_met:
                raise UsageError(message)
