"""The copy-number patterns and Gaussian reads of the CopyMix paper's Appendix D. Axes: M bins."""

from itertools import cycle, islice

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.core.errors import UsageError
from copymix_cli.core.limits import MAX_STATE_COUNT
from copymix_cli.simulation.clones import (
    MAX_ATTEMPTS,
    NORMAL_CLONE_NAME,
    SimulatedClones,
    SimulatedNode,
    make_clone_names,
)
from copymix_cli.simulation.settings import SimulationSettings

DEFAULT_PATTERNS = ("single", "inertial", "oscillating", "altered", "scaled")
STATE_COUNT = 6
MIN_PROFILE_SINE_DISTANCE = 0.2  # between clones; the distance ignores scale, because each cell has a free rate
RATE_MEAN, RATE_SD, NOISE_SD = 10, 1, 1.5  # reads
RARE_CHANGE_PROBABILITY = 0.05  # per bin, in the single and inertial patterns
OSCILLATION_PROBABILITY = 0.5  # per bin
ALTERED_FRACTION_RANGE = (0.15, 0.4)  # of the bins, in the altered and scaled patterns


def draw_paper_clones(settings: SimulationSettings) -> SimulatedClones:
    """Return clones that cycle through `settings.patterns`, on a star tree."""
    rng = settings.create_rng("clones")
    names = make_clone_names(settings.clones)
    profiles: list[IntArray] = []
    for pattern in islice(cycle(settings.patterns or DEFAULT_PATTERNS), len(names)):
        if pattern in ("scaled", "doubled") and not profiles:
            raise UsageError(f"the {pattern} pattern changes the clone before it, so it cannot come first")
        if pattern == "doubled":
            profiles.append(2 * profiles[-1])
        else:
            profiles.append(_draw_distinct_profile(pattern, profiles, settings.bins, rng))
    if max(profile.max() for profile in profiles) > MAX_STATE_COUNT:
        raise UsageError(f"these patterns double a clone beyond {MAX_STATE_COUNT} copies")
    states = np.array([*profiles, np.full(settings.bins, 2)], np.int8)
    haplotypes = np.stack([states - states // 2, states // 2], axis=1)
    trunk = SimulatedNode(children=[SimulatedNode(name) for name in names])
    return SimulatedClones(np.array([*names, NORMAL_CLONE_NAME]), haplotypes, trunk)


def draw_paper_reads(states: IntArray, rng: np.random.Generator) -> FloatArray:
    """Return [cells, M] values from Normal(rate * state, NOISE_SD), with a Gaussian rate for each cell."""
    rates = rng.normal(RATE_MEAN, RATE_SD, (len(states), 1))
    return rng.normal(rates * states, NOISE_SD).round(2).astype(np.float32)


def _draw_distinct_profile(
    pattern: str, earlier_profiles: list[IntArray], bin_count: int, rng: np.random.Generator
) -> IntArray:
    """Return an [M] profile of `pattern` that is unlike every multiple of `earlier_profiles`, by rejection sampling."""
    for _ in range(MAX_ATTEMPTS):
        profile = _draw_profile(pattern, earlier_profiles, bin_count, rng)
        distances = (_compute_sine_distance(profile, other) for other in earlier_profiles)
        if profile.any() and all(distance >= MIN_PROFILE_SINE_DISTANCE for distance in distances):
            return profile
    raise UsageError(
        f"cannot make a {pattern} clone unlike the {len(earlier_profiles)} before it; ask for other patterns"
    )


def _compute_sine_distance(profile: IntArray, other_profile: IntArray) -> float:
    """Return the sine of the angle between two profiles, which is 0 if one is a multiple of the other."""
    cosine = float(profile @ other_profile / (np.linalg.norm(profile) * np.linalg.norm(other_profile)))
    return max(0.0, 1 - cosine**2) ** 0.5


def _draw_profile(pattern: str, earlier_profiles: list[IntArray], bin_count: int, rng: np.random.Generator) -> IntArray:
    """Return an [M] profile of `pattern`. The scaled pattern modifies the last of `earlier_profiles`."""
    baseline_state = rng.integers(1, 4)
    if pattern == "single":  # isolated bins one copy away from the baseline
        is_altered = rng.random(bin_count) < RARE_CHANGE_PROBABILITY
        return baseline_state + is_altered * rng.choice([-1, 1], bin_count)
    if pattern == "inertial":  # long runs of any state
        run_states = rng.integers(STATE_COUNT, size=bin_count + 1)
        return run_states[np.cumsum(rng.random(bin_count) < RARE_CHANGE_PROBABILITY)]
    if pattern == "oscillating":
        return baseline_state + np.cumsum(rng.random(bin_count) < OSCILLATION_PROBABILITY) % 2
    profile = earlier_profiles[-1].copy() if pattern == "scaled" else np.full(bin_count, baseline_state)
    start = rng.integers(bin_count)
    segment = profile[start : start + int(np.ceil(bin_count * rng.uniform(*ALTERED_FRACTION_RANGE)))]
    if pattern == "altered":  # one deletion or duplication
        segment[:] = rng.integers(STATE_COUNT)
    else:
        segment[:] = np.minimum(2 * segment if rng.random() < 0.5 else segment + 2, 2 * STATE_COUNT - 1)
    return profile
