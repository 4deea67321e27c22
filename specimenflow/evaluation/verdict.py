"""What the held-out figures mean, in plain words, with any bad news first."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from specimenflow.evaluation.findings import Findings
from specimenflow.evaluation.wording import (
    BASELINES,
    SOURCES,
    amount,
    joined,
    per_cent,
    r_squared,
)
from specimenflow.quality.wording import count

# A model is poor if it leaves more of the variation unexplained than it explains.
POOR_R2 = 0.5
_FEW_GROUPS = 10
_DOMINANT_SHARE = 0.3
# Coverage this far short of its level is reported even if few groups could explain it.
_COVERAGE_SHORTFALL = 0.1


@dataclass(frozen=True)
class Verdict:
    """A headline, the sentences that support it, and warnings about the figures themselves."""

    tone: Literal["good", "caution", "poor"]
    headline: str
    details: list[str]
    warnings: list[str]


def judge(findings: Findings, unit: str | None) -> Verdict:
    """Judge the study's model, whose target is in `unit`."""
    scores, held_out = findings.scores, findings.held_out
    if np.isnan(scores["r2"]):
        headline = "The model cannot be judged: every held-out result has the same value."
        detail = "R² and R are undefined, and no method can do better than the mean."
        return Verdict("poor", headline, [detail], [])

    rivals = findings.models.set_index("model").loc[list(BASELINES)].rename(BASELINES)
    beaten = rivals.index[(rivals["gap"] > 0) & (rivals["standing"] != "unclear")].tolist()
    unbeaten = rivals.index[rivals["gap"] <= 0].tolist()
    close = [name for name in rivals.index if name not in beaten + unbeaten]
    error = amount(scores["rmse"], unit)
    poor = scores["r2"] < POOR_R2

    unseen = "an unseen source" if held_out == SOURCES else f"unseen {held_out}"
    claim = (
        f"does poorly on {unseen}" if poor else f"predicts {unseen} with a typical error of {error}"
    )
    if unbeaten:
        headline = f"The model does not beat {joined(unbeaten, 'or')}. It {claim}."
    elif close:
        headline = f"The model does not clearly beat {joined(close, 'or')}. It {claim}."
    else:
        headline = f"The model {claim}."

    details = []
    if unbeaten:
        best = rivals["rmse"].idxmin()
        details.append(
            f"Its typical error is {error}; that of {best} is "
            f"{amount(rivals.loc[best, 'rmse'], unit)}."
        )
    if beaten:
        details.append(f"It beats {joined(beaten)}.")
    if close:
        details.append(f"Its lead over {joined(close)} could be chance.")
    if scores["r2"] > 0:
        explained = per_cent(min(scores["r2"], 0.99))
        explained = f"only {explained}" if poor else explained
        explained = f"over {explained}" if scores["r2"] > 0.995 else explained
        details.append(f"It explains {explained} of the variation in results it has not seen.")
    else:
        details.append("It explains none of the variation in results it has not seen.")
    random_rows = findings.random_row_scores
    if poor and random_rows is not None and random_rows["r2"] >= POOR_R2:
        details.append(
            f"With random rows held out it would seem good (R² {r_squared(random_rows['r2'])}), "
            f"but only because it then knows other rows of the same {held_out}."
        )

    warnings = _warnings(findings)
    if poor:
        return Verdict("poor", headline, details, warnings)
    return Verdict(
        "caution" if unbeaten or close or warnings else "good", headline, details, warnings
    )


def _warnings(findings: Findings) -> list[str]:
    scores, level = findings.scores, findings.level
    warnings = []
    if not np.isfinite(scores["width"]):
        warnings.append(f"There are too few results to give a {per_cent(level)} range.")
    elif scores["coverage_high"] < level or scores["coverage"] < level - _COVERAGE_SHORTFALL:
        warnings.append(
            f"Its {per_cent(level)} ranges held only {per_cent(scores['coverage'])} of the "
            "held-out results, so they are too narrow."
        )
    if (
        not findings.suspects.empty
        and (share := findings.suspects["share"].sum()) > _DOMINANT_SHARE
    ):
        warnings.append(
            f"{per_cent(share)} of the squared error comes from "
            f"{count(len(findings.suspects), 'row')} that may be mistyped."
        )
    if findings.groups < _FEW_GROUPS:
        warnings.append(
            f"Only {findings.groups} of the {findings.held_out} could be tested, "
            "so every figure here is rough."
        )
    return warnings
