"""generate: makes synthetic rows for each partition, from its training side alone.

Augmentation is usually off, so heavy imports wait until it is known to be on.
"""

import json
from typing import TYPE_CHECKING

from specimenflow.synthesis.offer import Trial
from specimenflow.workspace.study import Study, write_json

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from specimenflow.quality.contract import Contract
    from specimenflow.synthesis.settings import GenerateSettings

MARK = "_synthetic"
_PARTITION = "_partition"
_TRIAL = "_trial"  # 0 for the rows on offer, then 1, 2... for those of each trial
_CURVES = (
    "points on a curve are not independent rows, so a generator would make stray points, not "
    "curves. Augment a study of one property for each specimen instead"
)


def run(study: Study) -> None:
    if not study.settings.augment.enabled:
        study.write_summary("generate", {"enabled": False})
    elif study.contract.models_whole_curve:
        study.write_summary("generate", {"enabled": True, "impossible": _CURVES})
    else:
        _generate(study)


def read_generated(study: Study, partition_name: str) -> "tuple[pd.DataFrame, list[Trial]]":
    """The rows made from one partition's whole training side, and its trials."""
    import numpy as np
    import pandas as pd

    folder = study.output("generate")
    unseen = json.loads((folder / "trials.json").read_text(encoding="utf-8"))[partition_name]
    if not unseen:
        return pd.DataFrame(), []
    made = pd.read_parquet(
        folder / "synthetic.parquet", filters=[(_PARTITION, "=", partition_name)]
    )
    offered, *tried = (
        made[made[_TRIAL] == number].drop(columns=[MARK, _PARTITION, _TRIAL]).reset_index(drop=True)
        for number in range(1 + len(unseen))
    )
    return offered, [Trial(np.array(u), rows) for u, rows in zip(unseen, tried, strict=True)]


def _generate(study: Study) -> None:
    import numpy as np
    import pandas as pd

    from specimenflow.parallel import fan_out
    from specimenflow.stages.split import read_partitions
    from specimenflow.synthesis.trials import plan_trials

    contract, settings, folder = study.contract, study.settings.generate, study.output("generate")
    real = pd.read_parquet(study.output("validate") / "rows.parquet")
    partitions, groups = read_partitions(study)

    unseen, refusals, learned_from = {}, {}, {}
    for partition in partitions:
        name, side = partition.name, partition.training_side
        unseen[name], refusals[name] = plan_trials(
            real[contract.inputs].iloc[side], groups[side], settings
        )
        if unseen[name]:
            learned_from[name, 0] = side
            for number, left_out in enumerate(unseen[name], start=1):
                learned_from[name, number] = np.delete(side, left_out)

    jobs = [(real.iloc[at], groups[at], contract, settings) for at in learned_from.values()]
    tables = []
    for (name, number), rows in zip(learned_from, fan_out(_make, jobs, "Generators"), strict=True):
        tables.append(rows.assign(**{MARK: True, _PARTITION: name, _TRIAL: number}))
        if rows.empty:
            unseen[name] = []
            refusals[name] = (
                "no synthetic row met the contract's rules. Where a rule fixes one column by "
                "others, give that column a formula"
            )
    if tables:
        pd.concat(tables).to_parquet(folder / "synthetic.parquet", index=False)
    write_json(folder / "trials.json", unseen)
    study.write_summary(
        "generate",
        {
            "headline": f"{len(jobs)} generators fitted ({settings.method})",
            "enabled": True,
            "settings": settings.model_dump(),
            "refusals": refusals,
        },
    )


def _make(job: "tuple[pd.DataFrame, np.ndarray, Contract, GenerateSettings]") -> "pd.DataFrame":
    from specimenflow.synthesis.generator import make_rows

    real, groups, contract, settings = job
    return make_rows(real, contract, settings, groups)
