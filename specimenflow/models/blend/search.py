"""Finds a kernel's settings: the most probable ones, or several plausible ones."""

import numpy as np
from scipy.optimize import minimize

from specimenflow.models.blend.evidence import Evidence
from specimenflow.models.blend.kernel import Settings

_REACH = 9.0
_LEARNING_RATE = 0.25


def most_probable(evidence: Evidence, steps: int, rng: np.random.Generator) -> Settings:
    """L-BFGS, stopped early: the last steps would only fit noise."""
    start, unit = _start(evidence, rng), np.sqrt(len(evidence.y))

    def scaled(position: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = evidence(position)
        return loss / unit, gradient / unit

    found = minimize(
        scaled,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_REACH, _REACH)] * len(start),
        options={"maxfun": steps, "ftol": 1e-6, "maxcor": 20},
    )
    return evidence.settings(found.x)


def plausible(
    evidence: Evidence, steps: int, pairs: int, rng: np.random.Generator
) -> list[Settings]:
    """Mirrored pairs of draws from a normal fitted to the posterior; its centre if `pairs` is 0.

    This is mean-field variational inference by Adam. It prefers settings that stay good when
    nudged, where a small table's most probable ones are often a lucky spike.
    """
    uncertain = ~np.isin(evidence.names, ["row_noise", "power"])
    state = np.stack([_start(evidence, rng), np.full(len(uncertain), -1.2)])
    centre, log_spread = state
    momentum, energy = np.zeros_like(state), np.zeros_like(state)
    draw = np.zeros(len(uncertain))
    for step in range(1, steps + 1):
        draw = rng.normal(size=len(draw)) * uncertain if step % 2 else -draw
        nudge = draw * np.exp(log_spread)
        slope = evidence(centre + nudge)[1]
        gradient = np.stack([slope, slope * nudge - 1])
        momentum += 0.3 * (gradient - momentum)
        energy += 0.05 * (gradient**2 - energy)
        rate = _LEARNING_RATE * min(1, 2.2 * (1 - (step - 1) / steps))
        state -= rate * momentum / (1 - 0.7**step) / (np.sqrt(energy / (1 - 0.95**step)) + 0.1)
        np.minimum(log_spread, np.log(evidence.prior_spread), out=log_spread)
    nudges = rng.normal(size=(pairs, len(draw))) * uncertain * np.exp(log_spread)
    positions = np.r_[centre + nudges, centre - nudges] if pairs else [centre]
    return [evidence.settings(position) for position in positions]


def _start(evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
    """The prior's centre, except that sums must start apart to learn different things."""
    return rng.normal(0, 0.5, len(evidence.names)) * (evidence.names == "sums")
