"""The training rows, as the members receive them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

# Members are weighed, and intervals calibrated, on held-out predictions of the first rows.
JUDGED_ROWS = 4000
# A sample takes rows of one group this many at a time, so that it still shows the group effect.
_TOGETHER = 8


@dataclass(frozen=True)
class Rows:
    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    weights: np.ndarray

    @classmethod
    def real(cls, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        """Rows of a large group repeat one another, so each counts for less."""
        weights = np.bincount(groups)[groups] ** -0.5
        return cls(x, y, groups, weights / weights.mean())

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: np.ndarray | slice) -> "Rows":
        return Rows(self.x[which], self.y[which], self.groups[which], self.weights[which])

    def __add__(self, other: "Rows") -> "Rows":
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return Rows(*map(np.concatenate, parts))

    def shuffled(self, rng: np.random.Generator) -> "Rows":
        """Ordered so that the first rows, however many, are a fair sample."""
        rows = self[rng.permutation(len(self))]
        batch = pd.Series(rows.groups).groupby(rows.groups).cumcount().to_numpy() // _TOGETHER
        batches, of_row = np.unique(rows.groups * len(rows) + batch, return_inverse=True)
        return rows[np.argsort(rng.permutation(len(batches))[of_row], kind="stable")]
