"""How like the real rows synthetic ones are. Scores run from 0 to 1, and higher is better.

For numbers they are SDMetrics' KSComplement and CorrelationSimilarity, and for categories its
TVComplement. They are computed here for all columns at once, and stay defined for a constant one.
"""

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.neighbors import NearestNeighbors

from specimenflow.models.encoding import MAX_CATEGORIES, Encoder

# A copy lies nearer to a real row than this share of the usual gap between real rows.
_COPY_DISTANCE = 0.1
# Two columns that are seldom both known correlate by chance.
_FEWEST_SHARED_ROWS = 15


def column_scores(real: pd.DataFrame, synthetic: pd.DataFrame) -> pd.DataFrame:
    """For each column that is not blank: its score, and each table's per cent of exact zeros."""
    names = real.columns[real.notna().any()]
    scores = {
        "score": [_column_score(real[name].dropna(), synthetic[name].dropna()) for name in names],
        "real_zeros": 100 * real[names].select_dtypes("number").eq(0).mean(),
        "synthetic_zeros": 100 * synthetic[names].select_dtypes("number").eq(0).mean(),
    }
    return pd.DataFrame(scores, index=names)


def pair_scores(real: pd.DataFrame, synthetic: pd.DataFrame) -> pd.Series:
    """1 − |r_real − r_synthetic| / 2 for each pair of columns that has a real correlation.

    A category counts as one yes-or-no column for each of its values, weighted by frequency.
    """
    real_numbers, weights = _as_numbers(real, real)
    wanted = real_numbers.corr(min_periods=_FEWEST_SHARED_ROWS).to_numpy()
    gaps = np.abs(wanted - _as_numbers(synthetic, real)[0].corr().fillna(0).to_numpy()) / 2
    known = weights @ np.isfinite(gaps) @ weights.T
    scores = 1 - weights @ np.nan_to_num(gaps) @ weights.T / np.where(known > 0, known, np.nan)
    first, second = np.triu_indices(real.shape[1], k=1)
    pairs = pd.MultiIndex.from_arrays([real.columns[first], real.columns[second]])
    return pd.Series(scores[first, second], index=pairs).dropna()


def novelty(real: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    """The share of synthetic rows that are not copies, or near copies, of real ones."""
    encoder = Encoder.fit(real)
    known = np.unique(encoder.transform(real), axis=0)
    span = np.ptp(known, axis=0)
    span[span == 0] = 1
    neighbours = NearestNeighbors(n_neighbors=1).fit(known / span)
    usual_gap = np.median(neighbours.kneighbors()[0])
    distances = neighbours.kneighbors(encoder.transform(synthetic) / span)[0]
    return float(np.mean(distances > _COPY_DISTANCE * usual_gap))


def _column_score(real: pd.Series, synthetic: pd.Series) -> float:
    if synthetic.empty:
        return 0.0
    if real.dtype.kind in "iuf":
        return 1 - ks_2samp(real, synthetic, method="asymp").statistic
    shares, synthetic_shares = (cells.value_counts(normalize=True) for cells in (real, synthetic))
    return 1 - shares.sub(synthetic_shares, fill_value=0).abs().sum() / 2


def _as_numbers(table: pd.DataFrame, real: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """`table` as numbers, and the weight of each number in each column of `real`."""
    numbers, owners, shares = [], [], []
    for position, (name, cells) in enumerate(real.items()):
        if cells.dtype.kind in "iuf":
            parts = [(table[name], 1.0)]
        else:
            common = cells.value_counts(normalize=True).head(MAX_CATEGORIES)
            parts = [(table[name] == value, share) for value, share in common.items()]
        for values, share in parts:
            numbers.append(values.to_numpy(float))
            owners.append(position)
            shares.append(share)
    weights = (np.arange(real.shape[1])[:, None] == owners) * np.array(shares)
    return pd.DataFrame(np.column_stack(numbers)), weights
