"""Predictions from a stored model, with onnxruntime and none of the libraries that trained it."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from specimenflow.errors import UserError, suggest
from specimenflow.evaluation.domain import Domain
from specimenflow.models.card import Card
from specimenflow.quality.contract import Contract

if TYPE_CHECKING:
    import onnxruntime

GROUP = "_group"
LEVEL = "_level"
OUTPUTS = ("prediction", "lower", "upper")
_BATCH = 512  # a Gaussian process holds this many rows times its training rows in memory


def curve_axis(contract: Contract) -> str | None:
    """The input that runs along each curve, in a study of whole curves."""
    return contract.curves.axis if contract.curves and contract.models_whole_curve else None


class StoredModel:
    """A model as `specimenflow.load` returns it.

    Methods take a table of the raw inputs (`card.contract.raw_inputs`), in the contract's units.
    Derived inputs are always computed afresh, and other columns are ignored.
    """

    def __init__(self, graph: bytes, card: Card, rows: pd.DataFrame) -> None:
        self.graph = graph
        self.card = card
        self.rows = rows

    def __repr__(self) -> str:
        contract = self.card.contract
        return f"<model of {contract.label(contract.target)} from {', '.join(contract.raw_inputs)}>"

    def predict(self, X: Any) -> np.ndarray:
        return self.outputs(X)["prediction"].to_numpy()

    def predict_interval(self, X: Any, level: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Bounds that should hold `level` of new results (by default, the study's level)."""
        outputs = self.outputs(X, level)
        return outputs["lower"].to_numpy(), outputs["upper"].to_numpy()

    def in_domain(self, X: Any) -> np.ndarray:
        """Whether each row is like the tested ones. `reasons` says why not."""
        return self.reasons(X) == ""

    def reasons(self, X: Any) -> np.ndarray:
        """Why each row is outside the model's domain; "" for a row inside."""
        contract = self.card.contract
        return self.domain.reasons(contract.derive(self.inputs(X))[contract.inputs])

    def outputs(self, X: Any, level: float | None = None) -> pd.DataFrame:
        """`prediction`, `lower` and `upper` for each row, from one pass through the graph."""
        if level is not None and not 0 < level < 1:
            raise UserError(f"The level must lie between 0 and 1, such as 0.9, but it is {level}.")
        table = self.inputs(X)
        columns = {
            name: (column if column.dtype == float else column.where(column.notna(), "")).to_numpy()
            for name, column in table.items()
        }
        asked = {LEVEL: np.array(level or self.card.level, dtype=float)}
        results = np.empty((len(OUTPUTS), len(table)))
        for start in range(0, len(table), _BATCH):
            part = slice(start, start + _BATCH)
            batch = {name: values[part] for name, values in columns.items()}
            results[:, part] = self._session.run(OUTPUTS, batch | asked)
        return pd.DataFrame(results.T, columns=OUTPUTS, index=table.index)

    def inputs(self, X: Any) -> pd.DataFrame:
        """The raw inputs of `X`: numbers as floats, categories as text, absent amounts as zero."""
        contract = self.card.contract
        given = self._as_table(X)
        table = {}
        for name in contract.raw_inputs:
            column = contract.columns[name]
            if name not in given and column.absent != "zero":
                raise UserError(
                    f'The model needs the column "{name}". {suggest(name, map(str, given))}'
                )
            values = given[name] if name in given else pd.Series(np.nan, index=given.index)
            if column.type == "category":
                table[name] = values.astype("string[python]").to_numpy(object, na_value=None)
            else:
                blank = 0.0 if column.absent == "zero" else np.nan
                table[name] = pd.to_numeric(values).to_numpy(float, na_value=blank)
        return pd.DataFrame(table, index=given.index)

    @cached_property
    def domain(self) -> Domain:
        contract = self.card.contract
        units = {name: column.unit for name, column in contract.columns.items()}
        tested = contract.derive(self.inputs(self.rows))[contract.inputs]
        return Domain.fit(tested, self.rows[GROUP], units)

    def _as_table(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            return X
        if isinstance(X, Mapping | pd.Series):
            columns = dict(X)
            return pd.DataFrame(columns if any(map(np.ndim, columns.values())) else [columns])
        table, names = pd.DataFrame(X), self.card.contract.raw_inputs
        if not isinstance(table.columns, pd.RangeIndex):
            return table
        if table.shape[1] != len(names):
            raise UserError(
                f"An array needs one column for each of {', '.join(names)}, "
                f"but this one has {table.shape[1]}."
            )
        return table.set_axis(names, axis=1)

    @cached_property
    def _session(self) -> "onnxruntime.InferenceSession":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # it would warn that the level can be overridden
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
