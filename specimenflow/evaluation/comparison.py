"""Models side by side on the same test rows."""

import numpy as np
import pandas as pd

from specimenflow.evaluation.metrics import score
from specimenflow.evaluation.uncertainty import estimate_rmse, estimate_rmse_gap, estimate_share


def compare_models(predictions: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Score each model and measure it against `reference`: one row a model, the best first.

    `predictions` has model, partition, row, group, observed, prediction, lower and upper. `gap` is
    a model's RMSE less the reference's. `standing` is "better" or "worse" than the reference only
    if the gap's confidence interval excludes zero, else "unclear", or "unknown" if there are too
    few groups for an interval.
    """
    if predictions.empty:
        return pd.DataFrame()
    tested = predictions.assign(error=predictions["prediction"] - predictions["observed"])
    own = tested.loc[tested["model"] == reference, ["partition", "row", "error"]]
    # Gaps below rounding error, as between exact fits of a constant, are no gaps.
    negligible = 1e-9 * tested["observed"].abs().max()
    table = []
    for model, rows in tested.groupby("model", sort=False, observed=True):
        rmse = estimate_rmse(rows["error"], rows["group"])
        held = estimate_share(rows["observed"].between(rows["lower"], rows["upper"]), rows["group"])
        paired = rows.merge(own, on=["partition", "row"], suffixes=("", "_reference"))
        gap = estimate_rmse_gap(paired["error"], paired["error_reference"], paired["group"])
        if model == reference:
            standing = "reference"
        elif np.isnan(gap.low):
            standing = "unknown"
        elif gap.low > negligible:
            standing = "worse"
        else:
            standing = "better" if gap.high < -negligible else "unclear"
        table.append(
            {
                "model": model,
                **score(rows["observed"], rows["prediction"], rows["lower"], rows["upper"]),
                "rmse_low": rmse.low,
                "rmse_high": rmse.high,
                "coverage_low": held.low,
                "coverage_high": held.high,
                "gap": gap.value if abs(gap.value) > negligible else 0.0,
                "gap_low": gap.low,
                "gap_high": gap.high,
                "standing": standing,
            }
        )
    return pd.DataFrame(table).sort_values("rmse", kind="stable", ignore_index=True)
