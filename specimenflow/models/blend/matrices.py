"""The row-by-row matrices of a Gaussian process, worked on in place."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from specimenflow.models.blend.kernel import Points, distance_factors

# The least variance of a standard score.
NOISE_FLOOR = 1e-6


class Matrices:
    """Room for one step of a search. Asking the system for it afresh took a third of the time."""

    def __init__(self, rows: int, dtype: type) -> None:
        self._room: np.ndarray = np.empty((6, rows, rows), dtype)
        self.local, self.covariance, self.scratch = self._room[:3]

    def product(self, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> np.ndarray:
        return np.matmul(left.astype(out.dtype), right.astype(out.dtype), out=out)

    def swollen(self, matrix: np.ndarray, swell: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Each row and each column multiplied by its swell."""
        swell = swell.astype(out.dtype)
        return np.multiply(np.multiply(matrix, swell, out=out), swell[:, None], out=out)

    def correlations(self, points: Points) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`Kernel.surfaces`, with the smooth one's fall by half the squared distance between."""
        smooth, fall, rough = self._room[3:]
        squared = self.product(*distance_factors(points.smooth, points.smooth), smooth)
        # The limits keep clear of subnormal numbers, which are many times slower.
        np.clip(squared, 0, 400, out=squared)
        distance = np.sqrt(squared, out=fall)
        decay = np.exp(np.negative(distance, out=self.scratch), out=self.scratch)
        fall += 1
        fall *= decay
        smooth *= decay
        smooth *= 1 / 3
        smooth += fall
        fall *= 1 / 3
        self.product(*distance_factors(points.rough, points.rough, times=-0.5), rough)
        return smooth, fall, np.exp(np.clip(rough, -20, 0, out=rough), out=rough)


def invert(
    covariance: np.ndarray, y: np.ndarray, scratch: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Overwrite with the inverse. Return it, its product with `y`, and half the log determinant."""
    factorise, solve, inverse_of = get_lapack_funcs(["potrf", "potrs", "potri"], [covariance])
    diagonal = np.diag_indices(len(y))
    # Rounding can make a nearly singular covariance indefinite; more noise puts that right.
    for floor in NOISE_FLOOR * 10.0 ** np.arange(20):
        scratch[:] = covariance
        scratch[diagonal] += floor
        factor, failed = factorise(scratch.T, lower=True, overwrite_a=True)
        if not failed:
            break
    else:
        raise np.linalg.LinAlgError("The covariance is not finite.")
    weights = solve(factor, y, lower=True)[0]
    half_log_determinant = np.log(factor.diagonal(), dtype=float).sum()
    lower = inverse_of(factor, lower=True, overwrite_c=True)[0]
    np.add(lower, lower.T, out=covariance)
    covariance[diagonal] /= 2
    return covariance, weights, half_log_determinant
