"""split: divides the validated rows into partitions that keep groups whole."""

import json

import numpy as np
import pandas as pd

from specimenflow.splitting.partition import Partition
from specimenflow.workspace.study import Study


def run(study: Study) -> None:
    # Later stages import this module for `read_partitions` and need no SciPy for that.
    from specimenflow.splitting.plan import plan_split

    rows = pd.read_parquet(study.output("validate") / "rows.parquet")
    plan = plan_split(rows, study.contract, study.settings.split)
    grouping, folder = plan.grouping, study.output("split")

    stored = json.dumps([partition.to_json() for partition in plan.partitions])
    (folder / "partitions.json").write_text(stored, encoding="utf-8")
    pd.DataFrame({"group": grouping.labels}).to_parquet(folder / "groups.parquet")

    groups = len(set(grouping.labels))
    tables = {
        "Balance of the held-out parts": plan.balance,
        "Counts for each category": plan.categories,
        "Rows repeated across sources": grouping.republished,
    }
    method = study.settings.split.method
    study.write_summary(
        "split",
        {
            "headline": f"{len(rows):,} rows in {groups:,} {grouping.held_out}, split by {method}",
            "notes": plan.notes,
            "method": method,
            "held_out": grouping.held_out,
            "groups": groups,
            "balance": plan.balance,
            "tables": {caption: table[:100] for caption, table in tables.items() if table},
        },
    )


def read_partitions(study: Study) -> tuple[list[Partition], np.ndarray]:
    """The study's partitions, and the group of each validated row."""
    folder = study.output("split")
    stored = json.loads((folder / "partitions.json").read_text(encoding="utf-8"))
    groups = pd.read_parquet(folder / "groups.parquet")["group"].to_numpy()
    return [Partition.from_json(partition) for partition in stored], groups
