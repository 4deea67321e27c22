"""The pipeline a lab would assemble from the same parts: pandas, Pandera, AutoGluon, matplotlib.

Each stage is `python plain_pipeline.py STAGE`, run by DVC in a folder that holds raw.csv (the
concrete example) and folds.json (the test rows of specimenflow's folds).
"""

import json
import sys
from pathlib import Path

import pandas as pd

TARGET = "strength"


def validate():
    import pandera.pandas as pa

    table = pd.read_csv("raw.csv")
    schema = pa.DataFrameSchema({n: pa.Column(float, pa.Check.ge(0), coerce=True) for n in table})
    schema.validate(table, lazy=True).to_csv("clean.csv", index=False)


def train():
    from autogluon.tabular import TabularPredictor

    table = pd.read_csv("clean.csv")
    predicted = pd.Series(float("nan"), table.index)
    for number, test in enumerate(json.loads(Path("folds.json").read_bytes())):
        model = TabularPredictor(TARGET, "regression", path=f"models/{number}", verbosity=0)
        predicted[test] = model.fit(table.drop(test)).predict(table.loc[test])
    TabularPredictor(TARGET, "regression", path="models/final", verbosity=0).fit(table)
    table.assign(prediction=predicted).to_csv("predictions.csv", index=False)


def report():
    from matplotlib.figure import Figure

    table = pd.read_csv("predictions.csv")
    rmse = ((table["prediction"] - table[TARGET]) ** 2).mean() ** 0.5
    Path("metrics.json").write_text(json.dumps({"rmse": rmse}), encoding="utf-8")
    figure = Figure()
    parity, residuals = figure.subplots(1, 2)
    parity.scatter(table[TARGET], table["prediction"])
    residuals.scatter(table["prediction"], table[TARGET] - table["prediction"])
    figure.savefig("report.png")


if __name__ == "__main__":
    {"validate": validate, "train": train, "report": report}[sys.argv[1]]()
