"""How well a kernel's settings explain the rows: the log posterior and its gradient."""

from dataclasses import dataclass

import numpy as np

from specimenflow.models.blend.kernel import Inputs, Kernel, Points, Settings
from specimenflow.models.blend.matrices import Matrices, invert
from specimenflow.models.blend.scales import PowerScale

# Each row's noise has its own size, with the prior that makes errors Student's t.
_NOISE_DEGREES = 4
# Single precision halves the time, but will do only while the noise hides its rounding errors.
_SINGLE_PRECISION_ROWS, _SINGLE_PRECISION_NOISE = 200, 2e-3
_POWERS = (0.05, 1.25)


@dataclass(frozen=True)
class Prior:
    """What a process believes before it sees the target."""

    power: float  # of the target's Box-Cox transform; 1 is no transform and is not adjusted
    rough: float  # log variance of the rough surface, where the smooth one's is 0
    rough_rate: float  # how much faster it changes, as a logarithm
    rate_doubt: float  # how far inputs may differ in importance
    swell_doubt: float  # how far the size of surfaces and noise may vary with the inputs
    sums: int  # how many weighted sums of inputs to learn
    knee: float  # how near to straight each input starts, as a logarithm

    def normals(self, inputs: Inputs, rows: int) -> dict[str, tuple[np.ndarray, float]]:
        """The mean and standard deviation of each setting."""
        columns = len(inputs.typical_rise)
        sums = self.sums if len(inputs.amounts) > 2 else 0
        features = columns + sums
        rate = -0.5 * np.log(features)
        return {
            "knee": (np.log(inputs.typical_rise) + self.knee, 1.5),
            "sums": (np.zeros((len(inputs.amounts), sums)), 1.0),
            "slope": (np.full(features, rate - 0.6), 0.75),
            "curve": (np.full(columns, rate - 0.6), 0.75),
            "smooth_rate": (np.full(features, rate), self.rate_doubt),
            "rough_rate": (np.full(columns, rate + 0.9 + self.rough_rate), self.rate_doubt),
            "smooth": (np.zeros(1), 1.5),
            "rough": (np.full(1, self.rough), 1.5),
            "swell": (np.zeros(features), self.swell_doubt),
            # A group's own offset, and its own rough surface.
            "group": (np.full(2, -3.0), 2.0),
            "noise": (np.full(1, -3.0), 2.0),
            "power": (np.full(1, self.power), 0.0 if self.power == 1 else 0.2),
            "row_noise": (np.zeros(rows), 2.0),
        }


def target_scale(y: np.ndarray, settings: Settings) -> PowerScale:
    return PowerScale(y, float(np.clip(settings["power"][0], *_POWERS)))


def same_group_pairs(groups: np.ndarray) -> tuple[np.ndarray, ...]:
    """The pairs of rows that share a group effect: none if every row stands alone."""
    if len(np.unique(groups)) == len(groups):
        return np.arange(0), np.arange(0)
    return np.nonzero(groups[:, None] == groups)


class Evidence:
    """The negative log posterior, as a function of the settings' distances from the prior."""

    def __init__(
        self, prior: Prior, inputs: Inputs, x: np.ndarray, y: np.ndarray, groups: np.ndarray
    ) -> None:
        self.inputs, self.x, self.y = inputs, x, y
        self._pairs = same_group_pairs(groups)
        self._normals = prior.normals(inputs, len(y))
        self.names = np.concatenate(
            [[name] * mean.size for name, (mean, _) in self._normals.items() if mean.size]
        )
        self._mean = np.concatenate([mean.ravel() for mean, _ in self._normals.values()])
        doubt = np.array([self._normals[name][1] for name in self.names])
        # Settings move in steps of at most 1, which keeps the search well conditioned.
        self._step = np.where(self.names == "row_noise", doubt, np.minimum(doubt, 1))
        self.prior_spread = np.maximum(doubt, 1)
        self._ends = np.cumsum([mean.size for mean, _ in self._normals.values()])
        self._spaces = {kind: Matrices(len(y), kind) for kind in (np.float32, np.float64)}

    def settings(self, position: np.ndarray) -> Settings:
        values = np.split(self._mean + position * self._step, self._ends[:-1])
        return {
            name: value.reshape(mean.shape)
            for (name, (mean, _)), value in zip(self._normals.items(), values, strict=True)
        }

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        settings = self.settings(position)
        loss, slopes = self._misfit(Kernel(self.inputs, settings, self.x))
        rows = settings["row_noise"]
        loss += _NOISE_DEGREES / 2 * np.sum(rows + np.exp(-rows) - 1)
        slopes["row_noise"] += _NOISE_DEGREES / 2 * (1 - np.exp(-rows))
        gradient = np.concatenate([np.ravel(slopes[name]) for name in settings]) * self._step
        pull = np.where(self.names == "row_noise", 0, position / self.prior_spread**2)
        return loss + pull @ position / 2, gradient + pull

    def _misfit(self, kernel: Kernel) -> tuple[float, dict[str, np.ndarray]]:
        """The negative log marginal likelihood and its derivative by each setting."""
        size, pairs = kernel.size, self._pairs
        points, scale = kernel.place(self.x), target_scale(self.y, kernel.settings)
        scores, rows = scale(self.y), len(self.y)
        noise = size["noise"] * size["row_noise"] * points.swell**2
        single = rows > _SINGLE_PRECISION_ROWS and np.median(noise) > _SINGLE_PRECISION_NOISE
        space = self._spaces[np.float32 if single else np.float64]
        smooth, smooth_fall, rough = space.correlations(points)
        local = np.multiply(smooth, size["smooth"].item(), out=space.local)
        local += np.multiply(rough, size["rough"].item(), out=space.scratch)
        local[pairs] += size["group"][0] + size["group"][1] * rough[pairs]
        covariance = space.product(points.trend, points.trend.T, space.covariance)
        covariance += space.swollen(local, points.swell, space.scratch)
        covariance[np.diag_indices(rows)] += noise
        inverse, weights, half_log_determinant = invert(covariance, scores, space.scratch)
        loss = scores @ weights / 2 + half_log_determinant + rows * np.log(scale.standard.spread)

        # Twice the derivative by the covariance (Rasmussen and Williams 2006, equation 5.9).
        by_covariance = inverse
        by_covariance -= np.outer(weights, weights, out=space.scratch)
        by_noise = noise * by_covariance.diagonal() / 2
        by_trend = by_covariance @ points.trend.astype(inverse.dtype)
        by_local = space.swollen(by_covariance, points.swell, by_covariance)
        by_swell = np.einsum("ij,ij->i", by_local, local) + 2 * by_noise
        slopes = {
            "smooth": size["smooth"] * np.vdot(by_local, smooth) / 2,
            "rough": size["rough"] * np.vdot(by_local, rough) / 2,
            "group": size["group"] * [by_local[pairs].sum(), by_local[pairs] @ rough[pairs]] / 2,
            "noise": by_noise.sum(),
            "row_noise": by_noise,
            "power": np.zeros(1),
        }
        if scale.bent and _POWERS[0] < scale.power < _POWERS[1]:
            change = scale.change_with_power(self.y)
            stretch = np.mean(change * scores)
            slopes["power"] = weights @ (change - scores * stretch) + rows * stretch
        rough[pairs] *= 1 + size["group"][1] / size["rough"][0]
        by_smooth = size["smooth"] * _by_place(by_local, smooth_fall, points.smooth)
        by_rough = size["rough"] * _by_place(by_local, rough, points.rough)
        by_points = Points(None, by_trend, by_smooth, by_rough, by_swell)
        return float(loss), slopes | self._by_placing(kernel, points, by_points)

    def _by_placing(self, kernel: Kernel, points: Points, by: Points) -> dict[str, np.ndarray]:
        """Carry derivatives by the points back to the settings that placed them."""
        size, source, features = kernel.size, self.inputs.ramps.source, points.features
        columns, width = self.x.shape[1], features.shape[1]
        by_feature = by.trend[:, :width] * size["slope"] + by.smooth * size["smooth_rate"]
        by_feature += np.outer(by.swell, kernel.settings["swell"])
        by_raw = by_feature - by_feature.mean(axis=0)
        by_raw = (by_raw - features * np.mean(by_raw * features, axis=0)) / kernel.standard.spread
        by_trend_size = np.sum(by.trend * points.trend, axis=0)
        knee_share = size["knee"] / (self.inputs.rise(self.x) + size["knee"])
        by_sum = by_raw[:, columns:] / kernel.sums(self.x)
        return {
            "knee": np.sum(by_raw[:, :columns] * knee_share, axis=0),
            "sums": self.inputs.shares(self.x).T @ by_sum * size["sums"],
            "slope": by_trend_size[:width],
            "curve": np.bincount(source, by_trend_size[width:-1]),
            "smooth_rate": np.sum(by.smooth * points.smooth, axis=0),
            "rough_rate": np.bincount(source, np.sum(by.rough * points.rough, axis=0)),
            "swell": by.swell @ features,
        }


def _by_place(by_local: np.ndarray, fall: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The derivative by each row's place, for a correlation that falls with distance."""
    pull = np.multiply(fall, by_local, out=fall)
    np.fill_diagonal(pull, 0)
    pulled = pull @ np.c_[places, np.ones(len(places))].astype(pull.dtype)
    return pulled[:, :-1] - pulled[:, -1:] * places
