"""Fitted models, each with the rows that it never saw."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from specimenflow.splitting.partition import Partition


@dataclass(frozen=True)
class Fold:
    """A partition, and the predictions of the model fitted on its training side."""

    partition: Partition
    predict: Callable[[pd.DataFrame], np.ndarray]
