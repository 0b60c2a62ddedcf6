"""Simulated cohorts with a known ground truth.

simulation = simulate_cohort(SimulationSettings(cells=300, bins=1000, clones=4, seed=1))
simulation.draw_cohort()       # the counts, as `fit` takes them
simulation.labels              # each cell's clone
simulation.draw_cell_states()  # each cell's copy numbers
simulation.clones              # the clones' names, profiles and tree
"""

from copymix_cli.simulation.cohort import Simulation, simulate_cohort
from copymix_cli.simulation.settings import SimulationSettings

__all__ = ["Simulation", "SimulationSettings", "simulate_cohort"]
