"""A Gaussian process over formulations whose output is a whole curve.

Every knot of the curve has its own mean and spread, and all share one kernel. A fit therefore
costs one factorisation of a matrix with a row for each formulation, however long the curves are.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

if TYPE_CHECKING:
    from specimenflow.models.graph import Graph

_MOST_FOR_TUNING = 200
# Replicates of a formulation share a batch effect, which fades within this distance in deviations.
_BATCH_REACH = 0.02
# Normal priors on the logarithms of the variances: smooth part, trend, batch, specimen.
_VARIANCE_PRIOR = np.log([0.5, 0.5, 0.02, 0.05])
_VARIANCE_PRIOR_WIDTH = np.array([1.5, 1.5, 1.5, 2.5])
_LENGTH_PRIOR = 3.0


@dataclass(frozen=True)
class Kernel:
    """Matérn 3/2 with a length for each factor, plus a linear trend and a batch effect."""

    lengths: np.ndarray
    smooth: float
    trend: float
    batch: float
    specimen: float

    def parts(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The scaled distances, and the smooth, trend and batch covariances."""
        r = np.sqrt(3) * cdist(a / self.lengths, b / self.lengths)
        return r, [
            self.smooth * (1 + r) * np.exp(-r),
            self.trend * (1 + a @ b.T / a.shape[1]),
            self.batch * np.exp(-cdist(a, b, "sqeuclidean") / _BATCH_REACH**2),
        ]

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.sum(self.parts(a, b)[1], axis=0)


@dataclass(frozen=True)
class CurveProcess:
    """`doubt` is the variance of a predicted mean curve, in units of a typical specimen's."""

    factors: np.ndarray
    kernel: Kernel
    centre: np.ndarray
    weights: np.ndarray
    precision: np.ndarray

    @classmethod
    def fit(
        cls,
        factors: np.ndarray,
        means: np.ndarray,
        evidence: np.ndarray,
        scatter: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """Fit the `means`, each of which is as exact as `evidence` typical specimens.

        `scatter` holds each specimen's departure from its mean, scaled to a typical specimen.
        """
        centre = means.mean(axis=0)
        repeats = len(scatter) - len(means)
        measured = np.maximum(np.mean(~np.isnan(scatter), axis=0), 1e-9)
        within = np.nansum(scatter**2, axis=0) / (measured * max(repeats, 1))
        spread = np.sqrt(means.var(axis=0) + within)
        spread = np.maximum(spread, 0.1 * spread.mean() or 1)
        some = np.sort(rng.permutation(len(means))[:_MOST_FOR_TUNING])
        kernel = _tune(
            factors[some],
            ((means - centre) / spread)[some],
            evidence[some],
            repeats * len(some) / len(means),
            float(np.mean(within / spread**2)),
        )
        precision = _invert(kernel(factors, factors) + np.diag(kernel.specimen / evidence))[0]
        return cls(factors, kernel, centre, precision @ (means - centre), precision)

    def predict(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A curve and its doubt for each row of `factors`."""
        k = self.kernel
        cross = k(factors, self.factors)
        prior = k.smooth + k.batch + k.trend * (1 + np.mean(factors**2, axis=1))
        variance = prior - np.sum(cross @ self.precision * cross, axis=1)
        return self.centre + cross @ self.weights, np.maximum(variance, 0) / k.specimen

    def without_each(
        self, means: np.ndarray, evidence: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `predict` would give for each formulation had it never been made."""
        diagonal = np.diag(self.precision)
        doubt = 1 / (diagonal * self.kernel.specimen) - 1 / evidence
        return means - self.weights / diagonal[:, None], np.maximum(doubt, 1e-9)

    def to_graph(self, graph: "Graph", factors: str) -> tuple[str, str]:
        """Add `predict`. The doubt comes as a column."""
        op, k = graph.op, self.kernel

        def row_sums(matrix: str) -> str:
            return op("ReduceSum", matrix, [1])

        def squared_distance(lengths: np.ndarray | float) -> str:
            a, b = op("Div", factors, lengths), self.factors / lengths
            outer = op("Add", row_sums(op("Mul", a, a)), np.sum(b**2, axis=1))
            return op("Max", op("Sub", outer, op("MatMul", a, 2 * b.T)), 0.0)

        r = op("Sqrt", squared_distance(k.lengths / np.sqrt(3)))
        smooth = op("Mul", op("Mul", op("Add", r, 1.0), op("Exp", op("Neg", r))), k.smooth)
        slope = k.trend / self.factors.shape[1]
        trend = op("Add", op("MatMul", factors, slope * self.factors.T), k.trend)
        batch = op("Mul", op("Exp", op("Neg", squared_distance(_BATCH_REACH))), k.batch)
        cross = op("Add", op("Add", smooth, trend), batch)
        prior = op("Mul", row_sums(op("Mul", factors, factors)), slope)
        prior = op("Add", prior, k.smooth + k.batch + k.trend)
        explained = row_sums(op("Mul", op("MatMul", cross, self.precision), cross))
        doubt = op("Div", op("Max", op("Sub", prior, explained), 0.0), k.specimen)
        return op("Add", op("MatMul", cross, self.weights), self.centre), doubt


def _tune(
    factors: np.ndarray, curves: np.ndarray, evidence: np.ndarray, repeats: float, within: float
) -> Kernel:
    """The most probable kernel, given standardised mean curves and the replicates' variance."""
    moments = curves @ curves.T / curves.shape[1]
    # Neighbouring knots repeat each other: a curve is worth only a few independent values.
    worth = np.trace(moments) ** 2 / np.sum(moments**2) + 1 if moments.any() else 0
    width = factors.shape[1]
    prior = np.r_[_VARIANCE_PRIOR, np.full(width, np.log(_LENGTH_PRIOR * width**0.25))]
    prior_width = np.r_[_VARIANCE_PRIOR_WIDTH, np.ones(width)]

    def unpack(logs: np.ndarray) -> Kernel:
        return Kernel(np.exp(logs[4:]), *np.exp(logs[:4]))

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        kernel = unpack(logs)
        r, parts = kernel.parts(factors, factors)
        parts.append(np.diag(kernel.specimen / evidence))
        precision, log_determinant = _invert(np.sum(parts, axis=0))
        misfit = log_determinant + np.sum(precision * moments)
        misfit += repeats * (logs[3] + within / kernel.specimen)
        pull = precision - precision @ moments @ precision
        by_variance = np.array([np.sum(pull * part) for part in parts])
        by_variance[3] += repeats * (1 - within / kernel.specimen)
        by_distance = pull * kernel.smooth * 3 * np.exp(-r)
        scaled = factors / kernel.lengths
        by_length = 2 * (
            by_distance.sum(axis=1) @ scaled**2 - np.sum(by_distance @ scaled * scaled, 0)
        )
        surprise = (logs - prior) / prior_width
        gradient = worth * np.r_[by_variance, by_length] / 2 + surprise / prior_width
        return (worth * misfit + surprise @ surprise) / 2, gradient

    limits = [(-12, 6)] * len(prior)
    best = minimize(
        loss, prior, jac=True, method="L-BFGS-B", bounds=limits, options={"maxiter": 60}
    )
    return unpack(best.x)


def _invert(covariance: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse and the log of the determinant."""
    factor = cho_factor(covariance, lower=True)
    return cho_solve(factor, np.eye(len(covariance))), 2 * np.log(np.diag(factor[0])).sum()
