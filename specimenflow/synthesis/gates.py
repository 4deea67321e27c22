"""Gates 1 to 3: synthetic rows must look like the real ones without being copies of them."""

import pandas as pd

from specimenflow.synthesis.likeness import column_scores, novelty, pair_scores
from specimenflow.synthesis.settings import AugmentSettings
from specimenflow.synthesis.verdicts import Check


def check_rows(
    real: pd.DataFrame, synthetic: pd.DataFrame, target: str, settings: AugmentSettings
) -> list[Check]:
    """Judge `synthetic` against the real rows that it was made from."""
    real = real[synthetic.columns]
    columns, pairs = column_scores(real, synthetic)["score"], pair_scores(real, synthetic)
    worst_pair = " and ".join(pairs.idxmin()) if len(pairs) else ""
    if pairs.empty:  # there is no correlation to get wrong
        pairs = pd.Series([1.0])
    # A real row with a new target is still a copy.
    new = novelty(real.drop(columns=target), synthetic.drop(columns=target))

    def check(gate: int, measure: str, value: float, setting: str, detail: str = "") -> Check:
        return Check(gate, measure, float(value), setting, getattr(settings, setting), detail)

    return [
        check(1, "mean KS score", columns.mean(), "min_ks_mean"),
        check(1, "worst KS score", columns.min(), "min_ks_worst", columns.idxmin()),
        check(2, "mean pair score", pairs.mean(), "min_pair_mean"),
        check(2, "worst pair score", pairs.min(), "min_pair_worst", worst_pair),
        check(2, "overall quality", (columns.mean() + pairs.mean()) / 2, "min_quality"),
        check(3, "share of rows that are not copies", new, "min_novelty"),
    ]
