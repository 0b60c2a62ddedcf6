"""The germline copy number against which a fit's gains and losses are measured. Axes: M bins."""

import numpy as np

from copymix_cli.core.data import FloatArray
from copymix_cli.core.result import Fit
from copymix_cli.genome.fit_layout import infer_fit_sex
from copymix_cli.genome.germline import get_germline_copy_number
from copymix_cli.genome.layout import GenomeLayout


def infer_germline_copy_number(fit: Fit, layout: GenomeLayout) -> FloatArray:
    """Return [M, 2] germline copies of each haplotype. They are NaN on the sex chromosomes if the sex is unknown."""
    sex = infer_fit_sex(fit, layout)
    is_known = layout.is_autosomal | (sex is not None)
    return np.where(is_known[:, None], get_germline_copy_number(layout, sex == "male"), np.nan)
