"""The graph of a whole model."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from evoensemble.data.targets import Numbers
from evoensemble.members.base import reads_columns
from evoensemble.models.classifier import Model
from evoensemble.models.onnx.columns import Columns
from evoensemble.models.onnx.combiners import Poll, combined
from evoensemble.models.onnx.families import mixed
from evoensemble.models.onnx.graph import Graph, Tensor, exporter
from evoensemble.models.onnx.mlp import folded, layers
from evoensemble.models.onnx.neat import neat
from evoensemble.models.onnx.policy import policy_graph
from evoensemble.models.policy import Policy
from evoensemble.models.regressor import RegressionModel
from evoensemble.utils.errors import UserError

MEMBERS: dict[str, Callable[[Any, Tensor], Tensor]] = {"neat": neat, "layers": layers, "folded": folded, "mixed": mixed}
"""Each gives (rows, members, outputs)."""


def graph_of(model: object) -> Graph:
    if isinstance(model, Policy):
        return policy_graph(model)
    if isinstance(model, Model):
        return _classifier(model)
    if isinstance(model, RegressionModel):
        return _regressor(model)
    raise UserError(
        f"{type(model).__name__} cannot be exported to ONNX. Only evolved ensembles can: those of `evoensemble fit`, "
        "EvolvedEnsembleClassifier, EvolvedEnsembleRegressor or a study."
    )


def _combined(model: Model | RegressionModel) -> Tensor:
    members, preprocessing = model.members, model.preprocessing
    columns = Columns(Graph([column.name for column in preprocessing.schema.used]), preprocessing)
    features = columns.encoded()
    inputs = columns.unencoded() if reads_columns(members) else features
    outputs = exporter(MEMBERS, members.kind, "kind of member")(members, inputs)
    return combined(model.combiner, Poll(outputs, model.shape[1], members.vote, features))


def _classifier(model: Model) -> Graph:
    chances = _combined(model)
    graph = chances.graph
    classes = np.array(model.classes_.tolist())
    if classes.dtype.kind not in "biuf":
        classes = np.array(model.output_names, object)
    if model.threshold is None:
        graph.output("label", chances.argmax().look_up(classes))
    else:
        is_positive = (chances.take(model.positive) >= model.threshold).astype(np.int64)
        graph.output("label", is_positive.look_up(classes[[1 - model.positive, model.positive]]))
    graph.output("probabilities", chances.astype(np.float32), len(classes))
    graph.note("classes", json.dumps(classes.tolist(), ensure_ascii=False))
    if len(classes) == 2:
        graph.note("pos_label", json.dumps(classes.tolist()[model.positive], ensure_ascii=False))
    return graph


def _regressor(model: RegressionModel) -> Graph:
    assert isinstance(model.units, Numbers)
    predictions = model.units.centre + model.units.spread * _combined(model).take(0)
    if model.units.floor is not None:
        predictions = predictions.at_least(model.units.floor)
    predictions.graph.output("prediction", predictions)
    return predictions.graph
