"""How much a held-out score would change with another sample of groups.

Rows of one group err together, so whole groups are resampled: each is left out in turn (the
cluster jackknife) and the spread is read against Student's t. Unlike a percentile bootstrap this
stays cautious with a handful of groups, and it needs no seed.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

CONFIDENCE = 0.95
_FEWEST_GROUPS = 3


class Estimate(NamedTuple):
    """A figure and its confidence interval, which is NaN if there are too few groups to tell."""

    value: float
    low: float
    high: float


def estimate_rmse(errors: ArrayLike, groups: ArrayLike) -> Estimate:
    """The root mean square of `errors`."""
    rmse, without = _leave_each_out(np.square(errors), groups, power=0.5)
    if rmse == 0:
        return Estimate(0.0, 0.0, 0.0)
    # Taken as a factor, since an error can be twice as large but cannot be negative.
    factor = np.exp(_margin(without) / rmse)
    return Estimate(rmse, float(rmse / factor), float(rmse * factor))


def estimate_rmse_gap(errors: ArrayLike, reference: ArrayLike, groups: ArrayLike) -> Estimate:
    """How far the RMSE of `errors` is above that of `reference`, paired on the same rows."""
    rmse, without = _leave_each_out(np.square(errors), groups, power=0.5)
    reference_rmse, reference_without = _leave_each_out(np.square(reference), groups, power=0.5)
    gap, margin = rmse - reference_rmse, _margin(without - reference_without)
    return Estimate(gap, gap - margin, gap + margin)


def estimate_share(hits: ArrayLike, groups: ArrayLike) -> Estimate:
    """The share of `hits` that are true."""
    share, without = _leave_each_out(hits, groups, power=1)
    margin = _margin(without)
    return Estimate(share, *np.clip([share - margin, share + margin], 0, 1).tolist())


def _leave_each_out(values: ArrayLike, groups: ArrayLike, power: float) -> tuple[float, np.ndarray]:
    """The mean of `values` raised to `power`: over all groups, and without each."""
    codes, _ = pd.factorize(np.asarray(groups))
    sums, counts = np.bincount(codes, np.asarray(values, dtype=float)), np.bincount(codes)
    without = (sums.sum() - sums) / np.maximum(counts.sum() - counts, 1)
    return float((sums.sum() / counts.sum()) ** power), without**power


def _margin(without: np.ndarray) -> float:
    others = len(without) - 1
    if len(without) < _FEWEST_GROUPS:
        return np.nan
    return float(stdtrit(others, (1 + CONFIDENCE) / 2) * np.sqrt(others * without.var()))
