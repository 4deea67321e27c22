"""The report's sections on how accurate the model is, and where it errs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from specimenflow.evaluation.findings import Findings
from specimenflow.evaluation.tables import comparison_table, heading, model_names
from specimenflow.evaluation.wording import SOURCES, amount, per_cent
from specimenflow.origin import FILE, ROW, SHEET, place
from specimenflow.quality.contract import Contract
from specimenflow.quality.wording import count
from specimenflow.reporting import plots
from specimenflow.reporting.blocks import Block, Plot, Section, Table, Text

_MOST_BARS = 25
_MEANINGS = {
    "rmse": ("RMSE", "The typical error; large misses count for more."),
    "mae": ("MAE", "The average size of an error."),
    "bias": ("Bias", "The average error; above zero if predictions run high."),
    "mse": ("MSE", "The square of the RMSE."),
    "mape": ("MAPE", "The average error as a share of the result."),
    "r2": ("R²", "The share of the variation explained; below zero is worse than the mean."),
    "r": ("R", "The correlation of predicted with measured."),
    "coverage": ("In range", "The share of results that fell inside their predicted range."),
    "width": ("Width of range", "The median distance from the lower to the upper bound."),
}


def accuracy_section(
    findings: Findings, contract: Contract, rows: pd.DataFrame, tested: pd.DataFrame
) -> Section:
    """`tested` holds the held-out predictions of the study's model."""
    label, unit = contract.label(contract.target), contract.columns[contract.target].unit
    observed, prediction = tested["observed"], tested["prediction"]
    places = _places(rows, tested["row"])
    level, half = per_cent(findings.level), amount((observed - prediction).abs().median(), unit)
    blocks: list[Block] = [
        Text(
            f"Every prediction below was made by a model that had seen nothing of the "
            f"{findings.held_out} it was asked about. Half of them were within {half} of the "
            f"measurement. Each comes with a range meant to hold {level} of results; "
            f"{per_cent(findings.scores['coverage'])} fell inside."
        ),
        plots.parity(observed, prediction, label, text=places),
        plots.residuals(observed, prediction, label, text=places),
        _scores(findings, unit, zeros=tested.loc[observed == 0, "row"].nunique()),
    ]
    return Section("Accuracy", blocks)


def _scores(findings: Findings, unit: str | None, zeros: int) -> Table:
    squared = unit and (f"{unit}²" if unit.isalpha() else f"({unit})²")
    units = {"mse": squared, "mape": "%", "coverage": "%", "r2": None, "r": None}
    columns = {f"Unseen {findings.held_out}": findings.scores}
    notes = []
    if findings.random_row_scores is not None:
        columns["Random rows"] = findings.random_row_scores
        notes.append(
            "Most papers hold out random rows. That flatters a model, because other rows of the "
            f"same {findings.held_out} stay in training: quote the first column."
        )
    if zeros:
        notes.append(f"MAPE leaves out {count(zeros, 'result')} of zero, where it is undefined.")
    table = pd.DataFrame(columns).loc[list(_MEANINGS)].astype(float)
    table.loc["coverage"] *= 100
    table.insert(
        0, "Score", [heading(n, units.get(key, unit)) for key, (n, _) in _MEANINGS.items()]
    )
    table["What it is"] = [meaning for _, meaning in _MEANINGS.values()]
    return Table("Scores", table.reset_index(drop=True), " ".join(notes))


def comparison_section(findings: Findings, contract: Contract) -> Section:
    models, unit = findings.models, contract.columns[contract.target].unit
    own = models["standing"] == "reference"
    errors = plots.bars(
        model_names(models),
        models["rmse"],
        f"Error on unseen {findings.held_out}",
        heading("RMSE", unit),
        interval=(models["rmse_low"], models["rmse_high"]),
        highlight=own,
    )
    others = models[~own]
    gaps = plots.bars(
        model_names(others),
        others["gap"],
        "Difference from this model",
        heading("RMSE above this model", unit),
        interval=(others["gap_low"], others["gap_high"]),
        highlight=np.zeros(len(others), dtype=bool),
    )
    blocks: list[Block] = [
        Text(
            "All models learned from the same rows and were tested on the same rows. A difference "
            "counts only if its 95 % interval excludes zero. The intervals come from leaving out "
            f"each of the {findings.groups:,} {findings.held_out} in turn."
        ),
        replace(errors, note="Shorter is better. Whiskers are 95 % intervals."),
        replace(
            gaps,
            note="Where a whisker crosses zero, the difference could be chance.",
            layout={**(gaps.layout or {}), "height": (errors.layout or {})["height"]},
        ),
        Table(f"Models on unseen {findings.held_out}", comparison_table(models, unit)),
    ]
    if len(findings.random_rows) > 1:
        blocks.append(
            Table(
                "Models with random rows held out",
                comparison_table(findings.random_rows, unit),
                "Only for comparison with papers: these figures overstate every model.",
            )
        )
    return Section("Against other models", blocks)


def errors_section(findings: Findings, contract: Contract, rows: pd.DataFrame) -> Section:
    label, unit = contract.label(contract.target), contract.columns[contract.target].unit
    group = "source" if findings.held_out == SOURCES else " / ".join(contract.group) or "specimen"
    blocks: list[Block] = []
    if not (ranges := _parts(findings, "range")).empty:
        note = (
            "Any model predicts the lowest results somewhat high and the highest somewhat low. "
            "A large bias at one end means that it does not reach that far."
        )
        table = _part_table(ranges, f"Measured {label}", unit)
        blocks.append(Table(f"Error by range of {contract.target}", table, note))
    for by, noun in ("group", group), ("file", "file"):
        parts = _parts(findings, by)
        if not parts.empty:
            parts = parts.sort_values("rmse", ascending=False, kind="stable")
            blocks += _worst_parts(parts, noun, unit)
            blocks.append(Table(f"Error by {noun}", _part_table(parts, noun.capitalize(), unit)))
    if not (partitions := _parts(findings, "partition")).empty:
        blocks.append(Table("Error by partition", _part_table(partitions, "Partition", unit)))
    if not contract.models_whole_curve:
        blocks.append(_suspects(findings.suspects, rows, unit))
    return Section("Where it errs", blocks)


def _parts(findings: Findings, by: str) -> pd.DataFrame:
    return findings.breakdown[findings.breakdown["by"] == by]


def _part_table(parts: pd.DataFrame, name: str, unit: str | None) -> pd.DataFrame:
    columns = {
        name: parts["part"],
        "Rows": parts["rows"],
        heading("RMSE", unit): parts["rmse"],
        heading("Bias", unit): parts["bias"],
        "In range (%)": (100 * parts["coverage"]).round(),
    }
    return pd.DataFrame(columns)


def _worst_parts(parts: pd.DataFrame, noun: str, unit: str | None) -> list[Plot]:
    if len(parts) < 4:
        return []
    worst = parts.head(_MOST_BARS)
    cut = f" The {len(worst)} worst of {len(parts):,} are drawn." if len(parts) > len(worst) else ""
    rmse = plots.bars(worst["part"], worst["rmse"], f"Error for each {noun}", heading("RMSE", unit))
    bias = plots.bars(worst["part"], worst["bias"], f"Bias for each {noun}", heading("Bias", unit))
    return [
        replace(rmse, note="The worst first." + cut),
        replace(
            bias, note="A bias about as large as the error means that all its rows are off alike."
        ),
    ]


def _suspects(suspects: pd.DataFrame, rows: pd.DataFrame, unit: str | None) -> Block:
    if suspects.empty:
        return Text("No result is so far from its prediction as to suggest a typing error.", "good")
    table = pd.DataFrame(
        {
            "Where": _places(rows, suspects["row"]),
            heading("Measured", unit): suspects["observed"],
            heading("Expected", unit): suspects["prediction"],
            "Times the usual miss": suspects["surprise"].round(1),
            "What to check": suspects["hint"],
        }
    )
    note = (
        "These rows were used as they stand, and some will be right. Correct a wrong one in its "
        "file, or list it under exclude in the contract. Never drop a row only because it is here."
    )
    return Table("Surprising rows: the likeliest typing errors", table, note)


def _places(rows: pd.DataFrame, positions: pd.Series) -> list[str]:
    return [place(row) for row in rows[[FILE, SHEET, ROW]].iloc[positions].to_dict("records")]
