"""How far predictions are from measurements. A score that is undefined is NaN, never a guess."""

import numpy as np
from numpy.typing import ArrayLike


def score(
    observed: ArrayLike,
    prediction: ArrayLike,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
) -> dict[str, float]:
    """Return rmse, mae, r2, r, mse, mape and bias; with an interval, also coverage and width.

    `mape` is in per cent, over the rows whose measurement is not zero. `bias` is positive when
    predictions are too high. `width` is the median. A constant measurement has no `r2` or `r`.

    >>> scores = score([10, 20, 0], [11, 18, 0], lower=[9, 17, -1], upper=[13, 19, 1])
    >>> scores["mae"], scores["mape"], round(scores["coverage"], 2)
    (1.0, 10.0, 0.67)
    """
    observed, prediction = np.asarray(observed, dtype=float), np.asarray(prediction, dtype=float)
    error = prediction - observed
    mse = _mean(error**2)
    scores = {
        "rmse": mse**0.5,
        "mae": _mean(np.abs(error)),
        "r2": 1 - mse / observed.var() if _varies(observed) else np.nan,
        "r": (
            np.corrcoef(observed, prediction)[0, 1]
            if _varies(observed) and _varies(prediction)
            else np.nan
        ),
        "mse": mse,
        "mape": 100 * _mean(np.abs(relative_errors(observed, prediction))[observed != 0]),
        "bias": _mean(error),
    }
    if lower is not None and upper is not None:
        lower, upper = np.asarray(lower, dtype=float), np.asarray(upper, dtype=float)
        given = ~np.isnan(lower) & ~np.isnan(upper)
        scores["coverage"] = _mean(((lower <= observed) & (observed <= upper))[given])
        scores["width"] = np.median((upper - lower)[given]) if given.any() else np.nan
    return {name: float(value) for name, value in scores.items()}


def relative_errors(observed: ArrayLike, prediction: ArrayLike) -> np.ndarray:
    """Each error as a signed fraction of its measurement; NaN where that is zero.

    >>> relative_errors([10, 0], [12, 1]).tolist()
    [0.2, nan]
    """
    observed = np.asarray(observed, dtype=float)
    return (np.asarray(prediction) - observed) / np.where(observed == 0, np.nan, np.abs(observed))


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else np.nan


def _varies(values: np.ndarray) -> bool:
    """Whether `values` differ by more than rounding."""
    return values.size > 1 and bool(np.ptp(values) > 1e-12 * np.abs(values).max())
