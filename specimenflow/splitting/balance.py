"""How alike the parts of a partition are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from specimenflow.splitting.partition import Partition

_STEPS = 64  # distributions are compared at this many quantiles
_FALSE_ALARM = 0.01
_HARMLESS_DISTANCE = 0.1


@dataclass(frozen=True)
class Gap:
    """The column in which a part differs most from the training rows."""

    partition: str
    part: str
    column: str
    distance: float
    limit: float
    target_distance: float

    @property
    def verdict(self) -> str:
        if self.distance > self.limit:
            return "unbalanced"
        return "balanced" if self.limit < 1 else "too few groups to judge"


class Balance:
    """Measures partitions of one table, whose first column is the target."""

    def __init__(self, table: pd.DataFrame, groups: np.ndarray, limit: float | None = None) -> None:
        self._groups = groups
        self._limit = limit
        self._columns = {
            str(name): (bins(values, _STEPS), values.dtype.kind in "fiu")
            for name, values in table.items()
        }

    def gaps(self, partition: Partition) -> list[Gap]:
        """One for the test part, and one for the validation part if there is one."""
        parts = {"validation": partition.validation, "test": partition.test}
        return [self._gap(partition, name, rows) for name, rows in parts.items() if len(rows)]

    def _gap(self, partition: Partition, part: str, rows: np.ndarray) -> Gap:
        distances = {}
        for name, (codes, ordered) in self._columns.items():
            size = int(codes.max()) + 1
            ours, theirs = (
                np.bincount(codes[side], minlength=size) / len(side)
                for side in (rows, partition.train)
            )
            # Kolmogorov-Smirnov for numbers; the largest difference in share for categories.
            difference = np.cumsum(ours - theirs) if ordered else ours - theirs
            distances[name] = min(float(np.abs(difference).max()), 1.0)
        worst = max(distances, key=distances.__getitem__)
        limit = self._limit or self._chance_distance(rows, partition.train)
        target = next(iter(distances.values()))
        return Gap(partition.name, part, worst, distances[worst], limit, target)

    def _chance_distance(self, *sides: np.ndarray) -> float:
        """The two-sample KS critical value over all columns, counting groups rather than rows.

        The sum of squared shares is one over Kish's effective sample size.
        """
        spread = sum(((np.bincount(self._groups[side]) / len(side)) ** 2).sum() for side in sides)
        critical = np.sqrt(np.log(2 * len(self._columns) / _FALSE_ALARM) / 2 * spread)
        return float(np.clip(critical, _HARMLESS_DISTANCE, 1))


def bins(values: pd.Series, most: int) -> np.ndarray:
    """Number each value's quantile bin or category from 1. Missing values get 0."""
    if values.dtype.kind not in "fiu":
        return pd.factorize(values)[0] + 1
    known = values.dropna().to_numpy()
    edges = np.unique(known)
    if len(edges) > most:
        edges = np.quantile(known, np.arange(1, most) / most)
    return np.where(values.isna(), 0, np.searchsorted(edges, values) + 1)


def category_counts(factors: pd.DataFrame, partitions: list[Partition]) -> list[dict[str, Any]]:
    """How often each value of each factor falls in each held-out part."""
    parts = {partition.name: partition.test for partition in partitions}
    if len(partitions) == 1:
        only = partitions[0]
        parts = {"train": only.train, "validation": only.validation, "test": only.test}
    table = []
    for name, values in factors.items():
        counts = {
            part: values.iloc[rows].value_counts() for part, rows in parts.items() if len(rows)
        }
        for value, total in values.value_counts().sort_index().items():
            cells = {part: int(found.get(value, 0)) for part, found in counts.items()}
            table.append({"column": name, "value": str(value), "all": int(total), **cells})
    return table
