"""A table as a chain of questions about each column, which a generator can learn from few rows.

A mostly-zero constituent is two questions: is it left out, and if not, how much is there? Missing
values and common categories are asked about in the same way. A generator supplies only a score for
each answer. The order of the scores picks the answer from the real ones, so shares of zeros,
categories and gaps are kept exactly.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata

_CATEGORIES_ASKED_SINGLY = 8
_MOST_LEVELS = 12
_CORRELATION_ROUNDS = 12
# SDV returns infinity for a draw far out in a tail.
_FARTHEST_SCORE = 8


@dataclass(frozen=True)
class _Column:
    """One column as numbers; a category is its position in `categories`."""

    values: np.ndarray
    categories: pd.Index | None
    singled_out: list[float]
    rest: np.ndarray

    @classmethod
    def read(cls, cells: pd.Series) -> Self:
        categories = None
        if cells.dtype.kind in "iuf":
            values = cells.to_numpy(float, na_value=np.nan)
            common = [0]
        else:
            categories = cells.astype(object).value_counts().index
            codes = categories.get_indexer(cells.astype(object))
            values = np.where(codes < 0, np.nan, codes)
            common = list(range(_CATEGORIES_ASKED_SINGLY))
        singled_out, rest = [], values
        for value in [np.nan, *common]:
            if 0 < (hit := _equals(rest, value)).sum() < len(rest):
                singled_out.append(value)
                rest = rest[~hit]
        return cls(values, categories, singled_out, np.sort(rest))

    @property
    def varies(self) -> bool:
        """Whether anything is left to ask once the singled-out values are settled."""
        return bool(self.rest[0] < self.rest[-1])

    @property
    def count(self) -> int:
        return len(self.singled_out) + self.varies

    def answers(self, values: np.ndarray) -> list[np.ndarray]:
        """The answer to each question; NaN where an earlier one has settled the value."""
        answers, open_rows = [], np.ones(len(values), bool)
        for value in self.singled_out:
            hit = _equals(values, value)
            answers.append(np.where(open_rows, ~hit, np.nan))
            open_rows &= ~hit
        return answers + [np.where(open_rows, values, np.nan)] * self.varies

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """Values with the real distribution, in the order of `scores` (rows x questions)."""
        values, open_rows = np.empty(len(scores)), np.arange(len(scores))
        real_open = len(self.values)
        for question, value in enumerate(self.singled_out):
            hits = _equals(self.values, value).sum()
            open_rows = open_rows[np.argsort(scores[open_rows, question])]
            cut = round(len(open_rows) * hits / real_open)
            values[open_rows[:cut]] = value
            open_rows, real_open = open_rows[cut:], real_open - hits
        if self.varies:
            open_rows = open_rows[np.argsort(scores[open_rows, -1])]
        values[open_rows] = self._quantiles(len(open_rows))
        return values

    def _quantiles(self, count: int) -> np.ndarray:
        positions = (np.arange(count) + 0.5) / max(count, 1) * len(self.rest)
        levels = len(np.unique(self.rest))
        # Ages of 7 and 28 days, or a source coded 0, 1, 2, have nothing in between.
        if self.categories is not None or levels <= min(_MOST_LEVELS, len(self.rest) / 2):
            return self.rest[positions.astype(int)]
        between = np.interp(positions - 0.5, np.arange(len(self.rest)), self.rest)
        for decimals in range(7):
            if np.array_equal(self.rest.round(decimals), self.rest):
                return between.round(decimals)
        return between

    def cells(self, values: np.ndarray) -> Any:
        if self.categories is None:
            return values
        return np.array([*self.categories, None])[np.nan_to_num(values, nan=-1).astype(int)]


class Questions:
    """Turns a real table into scores, and a generator's scores into rows."""

    def __init__(self, real: pd.DataFrame) -> None:
        self._columns = {name: _Column.read(cells) for name, cells in real.items()}
        self.count = sum(column.count for column in self._columns.values())

    def scores(self) -> np.ndarray:
        """The real rows' normal scores (rows x questions), 0 where a question does not apply."""
        ranks = rankdata(self._answers(self._real()), axis=0, nan_policy="omit")
        return _standardise(norm.ppf((ranks - 0.5) / np.isfinite(ranks).sum(axis=0)))

    def match_correlations(self, scores: np.ndarray) -> np.ndarray:
        """Move `scores` as little as will give their rows the real rows' correlations.

        Choosing answers by rank weakens correlations, so the aim is corrected by what was missed
        (Cario and Nelson's NORTA); each move is the optimal transport between two Gaussians.
        """
        scores = _standardise(scores.clip(-_FARTHEST_SCORE, _FARTHEST_SCORE))
        wanted = _correlations(self._answers(self._real()))
        aim = _correlations(scores)
        root, inverse_root = _power(aim, 0.5), _power(aim, -0.5)
        moved = scores
        for _ in range(_CORRELATION_ROUNDS):
            missed = wanted - _correlations(self._answers(self._choose(moved)))
            aim = _power(aim + missed, 1)
            moved = scores @ (inverse_root @ _power(root @ aim @ root, 0.5) @ inverse_root)
        return moved

    def rows(self, scores: np.ndarray) -> pd.DataFrame:
        """The table that `scores` stand for."""
        chosen = zip(self._columns.items(), self._choose(scores), strict=True)
        return pd.DataFrame({name: column.cells(values) for (name, column), values in chosen})

    def _real(self) -> list[np.ndarray]:
        return [column.values for column in self._columns.values()]

    def _answers(self, table: list[np.ndarray]) -> np.ndarray:
        columns = zip(self._columns.values(), table, strict=True)
        return np.column_stack([a for column, values in columns for a in column.answers(values)])

    def _choose(self, scores: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([column.count for column in self._columns.values()])
        blocks = zip(self._columns.values(), np.split(scores, ends[:-1], axis=1), strict=True)
        return [column.choose(block) for column, block in blocks]


def _equals(values: np.ndarray, value: float) -> np.ndarray:
    return np.isnan(values) if np.isnan(value) else values == value


def _standardise(answers: np.ndarray) -> np.ndarray:
    means = np.nansum(answers, axis=0) / np.isfinite(answers).sum(axis=0).clip(1)
    centred = np.nan_to_num(answers - means)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1)


def _correlations(answers: np.ndarray) -> np.ndarray:
    standard = _standardise(answers)
    return standard.T @ standard / len(standard)


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    """A power of the nearest positive definite matrix."""
    sizes, directions = np.linalg.eigh(matrix)
    return (directions * sizes.clip(1e-6) ** exponent) @ directions.T
