"""Random instances of the default model that are small enough to enumerate. Axes: N cells, K nodes, W windows.

The engine computes in float32 and the oracles in float64, which sets the tolerances of the tests.
"""

import numpy as np
import pytest
from oracles import event_hmm

from copymix_cli.model.data import AlleleData, WindowData
from copymix_cli.model.emissions import EmissionModel, get_integer_means
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.event_prior import CENTROMERE, CONTIG_START, INTERIOR, EventPrior
from copymix_cli.model.genotypes import Genotypes

MAX_COPY_NUMBER = 6
CELL_COUNT = 3
GENOMES = {  # is_phased, and the boundary type before each window
    "unphased": (False, [CONTIG_START, INTERIOR, CENTROMERE, CONTIG_START]),
    "phased": (True, [CONTIG_START, CENTROMERE, INTERIOR]),
    "phased with two contigs": (True, [CONTIG_START, CONTIG_START, INTERIOR]),
}


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture(params=GENOMES)
def genome(request):
    """Return the genotypes and the [W] boundary types of each of `GENOMES`."""
    is_phased, boundary_type = GENOMES[request.param]
    return Genotypes(MAX_COPY_NUMBER, is_phased), np.array(boundary_type)


@pytest.fixture
def hmm(genome, rng):
    """Return an HMM with random transition rates, under which no path has a negligible probability."""
    genotypes, boundary_type = genome
    return EventHmm(genotypes, boundary_type, EventPrior(rng.gamma(1, 5, (3, 3, len(genotypes.deltas))) + 0.05))


@pytest.fixture
def oracle(hmm):
    return event_hmm.BruteForceEventHmm.from_hmm(hmm)


@pytest.fixture
def profiles(hmm, rng):
    """Return [3, W] profiles. The first two share all but the last window; the third has extreme genotypes."""
    profiles = rng.integers(len(hmm.genotypes), size=(3, len(hmm.boundary_type))).astype(np.int16)
    profiles[1, :-1] = profiles[0, :-1]
    profiles[2, :2] = 0, len(hmm.genotypes) - 2
    return profiles


@pytest.fixture
def data(hmm, rng):
    """Return random measurements, among them a missing depth, a zero and one above the maximum copy number."""
    shape = CELL_COUNT, len(hmm.boundary_type)
    depth = np.float32(rng.uniform(0.2, 2, shape))
    depth[0, 1], depth[1, 0], depth[2, 2] = np.nan, 0, 9
    alleles = AlleleData(np.float32(rng.uniform(-1.5, 1.5, shape)), np.float32(rng.uniform(0, 6, shape)))
    return WindowData(
        hmm.contigs,
        exposure=np.float32(rng.uniform(0.5, 2, shape[1])),
        depth=depth,
        variance_coefficients=np.float32(rng.uniform(0.003, 0.03, (CELL_COUNT, 3))),
        poisson_variance=np.full(CELL_COUNT, 0.003, np.float32),
        alleles=alleles if hmm.genotypes.is_phased else None,
    )


@pytest.fixture
def emission_model(hmm, rng):
    """Return an emission model whose means are within 5% of the integer copy numbers."""
    window_count = len(hmm.boundary_type)
    means = get_integer_means(window_count, hmm.genotypes) * rng.uniform(0.95, 1.05, (window_count, 1))
    return EmissionModel(hmm, np.float32(means), hmm.genotypes.attenuate_imbalance(0.9))


@pytest.fixture
def scale():
    """Return each cell's [N] copies per unit of relative depth."""
    return np.float32([1.8, 2.4, 3.3])


@pytest.fixture
def oracle_emissions(data, emission_model, scale):
    """Return each cell's [W, G + 1] emissions, computed by the oracle."""
    return [event_hmm.compute_emissions(data, emission_model, n, scale[n]) for n in range(len(data))]


@pytest.fixture
def oracle_log_likelihood(oracle, oracle_emissions, profiles):
    """Return [K, N] log p(cell | profile), computed by enumeration."""
    return np.array(
        [[oracle.compute_log_likelihood(emission, profile) for emission in oracle_emissions] for profile in profiles]
    )
