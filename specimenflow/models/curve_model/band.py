"""How far a new specimen may lie from its predicted curve."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

if TYPE_CHECKING:
    from specimenflow.models.graph import Graph

_SMOOTHING_KNOTS = 3.0


@dataclass(frozen=True)
class Strength:
    """A specimen's variance relative to a typical one's: strong formulations scatter more."""

    weights: np.ndarray
    weakest: float
    power: float

    @classmethod
    def fit(cls, means: np.ndarray, scatter: np.ndarray, made_of: np.ndarray) -> Self:
        weights = np.sum(~np.isnan(scatter), axis=0) ** 2.0
        typical = np.mean(np.abs(means) @ weights)
        weights /= typical or 1
        levels = np.maximum(np.abs(means) @ weights, 0.01)
        variance = np.bincount(made_of, np.nanmean(scatter**2, axis=1))
        repeats = np.bincount(made_of) - 1
        known = (repeats > 0) & (variance > 0)
        power = 1.0
        if known.any():  # a regression of logarithms, drawn towards 1 where levels are alike
            x, y = np.log(levels[known]), np.log(variance[known] / repeats[known])
            x -= x.mean()
            power = float(np.clip((x @ y + 2) / (x @ x + 2), 0, 2))
        return cls(weights, float(levels.min()), power)

    def __call__(self, curves: np.ndarray) -> np.ndarray:
        return np.maximum(np.abs(curves) @ self.weights, self.weakest) ** self.power

    def to_graph(self, graph: "Graph", curves: str) -> str:
        levels = graph.op("MatMul", graph.op("Abs", curves), self.weights[:, None])
        return graph.op("Pow", graph.op("Max", levels, self.weakest), self.power)


@dataclass(frozen=True)
class Trial:
    """Each point's error when predicted without its specimen, or without its formulation."""

    errors: np.ndarray
    own: np.ndarray  # the specimen's relative variance
    doubt: np.ndarray

    @property
    def squares(self) -> np.ndarray:
        return self.errors**2 / (self.own + self.doubt)


@dataclass(frozen=True)
class Band:
    """Variances at each knot: among replicates, and the extra for a formulation never made."""

    knots: np.ndarray
    scatter: np.ndarray
    novelty: np.ndarray

    @classmethod
    def fit(
        cls,
        knots: np.ndarray,
        axis: np.ndarray,
        specimen: np.ndarray,
        remade: Trial,
        unmade: Trial,
        formulations: int,
    ) -> Self:
        nearest = np.rint(np.interp(axis, knots, np.arange(len(knots)))).astype(int)
        weight = 1 / np.bincount(specimen)[specimen]

        def along_axis(values: np.ndarray) -> np.ndarray:
            """A local mean at each knot, drawn towards the overall mean where points are few."""
            sums, mass = (
                gaussian_filter1d(np.bincount(nearest, each, len(knots)), _SMOOTHING_KNOTS)
                for each in (values * weight, weight)
            )
            few = 0.1 / len(knots)
            return (sums + few * sums.sum() / mass.sum()) / (mass + few)

        scatter = np.maximum(along_axis(remade.squares), 1e-100)
        if formulations in (1, specimen.max() + 1):  # the two trials are then no different
            return cls(knots, scatter, np.zeros(len(knots)))
        # A variance that rests on a few formulations is itself unsure, as in Student's t.
        caution = (formulations + 1) / max(formulations - 3, 1)
        excess = np.maximum(caution * along_axis(unmade.squares) - scatter, 0)
        share = along_axis((unmade.doubt / (unmade.own + unmade.doubt)) ** 2)
        return cls(knots, scatter, excess / share)

    def scale(self, axis: np.ndarray, own: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        """The size of the error. The novelty fades as replicates bring `doubt` below `own`."""
        scatter, novelty = (np.interp(axis, self.knots, v) for v in (self.scatter, self.novelty))
        return np.sqrt((own + doubt) * scatter + doubt**2 / (own + doubt) * novelty)

    def to_graph(self, graph: "Graph", shares: str, own: str, doubt: str) -> str:
        """Add `scale`, given each knot's share in each row."""
        op = graph.op
        scatter, novelty = (op("MatMul", shares, v[:, None]) for v in (self.scatter, self.novelty))
        both = op("Add", own, doubt)
        known = op("Mul", both, scatter)
        unknown = op("Mul", op("Div", op("Mul", doubt, doubt), both), novelty)
        return op("Squeeze", op("Sqrt", op("Add", known, unknown)), [1])
