"""Tests of the special functions behind the conjugate factors, against SciPy."""

import numpy as np
from scipy import special

from copymix_cli.model.variational.distributions import digamma


def test_digamma_matches_scipy():
    values = np.geomspace(1e-6, 1e9, 300).reshape(3, -1)
    np.testing.assert_allclose(digamma(values), special.digamma(values), rtol=1e-13, atol=1e-11)
