"""From evolved features to the inputs that follow a model's others."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.features.kinds import Feature, Formula, feature_content, feature_from_content
from evoensemble.members.families.encoding import KNOTS, SAMPLE_ROWS, knots_of, normal_scores
from evoensemble.members.families.target_encoding import TargetMeans, averaged_targets

FeatureSet = tuple[int, ...]
"""The numbers of some features, in the order in which a model reads them."""


@dataclass(frozen=True)
class EncodedFeature:
    """A formula is given by its rank on a bell curve, and a key by its target means.

    Attributes
    ----------
    feature : Formula or Key
    gain : float
        The share of the loss that it removed on the rows that confirmed it.
    knots : ndarray of shape (KNOTS,), optional
        A formula's quantiles.
    means : TargetMeans, optional
        A key's, once they are fitted.
    """

    feature: Feature
    gain: float
    knots: np.ndarray | None = None
    means: TargetMeans | None = None

    @classmethod
    def of(cls, feature: Feature, gain: float, columns: np.ndarray) -> Self:
        """Fitted as far as no label is needed, so that all folds may share the result."""
        if not isinstance(feature, Formula):
            return cls(feature, gain)
        values = feature.values(columns[:: math.ceil(len(columns) / SAMPLE_ROWS)])
        return cls(feature, gain, knots=knots_of(values[np.isfinite(values)]))

    @cached_property
    def _normal_scores(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.knots is not None
        return normal_scores(self.knots)

    def inputs(self, columns: np.ndarray) -> np.ndarray:
        """(rows, inputs) float32, for new rows. A formula without a value counts as its median."""
        values = self.feature.values(columns)
        if self.knots is None:
            assert self.means
            return self.means.inputs(values)
        values[np.isnan(values)] = self.knots[KNOTS // 2]
        return np.interp(values, *self._normal_scores).astype(np.float32)[:, None]

    def content(self) -> dict[str, Any]:
        means = vars(self.means) if self.means else None
        return {"feature": feature_content(self.feature), "gain": self.gain, "knots": self.knots, "means": means}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        means = TargetMeans(**content["means"]) if content["means"] else None
        return cls(feature_from_content(content["feature"]), content["gain"], content["knots"], means)


@dataclass(frozen=True)
class FeatureEncoder:
    """All the evolved features of a fit. By default there are none.

    Attributes
    ----------
    features : dict of EncodedFeature
        By their numbers.
    by_fold : tuple of FeatureSet
        Those that each fold's models see.
    for_refit : FeatureSet
        Those that a model of all the rows sees.
    """

    features: dict[int, EncodedFeature] = field(default_factory=dict)
    by_fold: tuple[FeatureSet, ...] = ()
    for_refit: FeatureSet = ()

    def fit_transform(self, rows: Rows, folds: np.ndarray, wanted: FeatureSet) -> tuple[Self, dict[int, np.ndarray]]:
        """With the keys' means from these `rows`, and the rows' own `wanted` inputs, out of `folds` (rows,)."""
        if not self.features:
            return self, {}
        outputs = rows.target.outputs
        targets = averaged_targets(rows.labels, outputs)
        features = dict(self.features)
        inputs = {}
        for number, encoded in self.features.items():
            if encoded.knots is None:
                keys = encoded.feature.values(rows.raw)
                means, inputs[number] = TargetMeans.fit(keys, targets, outputs > 1, folds, rows.relative_weights)
                features[number] = replace(encoded, means=means)
            elif number in wanted:
                inputs[number] = encoded.inputs(rows.raw)
        return replace(self, features=features), {number: inputs[number] for number in wanted}

    def inputs(self, columns: np.ndarray, wanted: FeatureSet) -> dict[int, np.ndarray]:
        """For each of the `wanted`, the inputs (rows, inputs) of new rows."""
        return {number: self.features[number].inputs(columns) for number in wanted}

    def only(self, numbers: Iterable[int]) -> Self:
        """For predicting with these features alone."""
        return type(self)({number: self.features[number] for number in numbers})

    def content(self) -> dict[str, Any]:
        features = [(number, encoded.content()) for number, encoded in self.features.items()]
        return {"features": features, "by_fold": self.by_fold, "for_refit": self.for_refit}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        return cls(
            features={number: EncodedFeature.from_content(encoded) for number, encoded in content["features"]},
            by_fold=tuple(map(tuple, content["by_fold"])),
            for_refit=tuple(content["for_refit"]),
        )
