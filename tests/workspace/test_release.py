import json
import shutil

import pytest

from specimenflow.workspace.release import release


def rescore(lab, **figures):
    file = lab.root / "reports" / "mixes" / "metrics.json"
    file.write_text(json.dumps(lab.json(file) | figures), encoding="utf-8")


def test_releasing_again_changes_nothing(lab):
    card = lab.json("models/mixes/card.json")
    decision = release(lab.study("mixes"))
    assert (decision.accepted, decision.version) == (True, "v1.0.0")
    assert lab.json("models/mixes/card.json") == card
    assert set(card["data"]) == {"first.csv"}
    assert card["settings"]["split"]["folds"] == 3
    assert "scikit-learn" in card["libraries"]


@pytest.mark.parametrize(
    ("gates", "figures", "reason"),
    [
        ({"max_mape": 10}, {"mape": 12.0}, "MAPE (%) is 12.0, but release.max_mape is 10."),
        ({"min_r2": 0.5}, {"r2": None}, "R² is undefined"),
        ({}, {"rmse": 50.0}, "release.max_worsening"),
    ],
)
def test_a_failed_gate_leaves_the_model_in_use(lab, gates, figures, reason):
    card = lab.json("models/mixes/card.json")
    for gate, limit in gates.items():
        lab.set(f"mixes.release.{gate}", limit)
    rescore(lab, **figures)
    decision = release(lab.study("mixes"))
    assert not decision.accepted
    assert reason in decision.verdict
    assert lab.json("models/mixes/card.json") == card
    assert release(lab.study("mixes"), overrule=True).version == "v2.0.0"


def test_a_deleted_model_is_released_again(lab):
    shutil.rmtree(lab.study("mixes").accepted)
    assert "fitted" not in lab.sf("run").stderr
    assert lab.json("models/mixes/card.json")["version"] == "v2.0.0"
