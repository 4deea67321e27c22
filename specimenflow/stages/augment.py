"""augment: judges each partition's synthetic rows by gates 1 to 3. `train` applies gate 4."""

from specimenflow.stages.generate import MARK, read_generated
from specimenflow.synthesis.offer import Offer
from specimenflow.synthesis.settings import AugmentSettings
from specimenflow.synthesis.verdicts import name_refusals, refusal_of, stop_if_asked, tabulate
from specimenflow.workspace.study import Study


def run(study: Study) -> None:
    generated = study.summary("generate")
    if not generated["enabled"]:
        study.write_summary("augment", {"offered": False})
    elif reason := generated.get("impossible"):
        stop_if_asked(reason, study.settings.augment)
        study.write_summary(
            "augment", {"offered": False, "notes": [f"No synthetic rows were made: {reason}."]}
        )
    else:
        _judge(study, generated["refusals"])


def read_offer(study: Study, partition_name: str) -> Offer | None:
    """The synthetic rows offered to one partition's models; None if augmentation is off."""
    summary = study.summary("augment")
    if not summary["offered"]:
        return None
    return Offer(
        *read_generated(study, partition_name),
        target=study.contract.target,
        settings=AugmentSettings(**summary["settings"]),
        refusal=summary["refusals"][partition_name],
    )


def _judge(study: Study, refusals: dict[str, str]) -> None:
    # Augmentation is usually off, and then this stage needs none of these.
    import pandas as pd

    from specimenflow.spreadsheet import write_csv
    from specimenflow.stages.split import read_partitions
    from specimenflow.synthesis.gates import check_rows

    settings = study.settings.augment
    real = pd.read_parquet(study.output("validate") / "rows.parquet")
    checks = {}
    for partition in read_partitions(study)[0]:
        name = partition.name
        if not refusals[name]:
            rows, _ = read_generated(study, name)
            side = real.iloc[partition.training_side]
            checks[name] = check_rows(side, rows, study.contract.target, settings)
            refusals[name] = refusal_of(checks[name])
            if partition.scheme == "final":
                write_csv(rows.assign(**{MARK: True}), study.output("augment") / "synthetic.csv")
        stop_if_asked(refusals[name] and f'in "{name}", {refusals[name]}', settings)

    passed = sum(not refusal for refusal in refusals.values())
    study.write_summary(
        "augment",
        {
            "headline": f"gates 1 to 3 passed in {passed} of {len(refusals)} partitions",
            "notes": name_refusals(refusals, "Training goes on with"),
            "tables": {"Gates on synthetic rows": tabulate([*checks.values()])} if checks else {},
            "offered": True,
            "settings": settings.model_dump(),
            "refusals": refusals,
            "checks": checks,
        },
    )
