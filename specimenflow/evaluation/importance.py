"""How much the held-out error grows when an input is taken from another row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from specimenflow.evaluation.folds import Fold
from specimenflow.evaluation.links import link_inputs
from specimenflow.evaluation.uncertainty import estimate_rmse_gap

_PREDICTIONS = 8000
_FEWEST_CASES = 100
_MOST_REPEATS = 10


def measure_importance(
    folds: Sequence[Fold], inputs: pd.DataFrame, target: np.ndarray, groups: np.ndarray, seed: int
) -> pd.DataFrame:
    """The `rise` in RMSE, from `low` to `high`, for each set of linked `inputs`; largest first.

    Linked inputs are swapped together: alone, each would hide behind the others, and the model
    would be asked about mixes that cannot exist.
    """
    sets = link_inputs(inputs)
    if not sets:
        return pd.DataFrame()
    random = np.random.default_rng(seed)
    tested = sum(len(fold.partition.test) for fold in folds)
    cases_a_row = min(max(_FEWEST_CASES, _PREDICTIONS / len(sets)) / tested, _MOST_REPEATS)
    errors, rows = [], []
    for fold in folds:
        test = fold.partition.test
        cases = np.resize(random.permutation(test), int(np.ceil(cases_a_row * len(test))))
        # From any row: within one held-out source, many inputs never vary.
        donors = random.integers(len(inputs), size=len(cases))
        predictions = fold.predict(_swap(inputs, sets, cases, donors))
        errors.append(predictions.reshape(-1, len(cases)) - target[cases])
        rows.append(cases)
    intact_errors, *swapped_errors = np.hstack(errors)
    case_groups = groups[np.concatenate(rows)]
    rises = [estimate_rmse_gap(errors, intact_errors, case_groups) for errors in swapped_errors]
    table = pd.DataFrame(rises, columns=["rise", "low", "high"]).assign(inputs=sets)
    return table.sort_values("rise", ascending=False, kind="stable", ignore_index=True)


def _swap(
    inputs: pd.DataFrame, sets: list[list[str]], cases: np.ndarray, donors: np.ndarray
) -> pd.DataFrame:
    """The cases as they are, then once for each set with that set's inputs from the donors."""
    turn = {name: number for number, names in enumerate(sets, start=1) for name in names}
    turns = np.arange(len(sets) + 1)[:, None]
    return pd.DataFrame(
        {
            name: column.to_numpy()[np.where(turns == turn.get(name, -1), donors, cases).ravel()]
            for name, column in inputs.items()
        }
    )
