"""How much each feature counts in the ridge fit: its kind's share, raised by how much of it the targets explain."""

from dataclasses import dataclass

import numpy as np

from zoo.networks.arrays import Array, Ops
from zoo.training.signals.features import Kind


@dataclass(frozen=True)
class Emphasis:
    """A feature's prior variance grows as its F ratio to this `power`. The samples' is multiplied by `samples`."""

    power: float
    samples: float = 1.0


@dataclass(frozen=True)
class Selection:
    """The features that are kept, and the centre and factor of each. Together they have a variance of 1."""

    columns: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    shares: dict[str, float]

    def __call__(self, features: Array, ops: Ops = np) -> Array:
        kept = ops.take(features, self.columns, axis=1)
        kept -= self.centre
        kept *= self.scale
        return kept


class Relevance:
    """The features of a sample of rows, ready to be weighed against the targets of any part of it."""

    def __init__(self, features: np.ndarray, kinds: list[Kind], y: np.ndarray) -> None:
        self._centre, self._kinds, self._y = features.mean(axis=0, dtype=np.float64).astype(features.dtype), kinds, y
        self._centred = features - self._centre
        self._squares = self._centred**2
        self._deviations = np.sqrt(self._squares.mean(axis=0))
        self._scale = np.empty_like(self._deviations)
        for kind in kinds:
            own = self._deviations[kind.columns]
            # Each kind gets a variance near its share, without magnifying a feature that barely varies.
            least = 0.1 * np.median(own) + 0.005 * (1 + np.abs(self._centre[kind.columns]))
            self._scale[kind.columns] = np.sqrt(kind.share / len(own)) / (own + least)

    def ratios(self, weights: np.ndarray) -> np.ndarray:
        """R²/(1 - R²), softened at both ends, for each feature's linear regression on the targets of weighted rows.

        For classes that is Fisher's ratio of the variance between them to the variance within.
        """
        weights, dtype = weights / weights.sum(), self._centred.dtype
        roots = np.sqrt(weights)[:, None]
        basis, sizes, _ = np.linalg.svd((self._y - weights @ self._y) * roots, full_matrices=False)
        sums = np.vstack([weights, (basis[:, sizes > 1e-6] * roots).T]).astype(dtype) @ self._centred
        variance = weights.astype(dtype) @ self._squares - sums[0] ** 2
        explained = np.minimum((sums[1:] ** 2).sum(axis=0) / np.maximum(variance, 1e-12), 1)
        return (explained + 0.02) / (1.05 - explained)

    def select(self, ratios: np.ndarray, emphasis: Emphasis, most: int) -> Selection:
        scale = self._scale * ratios ** (emphasis.power / 2)
        for kind in self._kinds:
            scale[kind.columns] *= emphasis.samples**0.5 if kind.name == "samples" else 1
        variances = (scale * self._deviations) ** 2
        order = np.argpartition(-variances, min(most, len(scale)) - 1)
        variances[order[most:]] = 0
        columns, total = np.sort(order[:most]), max(float(variances.sum()), 1e-12)
        shares = dict.fromkeys((kind.name for kind in self._kinds), 0.0)
        for kind in self._kinds:
            shares[kind.name] += float(variances[kind.columns].sum()) / total
        return Selection(columns, self._centre[columns], scale[columns] / total**0.5, shares)
