"""The report's sections on the data, its split and the model's making, from stage summaries."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from specimenflow.origin import FILE
from specimenflow.quality.contract import Contract
from specimenflow.quality.wording import count
from specimenflow.reporting.advice import tested_range
from specimenflow.reporting.blocks import Block, Bullets, Link, Section, Table, Text

Summary = dict[str, Any]

_FATES = {
    "quarantined": "quarantined for breaking the contract",
    "held": "in batches held back",
    "pending": "still waiting for a result",
    "excluded": "excluded on purpose",
    "filtered": "left out by a filter",
}
_METHODS = {
    "folds": "were dealt into folds, and each fold was predicted by a model fitted on the others",
    "holdout": "were divided into a part to learn from and a part to test on",
    "leave-one-group-out": "were each predicted by a model fitted on the others",
    "test-file": "of the test files were predicted by a model fitted on the other files",
}


def range_section(contract: Contract, rows: pd.DataFrame) -> Section:
    names = [*contract.inputs, contract.target]
    table = pd.DataFrame(
        {
            "Column": names,
            "Role": [contract.columns[name].role for name in contract.inputs] + ["predicted"],
            "Tested": [tested_range(rows[name], contract) for name in names],
            "Different values": rows[names].nunique().tolist(),
            "Blank (%)": (100 * rows[names].isna().mean()).round(1).tolist(),
        }
    )
    text = (
        "The model has evidence only inside these ranges, and only for combinations like those "
        "tested: inputs can each be in range and still make something that nobody has made. "
        "`specimenflow predict` checks both, and sets `in_domain` to false where either fails."
    )
    return Section("Where it applies", [Text(text), Table("Tested ranges", table)])


def data_section(
    contract: Contract, rows: pd.DataFrame, reading: Iterable[Summary], validation: Summary
) -> Section:
    """`reading` holds the summaries of the stages before validation."""
    counts = validation["counts"]
    lost = [f"{counts[fate]:,} {words}" for fate, words in _FATES.items() if counts.get(fate)]
    account = (
        f"Of {count(counts['read'], 'row')} read, {counts['kept']:,} were used. "
        f"The rest: {'; '.join(lost)}."
        if lost
        else f"All {count(counts['read'], 'row')} read met the contract and were used."
    )
    faulty = counts["quarantined"] or counts.get("held")
    blocks: list[Block] = [Text(account, "warning" if faulty else "plain")]
    blocks += summary_blocks([*reading, validation])
    if not contract.curves and rows[FILE].nunique() > 1:
        files = rows[FILE].value_counts().sort_index().rename_axis("File").to_frame("Rows used")
        blocks.append(Table("Files", files))
    if counts["quarantined"]:
        blocks.append(Link("Every quarantined row, with its reasons", "quarantine.csv"))
    blocks.append(Link("The batch checks in full", "data-docs/index.html"))
    return Section("The data", blocks)


def split_section(split: Summary, held_out: str) -> Section:
    named = "" if split["held_out"] == held_out else f" ({split['held_out']})"
    text = (
        f"The {held_out}{named} {_METHODS[split['method']]}. Scaling, tuning and the width of the "
        "ranges were all learned without the test rows. The model handed over was then fitted on "
        "every row."
    )
    return Section("How it was tested", [Text(text), *summary_blocks([split])])


def model_section(
    status: str,
    against_previous: pd.DataFrame,
    summaries: Iterable[Summary],
    record: dict[str, str],
) -> Section:
    """`record` is what it takes to make the model again: its name, seeds and libraries."""
    blocks: list[Block] = [Text(status), *summary_blocks(summaries)]
    if not against_previous.empty:
        blocks.append(Table("Against the version before", against_previous))
    blocks.append(Table("Record", pd.DataFrame(record.items(), columns=["Item", "Value"])))
    return Section("The model", blocks)


def summary_blocks(summaries: Iterable[Summary]) -> list[Block]:
    """The notes of some stages as one list, then their tables."""
    notes: list[str] = []
    tables: list[Block] = []
    for summary in summaries:
        notes += summary["notes"]
        for caption, rows in summary.get("tables", {}).items():
            if rows:
                tables.append(Table(caption, pd.DataFrame(rows)))
    return [Bullets(list(dict.fromkeys(notes))), *tables] if notes else tables
