"""Evolved features, as `EncodedFeature.inputs` gives them, and the two encodings that they share with columns."""

import numpy as np

from evoensemble.features.kinds import Formula, Key, KeyPart
from evoensemble.members.families.encoding import KNOTS, normal_scores
from evoensemble.members.families.feature_encoding import EncodedFeature
from evoensemble.members.families.target_encoding import TargetMeans
from evoensemble.models.onnx.graph import ML, Tensor, search_sorted


def feature_inputs(encoded: EncodedFeature, columns: Tensor) -> Tensor:
    """(rows, inputs), from float64 `columns`."""
    if isinstance(encoded.feature, Formula):
        assert encoded.knots is not None
        values = encoded.feature.compute(lambda position: columns.take([position]))
        return interpolated_ranks(values.replaced(values.is_nan(), encoded.knots[KNOTS // 2]), encoded.knots[None])
    assert encoded.means
    return target_means(encoded.means, _keys(encoded.feature, columns))


def _keys(key: Key, columns: Tensor) -> Tensor:
    """(rows,), as `Key.values`."""
    keys = _codes(key.parts[0], columns)
    for part in key.parts[1:]:
        keys = keys * part.size + _codes(part, columns)
    return keys


def _codes(part: KeyPart, columns: Tensor) -> Tensor:
    """(rows,), as `KeyPart.codes`."""
    values = columns.take(part.column)
    if part.levels:
        return values.astype(np.int64) + 1
    starts = np.full((1, 2 ** (len(part.edges) + 1).bit_length()), np.nan)  # no value reaches the padding
    starts[0, : len(part.edges) + 1] = [-np.inf, *part.edges]
    return (search_sorted(values, starts) + 1).replaced(values.is_nan(), 0)


def target_means(means: TargetMeans, keys: Tensor) -> Tensor:
    """As `TargetMeans.inputs`."""
    positions = keys.apply(
        "LabelEncoder",
        domain=ML,
        keys_int64s=means.keys.tolist(),
        values_int64s=range(len(means.keys)),
        default_int64=-1,
    )
    return positions.look_up(means.table)


def interpolated_ranks(values: Tensor, knots: np.ndarray) -> Tensor:
    """As `np.interp` on each column's `normal_scores`: find the straight piece that a value lies on, and follow it."""
    starts = np.full(knots.shape, np.inf)
    heights = np.zeros(knots.shape)
    slopes = np.zeros(knots.shape)
    for column, column_knots in enumerate(knots):
        x, y = normal_scores(column_knots)
        starts[column, : len(x)] = x
        heights[column, : len(x)] = y
        slopes[column, : len(x) - 1] = np.diff(y) / np.diff(x.astype(np.float64))
    values = values.clip(knots[:, 0], knots[:, -1])
    piece = search_sorted(values, starts)
    distance = values - piece.look_up(starts.ravel())
    return piece.look_up(slopes.ravel()) * distance + piece.look_up(heights.ravel())
