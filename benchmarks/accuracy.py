"""The default model beside AutoGluon, each fit on one core.

    python -m benchmarks.accuracy tables                       # peers' RMSE from peers.csv
    python -m benchmarks.accuracy tables --peer-python PYTHON  # peers run on every fold: 35 min
    python -m benchmarks.accuracy tables --peer-python PYTHON --time-only   # on one fold: 7 min
    python -m benchmarks.accuracy repeated   # concrete-rows under 10 x 3-fold cross-validation
    python -m benchmarks.accuracy scale      # 100,000 simulated rows x 20 inputs

PYTHON has benchmarks/peers/autogluon.txt installed. `--tables` chooses among the tables.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.stats import gmean
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.model_selection import RepeatedKFold

from specimenflow.models.conformal import FewGroupsWarning
from specimenflow.models.regressor import Regressor

TABLES = [
    "boxcrete",
    "concrete-mixes",
    "concrete-rows",
    "geopolymer",
    "pervious",
    "slump",
    "steels",
]
PEERS = {"best": "autogluon-best", "default": "autogluon-default"}
LEVEL = 0.9
_NOT_INPUTS = ["target", "fold", "group"]


def tables(given: argparse.Namespace) -> pd.DataFrame:
    """`band` is our interval score over a constant-width conformal band's; lower is better."""
    recorded = pd.read_csv(given.data / "benchmark" / "peers.csv", index_col=["table", "peer"])
    results = {}
    for name in given.tables:
        table = pd.read_csv(given.data / "benchmark" / f"{name}.csv")
        result = results[name] = _ours(table, given.seed)
        for short, peer in PEERS.items():
            error = recorded.rmse[name, peer]
            if given.peer_python:
                measured, seconds = _peer(table, peer, given)
                error = error if given.time_only else measured
                result[f"{short} s"] = seconds
                result[f"x faster than {short}"] = seconds / result["fit s"]
            result[f"rmse / {short}"] = result["rmse"] / error
    frame = pd.DataFrame(results).T
    overall = frame.drop(columns=["rmse", "mae"]).apply(gmean)
    frame.loc["overall"] = {**overall, "coverage": frame.coverage.mean()}
    return frame


def _ours(table: pd.DataFrame, seed: int) -> dict[str, float]:
    X, y = table.drop(columns=_NOT_INPUTS, errors="ignore"), table.target.to_numpy()
    prediction, interval, band = np.empty(len(y)), np.empty((2, len(y))), np.empty((2, len(y)))
    seconds = []
    for fold in sorted(table.fold.unique()):
        test = (table.fold == fold).to_numpy()
        groups = table.group[~test] if "group" in table else None
        start = time.perf_counter()
        model = Regressor(seed).fit(X[~test], y[~test], groups)
        seconds.append(time.perf_counter() - start)
        prediction[test], interval[:, test] = (
            model.predict(X[test]),
            model.predict_interval(X[test]),
        )
        errors = np.abs(model.blend_.errors)
        half = np.quantile(errors, min(LEVEL * (1 + 1 / len(errors)), 1), method="higher")
        band[:, test] = model.calibration_.clip(prediction[test] + [[-half], [half]])
    return {
        "rmse": rmse(y, prediction),
        "mae": np.mean(np.abs(y - prediction)),
        "coverage": _coverage(y, *interval),
        "band": _interval_score(y, *interval) / _interval_score(y, *band),
        "fit s": float(np.mean(seconds)),
    }


def _peer(table: pd.DataFrame, peer: str, given: argparse.Namespace) -> tuple[float, float]:
    """The RMSE over the folds run, and the seconds of one fit."""
    script = Path(__file__).parent / "peers" / "autogluon_peer.py"
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    rows = table.drop(columns=["fold", "group"], errors="ignore")
    observed, predicted, seconds = [], [], []
    for fold in sorted(table.fold.unique())[: 1 if given.time_only else None]:
        test = table.fold == fold
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            rows[~test].to_csv(folder / "train.csv", index=False)
            rows[test].drop(columns="target").to_csv(folder / "test.csv", index=False)
            subprocess.run([given.peer_python, script, folder, peer], check=True, env=one_thread)
            result = json.loads((folder / "result.json").read_text(encoding="utf-8"))
        observed += rows.target[test].tolist()
        predicted += result["prediction"]
        seconds.append(result["seconds"])
    return rmse(observed, predicted), float(np.mean(seconds))


def repeated(given: argparse.Namespace) -> pd.DataFrame:
    table = pd.read_csv(given.data / "benchmark" / "concrete-rows.csv")
    X, y = table.drop(columns=_NOT_INPUTS, errors="ignore").to_numpy(), table.target.to_numpy()
    splits = RepeatedKFold(n_splits=3, n_repeats=given.repeats, random_state=0).split(X)
    errors = [
        rmse(y[test], Regressor(given.seed).fit(X[train], y[train]).predict(X[test]))
        for train, test in splits
    ]
    summary = {"folds": len(errors), "mean rmse": np.mean(errors), "sd": np.std(errors, ddof=1)}
    return pd.DataFrame([summary], index=["concrete-rows"])


def scale(given: argparse.Namespace) -> pd.DataFrame:
    """Friedman's first function, with noise of 1: no model can score below that."""
    X, y = make_friedman1(given.rows + 5000, n_features=20, noise=1, random_state=0)
    train, test = slice(given.rows), slice(given.rows, None)
    results = {}
    for model in (Regressor(given.seed), HistGradientBoostingRegressor(max_iter=1000)):
        start = time.perf_counter()
        model.fit(X[train], y[train])
        result = results[type(model).__name__] = {"fit s": time.perf_counter() - start}
        result["rmse"] = rmse(y[test], model.predict(X[test]))
        if isinstance(model, Regressor):
            result["coverage"] = _coverage(y[test], *model.predict_interval(X[test]))
            result["peak GB"] = _peak_bytes() / 1e9
    return pd.DataFrame(results).T


def _peak_bytes() -> int:
    if psutil.WINDOWS:
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


def _coverage(y: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    return float(np.mean((lower <= y) & (y <= upper)))


def _interval_score(y: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """Width plus a penalty for each miss (Gneiting and Raftery 2007)."""
    miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - LEVEL) * miss))


def main() -> None:
    runs = {run.__name__: run for run in (tables, repeated, scale)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("run", choices=runs, nargs="?", default="tables")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--peer-python")
    parser.add_argument("--time-only", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--rows", type=int, default=100_000)
    given = parser.parse_args()
    warnings.simplefilter("ignore", FewGroupsWarning)
    print(runs[given.run](given).to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    main()
