"""Tells specimens and formulations apart, and puts their factors on one scale."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from specimenflow.models.graph import Graph


@dataclass(frozen=True)
class Factors:
    """Standardises some encoded columns. One that spans decades acts through its logarithm."""

    columns: np.ndarray
    logged: np.ndarray
    floor: np.ndarray
    offset: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, usable: np.ndarray, is_number: np.ndarray) -> Self:
        if not usable.any():  # a column without gain makes all specimens one formulation
            zero = np.zeros(1)
            return cls(zero.astype(int), zero.astype(bool), zero + 1, zero, zero)
        tested = distinct_rows(x[:, usable])[0]
        lowest = tested.min(axis=0)
        logged = (lowest > 0) & (tested.max(axis=0) > 50 * lowest)
        floor = np.where(logged, lowest / 10, 1.0)
        tested = np.where(logged, np.log(np.maximum(tested, floor)), tested)
        spread = np.where(is_number[usable], tested.std(axis=0), 0.5)
        return cls(np.flatnonzero(usable), logged, floor, tested.mean(axis=0), 1 / spread)

    def transform(self, x: np.ndarray) -> np.ndarray:
        raw = x[:, self.columns]
        chosen = np.where(self.logged, np.log(np.maximum(raw, self.floor)), raw)
        return (chosen - self.offset) * self.gain

    def to_graph(self, graph: "Graph", x: str) -> str:
        op = graph.op
        raw = op("Gather", x, self.columns, axis=1)
        chosen = op("Where", self.logged, op("Log", op("Max", raw, self.floor)), raw)
        return op("Mul", op("Sub", chosen, self.offset), self.gain)


def variation(column: np.ndarray, group: np.ndarray) -> float:
    """How many values a column takes within groups, discounted if it holds from row to row."""
    pairs = len(distinct_rows(np.column_stack([group, column]))[0])
    return pairs * np.count_nonzero(np.diff(column)) / len(column)


def changes_along_curves(column: np.ndarray, group: np.ndarray) -> bool:
    """Whether a column is a signal, such as time, and not a fact about a specimen."""
    return variation(column, group) > max(len(column) / 3, 4 * (group.max() + 1))


def distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in sorted order, and which of them each row is."""
    which = pd.DataFrame(matrix).groupby(list(range(matrix.shape[1]))).ngroup().to_numpy()
    return matrix[np.unique(which, return_index=True)[1]], which


def number_specimens(axis: np.ndarray, group: np.ndarray, formulation: np.ndarray) -> np.ndarray:
    """Tell apart the specimens in a group, by their factors and by the axis starting again."""
    batch = distinct_rows(np.column_stack([formulation, group]))[1]
    along = pd.Series(axis).groupby(batch)
    restarts = along.diff() < -0.2 * (along.transform("max") - along.transform("min"))
    # In shuffled rows the axis goes back all the time, and that says nothing.
    restarts &= restarts.groupby(batch).transform("mean") < 0.1
    return distinct_rows(np.column_stack([batch, restarts.groupby(batch).cumsum()]))[1]
