"""Linear relations that all tested recipes share, and that a new one must therefore keep.

Shares that add up to 100 % are the plain case. Concrete batched to fill a cubic metre is a
looser one: a search that ignored it would save cement by making less concrete.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.linalg import qr

from specimenflow.quality.formulas import Formula

# Scatter about a relation, with each input scaled to its tested range.
_EXACT, _ROUNDED, _LOOSE = 1e-7, 0.004, 0.05
_TOTAL_SCATTER = 0.005  # of the total itself


def shared_relations(amounts: pd.DataFrame, units: Mapping[str, str | None]) -> list[Formula]:
    """Equalities for exact relations, and the tested band for loose ones."""
    amounts = amounts.loc[:, amounts.notna().mean() > 0.5].dropna().drop_duplicates()
    varying = amounts.loc[:, amounts.nunique() > 1]
    count, width = varying.shape
    totals, bands = _unit_totals(amounts, units)
    if width < 2 or count < width + 3:  # so few recipes would share relations by chance
        return totals + bands
    ranges = np.ptp(varying.to_numpy(), axis=0)
    scaled = (varying - varying.mean()).to_numpy() / ranges
    _, sizes, directions = np.linalg.svd(scaled, full_matrices=False)
    scatter = sizes / np.sqrt(count)
    equalities = []
    for direction in _untangle(directions[scatter < _ROUNDED]):
        weights = direction / ranges
        weights /= weights[np.abs(direction).argmax()]
        share, own = np.abs(direction) / np.abs(direction).max(), _scatter(scaled, direction)
        # Rounding in the data blurs a relation, so look for a plain sum that fits about as well.
        plain = [weights.round() * (share > least) for least in (0, 0.01)]
        if fitting := [w for w in plain if _scatter(scaled, w * ranges) < max(2 * own, _EXACT)]:
            equalities.append(_equality(varying, fitting[0]))
        elif own < _EXACT:
            equalities.append(_equality(varying, weights * (share > 1e-6)))
    loose = (scatter < _LOOSE) & (scatter > _EXACT) & (count >= 3 * width)
    bands += [_band(varying, direction / ranges) for direction in directions[loose]]
    return (equalities or totals) + bands


def _unit_totals(
    amounts: pd.DataFrame, units: Mapping[str, str | None]
) -> tuple[list[Formula], list[Formula]]:
    """The sums of amounts that share a unit: equalities where constant, otherwise bands."""
    equalities, bands = [], []
    for unit in dict.fromkeys(units[name] for name in amounts):
        parts = amounts[[name for name in amounts if units[name] == unit]]
        total, ones = parts.sum(axis=1), np.ones(parts.shape[1])
        if len(parts) < 3:
            continue
        if total.std() < min(_TOTAL_SCATTER * total.mean(), 0.1 * parts.std().max()):
            equalities.append(_equality(parts, ones))
        elif unit and len(ones) > 2 and total.std() > 0:
            bands.append(_band(parts, ones))
    return equalities, bands


def _untangle(directions: np.ndarray) -> np.ndarray:
    """The same relations, recombined so that each has an input that the others lack."""
    if len(directions) < 2:
        return directions
    own = qr(directions, mode="r", pivoting=True)[1][: len(directions)]
    return np.linalg.solve(directions[:, own], directions)


def _scatter(scaled: np.ndarray, direction: np.ndarray) -> float:
    return float((scaled @ direction).std() / np.linalg.norm(direction))


def _equality(amounts: pd.DataFrame, weights: np.ndarray) -> Formula:
    weights = weights * np.sign(weights[np.flatnonzero(weights)[0]])
    total = np.quantile(amounts.to_numpy() @ weights, 0.5, method="nearest")
    return Formula(f"{_sum(amounts, weights)} == {total:.10g}")


def _band(amounts: pd.DataFrame, weights: np.ndarray) -> Formula:
    totals = amounts.to_numpy() @ weights
    slack = 0.02 * np.ptp(totals)
    low, high = totals.min() - slack, totals.max() + slack
    return Formula(f"{low:.10g} <= {_sum(amounts, weights)} <= {high:.10g}")


def _sum(amounts: pd.DataFrame, weights: np.ndarray) -> str:
    terms = zip(amounts.columns, weights, strict=True)
    return " + ".join(f"{weight:.10g} * `{name}`" for name, weight in terms if weight)
