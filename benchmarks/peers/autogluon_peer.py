"""Fits AutoGluon on one fold, in its own environment: `autogluon_peer.py FOLDER PRESET`.

FOLDER holds train.csv and test.csv, and receives result.json.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

PRESETS = {
    "autogluon-default": {},
    "autogluon-best": {
        "presets": "best_quality",
        "num_bag_folds": 5,
        "num_stack_levels": 0,
        "dynamic_stacking": False,
        "time_limit": 40,
        "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"},
    },
}


def main(folder: Path, preset: str) -> None:
    # Imported before the clock starts, as our own libraries are.
    for library in ("catboost", "lightgbm", "torch", "xgboost"):
        __import__(library)
    train, test = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "test.csv")
    predictor = TabularPredictor("target", "regression", path=str(folder / "fit"), verbosity=0)
    start = time.perf_counter()
    predictor.fit(train, num_cpus=1, num_gpus=0, **PRESETS[preset])
    seconds = time.perf_counter() - start
    result = {"seconds": seconds, "prediction": predictor.predict(test).tolist()}
    (folder / "result.json").write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
