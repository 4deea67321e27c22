"""Fitted models, each with the rows that it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from specimenflow.splitting.partition import Partition


@dataclass(frozen=True)
class Fold:
    """A partition, and the predictions of the model fitted on its training side."""

    partition: Partition
    predict: Callable[[pd.DataFrame], np.ndarray]


def predict_each(fold: Fold, tables: Sequence[pd.DataFrame]) -> list[np.ndarray]:
    """Predict several tables in one call, since a call costs more than a row."""
    predictions = fold.predict(pd.concat(tables, ignore_index=True))
    return np.split(predictions, np.cumsum([len(table) for table in tables])[:-1])
