import numpy as np
import pandas as pd
import pytest

import specimenflow as sf
from specimenflow.synthesis.offer import Offer, Trial
from specimenflow.synthesis.settings import AugmentSettings
from specimenflow.synthesis.usefulness import compare_sizes, fit_with_offer, summarise

SMALL = {"hidden": (32, 32), "pretrain_iterations": 400, "epochs": 20}


def simulate(count, seed, sign=1):
    table = pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (count, 3)), columns=[*"abc"])
    return table.assign(y=10 + sign * (np.sin(5 * table["a"]) + table["b"] * table["c"] * 2))


REAL = simulate(40, seed=0)
X, Y = REAL.drop(columns="y"), REAL["y"]
HALVES = np.split(np.arange(40), 2)


def offer_of(rows, refusal="", **settings):
    trials = [Trial(unseen, rows) for unseen in HALVES]
    return Offer(rows, trials, "y", AugmentSettings(**settings), refusal)


def net(min_iterations=500):
    return sf.make_model("gan-mlp", min_iterations=min_iterations, **SMALL)


def test_true_rows_are_let_through_and_lower_the_test_error():
    offer, test = offer_of(simulate(500, seed=1)), simulate(200, seed=2)
    fitted, verdict = fit_with_offer(net(), X, Y, None, offer)
    sizes = compare_sizes(net(), X, Y, None, offer, test[[*X]], test["y"])

    assert (verdict["used"], verdict["rows"]) == (True, 500)
    assert [size["rows"] for size in sizes] == [0, 200, 500]
    assert np.sqrt(np.mean((fitted.predict(test[[*X]]) - test["y"]) ** 2)) < 0.7 * sizes[0]["rmse"]


def test_misleading_rows_are_refused_and_leave_no_trace():
    fitted, verdict = fit_with_offer(net(), X, Y, None, offer_of(simulate(500, 1, sign=-1)))
    notes, tables = summarise([verdict | {"model": "gan-mlp", "partition": "final"}])

    assert np.array_equal(fitted.predict(X), net().fit(X, Y).predict(X))
    assert "gate 4 (usefulness) failed" in notes[0]
    assert tables["Usefulness of synthetic rows"][0]["Verdict"] == "passed in 0 of 1 partitions"


def test_rows_get_no_credit_for_the_extra_training_steps():
    plane = REAL.assign(y=10 + X.sum(axis=1))
    noisy = simulate(100, seed=1)
    noisy["y"] = np.random.default_rng(0).normal(10 + noisy[[*X]].sum(axis=1), 0.5)
    undertrained = net(min_iterations=0)
    _, verdict = fit_with_offer(undertrained, X, plane["y"], None, offer_of(noisy))

    assert verdict["rmse"]["synthetic"] < 0.8 * verdict["rmse"]["real"]
    assert "as many steps on real rows" in verdict["refusal"]


def test_a_refusal_by_an_earlier_gate_stands_or_stops_the_run():
    rows = simulate(500, seed=1)
    _, verdict = fit_with_offer(net(), X, Y, None, offer_of(rows, "gate 3 failed"))

    assert verdict == {"refusal": "gate 3 failed", "used": False, "rows": 0}
    with pytest.raises(sf.UserError, match=r"gate 4 .* augment\.on_failure"):
        fit_with_offer(net(), X, Y, None, offer_of(rows, min_gain=1, on_failure="stop"))


def test_a_model_that_takes_no_synthetic_rows_is_fitted_without():
    fitted, verdict = fit_with_offer(sf.make_model("mean"), X, Y, None, offer_of(REAL))

    assert "cannot learn from synthetic rows" in verdict["refusal"]
    assert fitted.predict(X) == pytest.approx(Y.mean())
