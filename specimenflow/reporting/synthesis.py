"""The report's account of synthetic rows: whether they helped, and how real they look."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from specimenflow.reporting.blocks import Block, Plot, Table, Text
from specimenflow.reporting.plots import heat_map, histogram
from specimenflow.synthesis.likeness import column_scores

_MOST_PLOTTED = 24


def outcome(verdict: dict[str, Any], made_by: dict[str, Any]) -> list[Block]:
    """Whether the shipped model learned from synthetic rows, given its verdict."""
    if not verdict["used"]:
        return [Text(f"This model learned from real rows only: {verdict['refusal']}.", "warning")]
    labels = {"model": "a model fitted on the real rows", "generator": "the generator"}
    errors = verdict["rmse"]
    return [
        Text(
            f"This model also learned from {verdict['rows']:,} synthetic rows, made by "
            f"{made_by['method']} with targets from {labels[made_by['targets']]}. They passed "
            f"every gate: on real rows that neither generator nor model had seen, RMSE was "
            f"{errors['synthetic']:.3g} with them, {errors['real']:.3g} without, and "
            f"{errors['equal_steps']:.3g} after as many training steps on real rows.",
            "good",
        ),
        Text(
            "Synthetic rows are not measurements. Every score, interval and domain check in this "
            "report comes from real rows."
        ),
    ]


def comparison(verdicts: list[dict[str, Any]], unit: str | None) -> list[Block]:
    """Test error with and without synthetic rows, pooled over the held-out partitions."""
    fits = pd.DataFrame(
        {"model": verdict["model"], "step": step, **fit}
        for verdict in verdicts
        for step, fit in enumerate(verdict.get("comparison", []))
    )
    if fits.empty:
        return []
    fits["squares"] = fits["rmse"] ** 2 * fits["tested"]
    table = []
    for (model, step), alike in fits.groupby(["model", "step"]):
        rmse = (alike["squares"].sum() / alike["tested"].sum()) ** 0.5
        if step == 0:
            real_only = rmse
        table.append(
            {
                "Model": model,
                "Trained on": f"real + {alike['rows'].max():,} synthetic" if step else "real only",
                f"RMSE ({unit})" if unit else "RMSE": rmse,
                "Change (%)": 100 * (rmse / real_only - 1) if real_only else None,
            }
        )
    note = (
        "Scored on the held-out real rows, whatever the gates said. Nothing is chosen by this "
        "table, so the test rows stay unseen."
    )
    return [Table("With and without synthetic rows", pd.DataFrame(table), note)]


def likeness(
    real: pd.DataFrame, synthetic: pd.DataFrame, label: Callable[[str], str]
) -> Iterator[Block]:
    """The KS table, both correlation matrices and each column's two distributions."""
    scores = column_scores(real, synthetic)
    headers = ["KS score", "Zeros, real (%)", "Zeros, synthetic (%)"]
    yield Table(
        "Each column, real against synthetic",
        scores.set_axis(headers, axis=1).reset_index(names="Column"),
        "1 means the same distribution; categories are compared by frequency. Inputs are mapped "
        "onto their real distributions, so they score well by construction.",
    )

    shown = scores.index[scores["score"].rank(method="first") <= _MOST_PLOTTED]
    if len(shown) < len(scores):
        yield Text(f"The plots show the {len(shown)} columns with the lowest scores.")
    tables = {"real": real[shown], "synthetic": synthetic[shown]}
    numbers = tables["real"].select_dtypes("number").columns
    for kind, table in tables.items():
        yield heat_map(
            table[numbers].corr(), f"Correlations in the {kind} rows", "", "", "r", limit=1
        )
    for name in shown:
        samples = {kind: table[name] for kind, table in tables.items()}
        plot = histogram if name in numbers else _frequencies
        yield replace(plot(samples, label(name), name), width="third")


def _frequencies(samples: dict[str, pd.Series], label: str, caption: str) -> Plot:
    traces = []
    for kind, cells in samples.items():
        shares = 100 * cells.value_counts(normalize=True).head(_MOST_PLOTTED)
        traces.append({"type": "bar", "name": kind, "x": shares.index, "y": shares})
    return Plot(caption, label, "Share of rows (%)", traces, {"xaxis": {"type": "category"}})
