"""Importance, effects and the learning curve, against simulated mixes whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from specimenflow.evaluation.effects import measure_effects
from specimenflow.evaluation.folds import Fold
from specimenflow.evaluation.importance import measure_importance
from specimenflow.evaluation.learning import learning_curve
from specimenflow.evaluation.links import link_inputs
from specimenflow.splitting.partition import Partition

ROWS = np.arange(400)
PARTITIONS = [
    Partition(f"fold-{n}", "held-out", np.delete(ROWS, ROWS[n::4]), ROWS[:0], ROWS[n::4])
    for n in range(4)
]


def strength(mixes):
    return (
        0.1 * mixes["cement"] + 0.05 * mixes["slag"] + 6 * (mixes["curing"] == "wet")
    ).to_numpy()


@pytest.fixture
def mixes():
    random = np.random.default_rng(0)
    cement = random.uniform(200, 500, len(ROWS))
    return pd.DataFrame(
        {
            "cement": cement,
            "sand": 1200 - cement + random.normal(0, 10, len(ROWS)),
            "slag": random.choice([0, 1], len(ROWS)) * random.uniform(100, 160, len(ROWS)),
            "curing": random.choice(["air", "wet", None], len(ROWS), p=[0.6, 0.3, 0.1]),
            "humidity": np.where(ROWS % 3, random.uniform(40, 90, len(ROWS)), np.nan),
            "size": 150.0,
            "fibre": np.nan,
        }
    )


def folds(predict=strength):
    return [Fold(partition, predict) for partition in PARTITIONS]


def test_a_category_is_linked_to_the_number_that_it_stands_for(mixes):
    table = mixes[["cement", "slag", "curing"]].assign(
        binder=np.where(mixes["slag"] > 0, "blend", "plain")
    )
    assert link_inputs(table) == [["cement"], ["slag", "binder"], ["curing"]]


def test_a_label_for_each_row_is_linked_to_nothing(mixes):
    table = mixes[["cement"]].head(10).assign(name=list("abcdefghij"))
    assert link_inputs(table) == [["cement"], ["name"]]


def test_importance_ranks_linked_inputs_together_and_ignores_idle_ones(mixes):
    noisy = strength(mixes) + np.random.default_rng(1).normal(0, 1, len(ROWS))
    found = measure_importance(folds(), mixes, noisy, ROWS, seed=0)
    assert found["inputs"].tolist() == [["cement", "sand"], ["slag"], ["curing"], ["humidity"]]
    assert (found["low"] > 0).tolist() == [True, True, True, False]


def test_importance_is_measured_on_rows_that_the_model_never_saw(mixes):
    def wary(partition):
        def predict(table):
            seen = table[["cement", "humidity"]].merge(
                mixes.iloc[partition.train].dropna(subset="humidity")
            )
            assert len(seen) < 0.01 * len(table)
            return strength(table)

        return Fold(partition, predict)

    found = measure_importance(list(map(wary, PARTITIONS)), mixes, strength(mixes), ROWS, seed=0)
    assert found["rise"].iloc[0] > 10


def test_effects_recover_the_truth_and_leave_gaps_blank(mixes):
    effects = dict(list(measure_effects(folds(), mixes, list(mixes), seed=0).groupby("input")))
    assert set(effects) == {"cement", "sand", "slag", "curing", "humidity"}
    for name, slope in ("cement", 0.1), ("sand", 0), ("slag", 0.05):
        curve = effects[name]
        assert np.diff(curve["effect"]) == pytest.approx(slope * np.diff(curve["value"]))
        assert curve["value"].isin(mixes[name]).all()
    assert effects["curing"]["category"].tolist() == ["air", "wet"]
    assert np.diff(effects["curing"]["effect"]) == pytest.approx([6])
    assert not effects["cement"]["after_gap"].any()
    slag = effects["slag"]
    assert slag.loc[slag["after_gap"], "value"].tolist() == [mixes["slag"][mixes["slag"] > 0].min()]


def test_effects_ask_only_about_mixes_near_real_ones(mixes):
    def wary(table):
        assert (table["cement"] + table["sand"] - 1200).abs().max() < 90
        return strength(table)

    assert len(measure_effects(folds(wary), mixes, ["cement"], seed=0)) > 5


def test_the_band_widens_where_the_folds_disagree(mixes):
    def widest(slopes):
        models = [
            Fold(partition, lambda table, slope=slope: slope * table["cement"].to_numpy())
            for partition, slope in zip(PARTITIONS, slopes, strict=True)
        ]
        effects = measure_effects(models, mixes, ["cement"], seed=0)
        return (effects["high"] - effects["low"]).max()

    assert widest([0.1] * 4) == pytest.approx(0, abs=1e-9)
    assert widest([0.09, 0.1, 0.1, 0.11]) > 3


def test_the_learning_curve_falls_only_while_there_is_something_to_learn(mixes):
    exact = learning_curve(PARTITIONS, mixes, strength(mixes), ROWS, seed=0)
    assert exact["groups"].tolist() == [38, 75, 150, 225, 300]
    assert exact["gain_low"].iloc[-1] > 0.1
    noise = np.random.default_rng(1).normal(size=len(ROWS))
    assert learning_curve(PARTITIONS, mixes, noise, ROWS, seed=0)["gain_high"].iloc[-1] < 0.1


def test_three_groups_give_no_learning_curve(mixes):
    assert learning_curve(PARTITIONS, mixes, strength(mixes), ROWS % 4, seed=0).empty
