"""Synthetic rows that keep a real table's zeros, distributions, correlations and contract."""

from typing import Any

import numpy as np
import pandas as pd

from specimenflow.errors import UserError, suggest
from specimenflow.models.encoding import check_target
from specimenflow.models.regressor import Regressor
from specimenflow.quality.checks import meets_contract, truth
from specimenflow.quality.contract import Contract
from specimenflow.quality.formulas import Formula
from specimenflow.quality.wording import count, listed
from specimenflow.synthesis.questions import Questions
from specimenflow.synthesis.samplers import fit_sampler
from specimenflow.synthesis.settings import GenerateSettings

FEWEST_ROWS = 5
_MOST_DRAWS = 10
# How far past the real rows' range a derived value may lie, as a share of that range.
_DERIVED_MARGIN = 0.1


def synthesize(
    table: pd.DataFrame,
    target: str,
    rows: int = 1000,
    random_state: int | None = 0,
    *,
    contract: Contract | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Make `rows` synthetic rows like those of `table`. No gate has judged them.

    `options` are those of the `generate` section, such as `method` and `targets`. With a study's
    `contract`, only its inputs and target are made, derived columns are recomputed and every row
    meets its rules. Rows of `table` with no target are left out.
    """
    if not isinstance(table, pd.DataFrame):
        raise UserError("synthesize needs a pandas DataFrame, such as read_table returns.")
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise UserError(f"More than one column is named {listed(repeated)}. Rename or drop them.")
    if contract and contract.target != target:
        raise UserError(f'The contract\'s target is "{contract.target}", not "{target}".')
    for name in [target, *(contract.raw_inputs if contract else [])]:
        if name not in table:
            hint = suggest(str(name), map(str, table.columns))
            raise UserError(f'The table has no column "{name}". {hint}')
    seed = np.random.SeedSequence().entropy if random_state is None else random_state
    settings = GenerateSettings.parse({"seed": seed, **options, "rows": rows}, "synthesize")

    real = table[table[target].notna()].copy()
    if len(real) < FEWEST_ROWS:
        raise UserError(
            f'The table has {count(len(real), "row")} with a value of "{target}", and a generator '
            f"needs at least {FEWEST_ROWS}."
        )
    real[target] = check_target(real[target])
    for name in real.select_dtypes("number"):
        if real[name].isin([np.inf, -np.inf]).any():
            raise UserError(f'"{name}" holds an infinite value. Correct it or leave it blank.')

    made = make_rows(real, target, settings, contract=contract)
    if len(made) < rows:
        raise UserError(
            f"Only {len(made):,} of the {rows:,} rows asked for met the contract's rules. If some "
            "columns must add up exactly, give one of them a formula."
        )
    kinds = {name: real[name].dtype for name in made if name in real}
    return made.astype(kinds).rename_axis("synthetic_row")


def make_rows(
    real: pd.DataFrame,
    target: str,
    settings: GenerateSettings,
    *,
    contract: Contract | None = None,
    groups: np.ndarray | None = None,
) -> pd.DataFrame:
    """Learn from `real` alone. There are fewer rows than asked if the contract refuses most."""
    if contract:
        drawn = [*contract.raw_inputs, target]
        real, inputs = contract.derive(real[drawn]), contract.inputs
    else:
        drawn = list(real)
        inputs = [name for name in drawn if name != target]
    if not (real[inputs].nunique(dropna=False) > 1).any():
        raise UserError(f'No column varies besides "{target}", so there are no new rows to make.')

    rng = np.random.default_rng(settings.seed)
    questions = Questions(real[drawn])
    sample = fit_sampler(questions.scores(), settings, rng)
    labeller = None
    if settings.targets == "model":
        limits = contract.columns[target] if contract else None
        labeller = Regressor(
            random_state=int(rng.integers(2**31)),
            bounds=(limits.min, limits.max) if limits else (None, None),
        ).fit(real[inputs], real[target], groups=groups)

    batches: list[pd.DataFrame] = []
    while sum(map(len, batches)) < settings.rows and len(batches) < _MOST_DRAWS:
        batch = questions.rows(questions.match_correlations(sample(settings.rows)))
        if contract:
            batch = contract.derive(batch)
        if labeller is not None:
            batch[target] = labeller.predict(batch[inputs])
        batches.append(_acceptable(batch, real, contract) if contract else batch)
    return pd.concat(batches, ignore_index=True).head(settings.rows)


def _acceptable(batch: pd.DataFrame, real: pd.DataFrame, contract: Contract) -> pd.DataFrame:
    batch = contract.derive(batch)
    kept = meets_contract(batch, contract)
    for condition in map(Formula, contract.filters):
        if all(name in batch for name in condition.columns):
            kept &= truth(condition, batch)
    # Plausible amounts can still make a wild ratio, such as much water over almost no cement.
    for name in contract.formulas.keys() & set(batch):
        low, high = real[name].min(), real[name].max()
        margin = _DERIVED_MARGIN * (high - low or abs(high))
        unknown = batch[name].isna() & real[name].isna().any()
        kept &= (batch[name].between(low - margin, high + margin) | unknown).to_numpy()
    return batch[kept]
