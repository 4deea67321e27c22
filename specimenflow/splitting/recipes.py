"""Finds the rows that are the same recipe, give or take rounding."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

_NEIGHBOURS = 8
# A chain of near neighbours longer than this many rounding steps is a sweep, not one recipe.
_WIDEST_RECIPE = 3.0


def same_recipe(table: pd.DataFrame, steps: Mapping[str, float | None]) -> np.ndarray:
    """Number the rows so that those agreeing in every column of `steps` share a number.

    Two numbers agree if they differ by less than the column's step, so 152.4 and 152.6 do, though
    they round apart. With no step they must be equal. A missing value agrees only with another.

    >>> same_recipe(pd.DataFrame({"water": [152.4, 180.0, 152.6]}), {"water": 1})
    array([0, 1, 0])
    """
    if not steps:
        return np.zeros(len(table), dtype=int)
    scaled = np.column_stack([_in_steps(table[name], step) for name, step in steps.items()])
    point = number_rows(pd.DataFrame(scaled))
    points = scaled[first_rows(point)]
    cell = number_rows(pd.DataFrame(np.round(points)))

    _, near = KDTree(points).query(points, _NEIGHBOURS, p=np.inf, distance_upper_bound=1 - 1e-6)
    one, rank = np.nonzero(near < len(points))
    chain = linked(cell.max() + 1, cell[one], cell[near[one, rank]])[cell]

    by_chain = pd.DataFrame(points).groupby(chain)
    sweep = ((by_chain.max() - by_chain.min()).max(axis=1) > _WIDEST_RECIPE).to_numpy()
    return pd.factorize(np.where(sweep[chain], -1 - cell, chain)[point])[0]


def number_rows(table: pd.DataFrame) -> np.ndarray:
    """Number equal rows alike, from 0 in order of first appearance."""
    return table.groupby(list(table), sort=False, dropna=False).ngroup().to_numpy()


def first_rows(numbers: np.ndarray) -> np.ndarray:
    """The position of the first row with each number."""
    return np.unique(numbers, return_index=True)[1]


def linked(size: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Number `size` items so that each `one[i]` shares its number with `other[i]`."""
    links = coo_array((np.ones(len(one), dtype=bool), (one, other)), shape=(size, size))
    return connected_components(links, directed=False)[1]


def _in_steps(values: pd.Series, step: float | None) -> np.ndarray:
    """A coordinate on which values that agree lie less than 1 apart."""
    if values.dtype.kind == "f":
        if step:
            scaled = values / step
            return scaled.fillna(np.nan_to_num(scaled.min()) - 10).to_numpy()
        # Single precision drops the noise of unit conversions and spreadsheet arithmetic.
        values = values.astype(np.float32)
    return 2.0 * pd.factorize(values)[0]
