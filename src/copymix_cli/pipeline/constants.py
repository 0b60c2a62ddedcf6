"""The statistical constants of the default model, as `run.json` records them."""

from dataclasses import asdict
from typing import Any

from copymix_cli.calling.config import CALLING
from copymix_cli.genome.config import GENOME
from copymix_cli.inference.config import CLONES, INDIVIDUALS, OVERRIDES, SEARCH
from copymix_cli.model.config import MODEL
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.qc.config import QC

CONFIGS: dict[str, Any] = {
    "genome": GENOME,
    "preprocess": PREPROCESS,
    "model": MODEL,
    "ploidy": PLOIDY,
    "search": SEARCH,
    "overrides": OVERRIDES,
    "qc": QC,
    "clones": CLONES,
    "individuals": INDIVIDUALS,
    "calling": CALLING,
}


def get_constants() -> dict[str, dict[str, Any]]:
    """Return each configuration's fields by name."""
    return {name: asdict(config) for name, config in CONFIGS.items()}
