"""The graph of a whole model of a table: from the raw columns, through the members and the combiner, to the answer."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.targets import RegressionTarget
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.base import Members, reads_columns
from evoensemble.models.onnx.columns import Columns
from evoensemble.models.onnx.combiners import CombinerInputs, combined
from evoensemble.models.onnx.families import mixed
from evoensemble.models.onnx.graph import Graph, Tensor, exporter
from evoensemble.models.onnx.mlp import folded, layers
from evoensemble.models.onnx.neat import neat

MEMBERS: dict[str, Callable[[Any, Tensor], Tensor]] = {"neat": neat, "layers": layers, "folded": folded, "mixed": mixed}
"""For each kind of member, the function from their inputs to their outputs, of shape (rows, members, outputs)."""


def classifier_graph(
    members: Members,
    combiner: Combiner,
    preprocessing: Preprocessing,
    *,
    classes: np.ndarray,
    positive: int,
    threshold: float | None,
) -> Graph:
    """A graph with the outputs `label` (rows,) and `probabilities` (rows, classes).

    The parameters are the attributes of a `ClassificationModel`.
    """
    probabilities = _ensemble_outputs(members, combiner, preprocessing, output_count=len(classes))
    graph = probabilities.graph
    labels = _as_labels(classes)
    if threshold is None:
        graph.output("label", probabilities.argmax().look_up(labels))
    else:
        is_positive = (probabilities.take(positive) >= threshold).astype(np.int64)
        negative = 1 - positive
        graph.output("label", is_positive.look_up(labels[[negative, positive]]))
    graph.output("probabilities", probabilities.astype(np.float32), len(labels))
    graph.note("classes", json.dumps(labels.tolist(), ensure_ascii=False))
    if len(labels) == 2:
        graph.note("pos_label", json.dumps(labels.tolist()[positive], ensure_ascii=False))
    return graph


def regressor_graph(
    members: Members, combiner: Combiner, preprocessing: Preprocessing, units: RegressionTarget
) -> Graph:
    """A graph with the output `prediction` (rows,), in the target's `units`."""
    standardised = _ensemble_outputs(members, combiner, preprocessing, output_count=1).take(0)
    predictions = units.centre + units.spread * standardised
    if units.floor is not None:
        predictions = predictions.at_least(units.floor)
    predictions.graph.output("prediction", predictions)
    return predictions.graph


def _ensemble_outputs(members: Members, combiner: Combiner, preprocessing: Preprocessing, output_count: int) -> Tensor:
    """(rows, outputs), in a new graph that has an input for each column."""
    graph = Graph([column.name for column in preprocessing.schema.used])
    columns = Columns(graph, preprocessing)
    features = columns.encoded()
    member_inputs = columns.unencoded() if reads_columns(members) else features
    export_members = exporter(MEMBERS, members.kind, "kind of member")
    outputs = export_members(members, member_inputs)
    return combined(combiner, CombinerInputs(outputs, output_count, members.vote, features))


def _as_labels(classes: np.ndarray) -> np.ndarray:
    """Numbers and booleans keep their type, and all else becomes text."""
    labels = np.array(classes.tolist())
    return labels if labels.dtype.kind in "biuf" else np.array([str(name) for name in classes], object)
