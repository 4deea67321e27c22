"""The report's section on synthetic rows."""

import pandas as pd

from specimenflow.reporting.blocks import Section
from specimenflow.stages.generate import read_generated
from specimenflow.stages.split import read_partitions
from specimenflow.workspace.study import Study


def report_sections(study: Study) -> list[Section]:
    if not study.summary("augment")["offered"]:
        return []
    # This loads scikit-learn, which a report without synthetic rows does not need.
    from specimenflow.reporting.synthesis import comparison, likeness, outcome

    contract, trained = study.contract, study.summary("train")
    final = next(p for p in read_partitions(study)[0] if p.scheme == "final")
    verdicts = trained["augmentation"]
    shipped = next(
        v for v in verdicts if (v["model"], v["partition"]) == (trained["model"], final.name)
    )
    blocks = outcome(shipped, study.summary("generate")["settings"])
    blocks += comparison(verdicts, contract.columns[contract.target].unit)
    synthetic, _ = read_generated(study, final.name)
    if not synthetic.empty:
        real = pd.read_parquet(study.output("validate") / "rows.parquet", columns=list(synthetic))
        blocks += likeness(real.iloc[final.training_side], synthetic, contract.label)
    return [Section("Synthetic rows", blocks)]
