"""The report's sections on the published recipes that a study lists."""

import json

import pandas as pd

from specimenflow.design.gaps import find_gaps
from specimenflow.reporting.blocks import Section
from specimenflow.reporting.recipes import Results, recipe_sections
from specimenflow.workspace.study import Study


def report_sections(study: Study) -> list[Section]:
    train, contract = study.output("train"), study.contract
    if not (folder := train / "papers").is_dir():
        return []
    predictions = pd.read_parquet(folder / "predictions.parquet")
    rows = pd.read_parquet(study.output("validate") / "rows.parquet")
    results = Results(
        predictions=predictions,
        history=pd.read_parquet(folder / "history.parquet"),
        convergence=pd.read_parquet(folder / "convergence.parquet"),
        timings=pd.DataFrame(json.loads((train / "timings.json").read_bytes())),
        searches=json.loads((folder / "searches.json").read_bytes()),
        honest=pd.read_parquet(train / "predictions.parquet").query("scheme == 'held-out'"),
        held_out=study.summary("split")["held_out"],
        label=contract.label(contract.target),
        gaps=[gap.sentence for gap in find_gaps(rows, contract)[:5]],
    )
    return recipe_sections(list(predictions["split"].unique()), results)
