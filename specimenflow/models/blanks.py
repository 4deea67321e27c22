"""Estimates a blank number from the other numbers in its row."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from specimenflow.models.blend.scales import varies

if TYPE_CHECKING:
    from specimenflow.models.graph import Graph

# Time grows with the fourth power of the number of columns.
MOST_COLUMNS = 100


@dataclass(frozen=True)
class BlankEstimates:
    """A ridge regression of each column on the others, kept within the column's tested range.

    The constituents of a mix add up to nearly the same total, so the rest pin down a missing one.
    """

    slopes: np.ndarray
    intercepts: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, blank: np.ndarray) -> Self:
        """`x` has medians where `blank` is true."""
        columns = x.shape[1]
        slopes, intercepts = np.zeros((columns, columns)), x[0].copy()
        spread = np.where(varies(x), x.std(axis=0), np.inf)
        for column in np.flatnonzero(np.isfinite(spread)):
            known, others = x[~blank[:, column]], np.arange(columns) != column
            centre = known.mean(axis=0)
            z = (known - centre) / spread
            products = z.T @ z / len(z)
            ridge = (1e-3 + 0.5 * (columns / len(z)) ** 2) * np.eye(columns - 1)
            found = np.linalg.solve(products[others][:, others] + ridge, products[others, column])
            slopes[others, column] = found * spread[column] / spread[others]
            intercepts[column] = centre[column] - centre @ slopes[:, column]
        return cls(slopes, intercepts, x.min(axis=0), x.max(axis=0))

    def fill(self, x: np.ndarray, blank: np.ndarray) -> np.ndarray:
        estimates = np.clip(x @ self.slopes + self.intercepts, self.lowest, self.highest)
        return np.where(blank, estimates, x)

    def to_graph(self, graph: "Graph", x: str, blank: str) -> str:
        estimates = graph.op("Add", graph.op("MatMul", x, self.slopes), self.intercepts)
        estimates = graph.op("Min", graph.op("Max", estimates, self.lowest), self.highest)
        return graph.op("Where", blank, estimates, x)
