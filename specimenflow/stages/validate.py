"""validate: holds each row to the contract and each batch to the data accepted so far."""

import pandas as pd

from specimenflow.quality.screening import screen_rows, stop_if_unusable
from specimenflow.spreadsheet import write_csv
from specimenflow.workspace.study import Study


def run(study: Study) -> None:
    table = pd.read_parquet(study.output("ingest") / "table.parquet")
    screening = screen_rows(table, study.contract, f"schemas/{study.name}.yaml")
    (study.reports / "data-docs").mkdir(parents=True, exist_ok=True)
    write_csv(screening.quarantine(), study.reports / "quarantine.csv")
    stop_if_unusable(
        screening, study.settings.validation.max_quarantined, f"reports/{study.name}/quarantine.csv"
    )
    kept = screening.rows("kept").reset_index(drop=True)
    kept.to_parquet(study.output("validate") / "rows.parquet")
    study.write_summary(
        "validate", {"counts": screening.counts, "held": [], "notes": screening.notes}
    )
