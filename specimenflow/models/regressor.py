"""The default model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from specimenflow.models.blend.trees import forest_to_graph
from specimenflow.models.conformal import Bounds, Calibration, held_out_folds, physical_bounds
from specimenflow.models.encoding import TableRegressor, check_target
from specimenflow.models.synthetic import Synthetic

if TYPE_CHECKING:
    from specimenflow.models.graph import Graph


class Regressor(TableRegressor):
    """Extra trees, with intervals calibrated on held-out groups."""

    def __init__(self, random_state: int | None = 0, bounds: Bounds = (None, None)) -> None:
        self.random_state = random_state
        self.bounds = bounds

    def fit(self, X: Any, y: Any, groups: Any = None, synthetic: Synthetic | None = None) -> Self:
        x, y, groups = self._encode_training(X, y, groups)
        weights, errors = np.ones(len(y)), np.zeros(len(y))
        for held in held_out_folds(groups, 4, np.random.default_rng(self.random_state)):
            if not held.all():
                forest = ExtraTreesRegressor(12, random_state=self.random_state)
                errors[held] = y[held] - forest.fit(x[~held], y[~held]).predict(x[held])
        self.calibration_ = Calibration.fit(errors, groups, physical_bounds(y, self.bounds))
        self.notes_ = self.calibration_.notes()
        if synthetic is not None:
            x, y = np.r_[x, self._encode(synthetic.X)], np.r_[y, check_target(synthetic.y)]
            weights = np.r_[weights, np.full(len(synthetic.y), synthetic.weight)]
        self.forest_ = ExtraTreesRegressor(40, random_state=self.random_state).fit(x, y, weights)
        return self

    def predict(self, X: Any) -> np.ndarray:
        x = self._encode(X)
        return self.calibration_.clip(self.forest_.predict(x))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        prediction = self.predict(X)
        return self.calibration_.interval(prediction, level)

    def to_graph(self, graph: "Graph", columns: Mapping[str, str]) -> tuple[str, str, str]:
        x = self.encoder_.to_graph(graph, columns)
        return self.calibration_.to_graph(graph, forest_to_graph(graph, x, self.forest_))
