"""Gate 4: a model takes synthetic rows only if they lower its error on real rows."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error
from sklearn.utils.validation import has_fit_parameter

from specimenflow.models.synthetic import Synthetic
from specimenflow.synthesis.offer import Offer, Trial
from specimenflow.synthesis.verdicts import (
    Check,
    name_refusals,
    refusal_of,
    stop_if_asked,
    tabulate,
)

Verdict = dict[str, Any]


def fit_with_offer(
    estimator: Any, X: pd.DataFrame, y: Any, groups: Any, offer: Offer
) -> tuple[Any, Verdict]:
    """Fit a copy of `estimator`, with the offered rows if they pass every gate.

    `X`, `y` and `groups` are the training side that the offer was made from, in the same order.
    """
    side = _TrainingSide(estimator, X, y, groups, offer)
    verdict: Verdict = {"refusal": offer.refusal}
    if not side.takes_synthetic:
        verdict["refusal"] = "this model cannot learn from synthetic rows"
    elif not offer.refusal:
        verdict = _judge(side, offer)
    stop_if_asked(verdict["refusal"], offer.settings)
    used = not verdict["refusal"]
    verdict |= {"used": used, "rows": len(offer.rows) if used else 0}
    return side.fit(offer.rows if used else None), verdict


def compare_sizes(
    estimator: Any,
    X: pd.DataFrame,
    y: Any,
    groups: Any,
    offer: Offer,
    X_test: pd.DataFrame,
    y_test: Any,
) -> list[dict[str, Any]]:
    """Test error with no synthetic rows and with each number under `compare`, gates aside.

    This is for the report only: nothing is chosen by it.
    """
    side = _TrainingSide(estimator, X, y, groups, offer)
    if not side.takes_synthetic or offer.rows.empty:
        return []
    comparison = []
    for size in sorted({0, *(min(size, len(offer.rows)) for size in offer.settings.compare)}):
        prediction = side.fit(offer.rows.head(size) if size else None).predict(X_test)
        rmse = float(root_mean_squared_error(y_test, prediction))
        comparison.append({"rows": size, "rmse": rmse, "tested": len(prediction)})
    return comparison


def summarise(verdicts: list[Verdict]) -> tuple[list[str], dict[str, list[dict[str, Any]]]]:
    """Sentences and tables on verdicts to which `model` and `partition` have been added."""
    notes, table = [], []
    for model in dict.fromkeys(verdict["model"] for verdict in verdicts):
        own = [verdict for verdict in verdicts if verdict["model"] == model]
        refusals = {verdict["partition"]: verdict["refusal"] for verdict in own}
        notes += name_refusals(refusals, f'"{model}" was trained on') or [
            f'Synthetic rows passed every gate for "{model}" in all {len(own)} partitions.'
        ]
        checks = [[Check(**verdict["check"])] for verdict in own if "check" in verdict]
        table += [{"Model": model, **row} for row in tabulate(checks)]
    return notes, {"Usefulness of synthetic rows": table} if table else {}


class _TrainingSide:
    """Fits copies of one estimator on the real rows, with or without others beside them."""

    def __init__(self, estimator: Any, X: pd.DataFrame, y: Any, groups: Any, offer: Offer) -> None:
        self.estimator, self.offer = estimator, offer
        self.inputs = list(X)
        self.real = X.assign(**{offer.target: np.asarray(y)})
        self.groups = None if groups is None else np.asarray(groups)
        self.takes_synthetic = has_fit_parameter(estimator, "synthetic")

    def fit(self, extra: pd.DataFrame | None, seen: Any = slice(None)) -> Any:
        real, target, settings = self.real.iloc[seen], self.offer.target, self.offer.settings
        given: dict[str, Any] = {"groups": None if self.groups is None else self.groups[seen]}
        if extra is not None:
            given["synthetic"] = Synthetic(
                extra[self.inputs], extra[target], settings.use, settings.weight
            )
        return clone(self.estimator).fit(real[self.inputs], real[target], **given)

    def unseen_rmse(self, extra: Callable[[Trial, np.ndarray], pd.DataFrame | None]) -> float:
        """The error on each trial's unseen rows, of a model given `extra(trial, seen)`."""
        observed, predicted = [], []
        for trial in self.offer.trials:
            seen = np.delete(np.arange(len(self.real)), trial.unseen)
            unseen = self.real.iloc[trial.unseen]
            observed += list(unseen[self.offer.target])
            predicted += list(self.fit(extra(trial, seen), seen).predict(unseen[self.inputs]))
        return float(root_mean_squared_error(observed, predicted))


def _judge(side: _TrainingSide, offer: Offer) -> Verdict:
    """The rows must beat both controls, since longer training can help a model or overfit it."""

    def repeated(trial: Trial, seen: np.ndarray) -> pd.DataFrame:
        # As many rows in the same role give any model the same number of training steps.
        return side.real.iloc[np.resize(seen, len(trial.rows))]

    least = offer.settings.min_gain
    errors = {
        "synthetic": side.unseen_rmse(lambda trial, _: trial.rows),
        "real": side.unseen_rmse(lambda *_: None),
    }
    gain, against = _gain(errors["synthetic"], errors["real"]), "against real rows only"
    if gain >= least:  # otherwise the second control cannot change the verdict
        errors["equal_steps"] = side.unseen_rmse(repeated)
        if errors["equal_steps"] < errors["real"]:
            gain = _gain(errors["synthetic"], errors["equal_steps"])
            against = "against as many steps on real rows"
    check = Check(4, "share of RMSE removed on unseen real rows", gain, "min_gain", least, against)
    return {"refusal": refusal_of([check]), "check": asdict(check), "rmse": errors}


def _gain(rmse: float, control: float) -> float:
    return 1 - rmse / control if control else 0.0
