"""Gives every ingested row one fate: kept, or left out for a stated reason."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from specimenflow.errors import UserError
from specimenflow.origin import FILE, PROBLEM, ROW, SHEET, place
from specimenflow.quality.contract import Contract
from specimenflow.quality.schema import find_faults
from specimenflow.quality.selection import describe, excluded_by, nearest_match, passes_filter
from specimenflow.quality.wording import count

FATES = ("kept", "quarantined", "pending", "excluded", "filtered", "held")


@dataclass
class Screening:
    """`table` has its derived columns; `fate` and `reason` have an entry for each of its rows."""

    table: pd.DataFrame
    fate: pd.Series
    reason: pd.Series
    left_out: list[dict[str, Any]]
    notes: list[str]

    def rows(self, *fates: str) -> pd.DataFrame:
        return self.table[self.fate.isin(fates)].drop(columns=PROBLEM)

    @property
    def counts(self) -> dict[str, int]:
        return {"read": len(self.table)} | {fate: int((self.fate == fate).sum()) for fate in FATES}

    def quarantine(self) -> pd.DataFrame:
        """The quarantined and held rows: where each is, why it was left out, and its values."""
        rows = self.rows("quarantined", "held")
        front = rows[[FILE, SHEET, ROW]].set_axis(["file", "sheet", "row"], axis=1)
        front = front.assign(status=self.fate[rows.index], reason=self.reason[rows.index])
        return pd.concat([front, rows.drop(columns=[FILE, SHEET, ROW])], axis=1)

    def settle(self, rows: Any, fate: str) -> int:
        """Give `fate` to those of the marked rows that are still kept, and count them."""
        moved = rows & (self.fate == "kept")
        self.fate[moved] = fate
        return int(moved.sum())


def screen_rows(table: pd.DataFrame, contract: Contract, where: str) -> Screening:
    """Apply exclusions, filters and the schema, in that order. `where` names the contract's file."""
    table = contract.derive(table).reset_index(drop=True)
    fate = pd.Series("kept", index=table.index, dtype=object)
    screening = Screening(table, fate, table[PROBLEM].copy(), [], [])

    for exclusion in contract.exclude:
        matched = excluded_by(table, exclusion)
        what, rows = describe(exclusion), screening.settle(matched, "excluded")
        screening.left_out.append({"left out": what, "rows": rows, "reason": exclusion.reason})
        if matched.any():
            screening.notes.append(f"Excluded {what} ({count(rows, 'row')}): {exclusion.reason}")
        else:
            screening.notes.append(
                f"The exclusion of {what} matches no row that was read. "
                + nearest_match(table, exclusion)
            )
    for text in contract.filters:
        rows = screening.settle(~passes_filter(table, text), "filtered")
        screening.left_out.append({"left out": f"not ({text})", "rows": rows, "reason": "filter"})
        screening.notes.append(f'The filter "{text}" leaves out {count(rows, "row")}.')

    pending = table[contract.target].isna() & (table[PROBLEM] == "")
    if rows := screening.settle(pending, "pending"):
        screening.notes.append(f"Pending, with no {contract.target} yet: {count(rows, 'row')}.")

    faults = find_faults(table[fate == "kept"], contract, where).reindex(table.index, fill_value="")
    joint = np.where((faults != "") & (screening.reason != ""), "; ", "")
    screening.reason += joint + faults
    screening.settle(screening.reason != "", "quarantined")
    return screening


def stop_if_unusable(screening: Screening, most_quarantined: float, quarantine_file: str) -> None:
    """Raise if too large a share of the judged rows is quarantined, or if no row is left."""
    counts = screening.counts
    bad, judged = counts["quarantined"], counts["quarantined"] + counts["kept"]
    if bad and (bad > most_quarantined * judged or bad == judged):
        first = screening.rows("quarantined").head(5)
        lines = [f"  {place(row)}: {screening.reason[label]}" for label, row in first.iterrows()]
        raise UserError(
            f"{bad:,} of {count(judged, 'row')} ({bad / judged:.0%}) failed validation, and "
            f"validate.max_quarantined allows {most_quarantined:.0%}:\n"
            + "\n".join(lines)
            + f"\n{quarantine_file} lists them all. Correct the files or the contract, or "
            "exclude the rows there."
        )
    if not judged:
        fates = ", ".join(f"{counts[fate]:,} {fate}" for fate in FATES if counts[fate])
        raise UserError(
            " ".join([f"No row is left to learn from ({fates or 'none read'}).", *screening.notes])
        )
