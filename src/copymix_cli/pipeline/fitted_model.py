"""All that a finished fit needs to assign and call further cells."""

from dataclasses import dataclass

from copymix_cli.calling.cell_profiles import CellCallingModel
from copymix_cli.core.data import BoolArray
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.preprocess.normalization import NormalizationModel
from copymix_cli.qc.cell_qc import QcModel


@dataclass(frozen=True)
class FittedModel:
    """The model of each stage of the fit, in order. `io.stored_model` writes it to `model.npz`."""

    normalization: NormalizationModel
    baseline_dispersion: float  # of the fit's good cells, between adjacent bins
    background: float | None  # the median fraction of background reads, which a further cell starts from
    parameters: ModelParameters
    qc_model: QcModel
    clones: Clones
    is_normal_clone: BoolArray  # [clones] by its profile alone
    calling_model: CellCallingModel
