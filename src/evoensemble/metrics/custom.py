"""Metrics that are not built in: a user's function, or one of scikit-learn's scorers.

Inside the library, labels are positions of classes or standardised numbers. A function is given what it would be
given by scikit-learn: the user's own class labels, and a numeric target in its own units.
"""

import hashlib
import inspect
import math
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, Self, get_args

import numpy as np

from evoensemble.data.targets import ClassificationTarget, RegressionTarget, Target, target_of
from evoensemble.metrics.base import Metric, Response, Scorer, as_metric, built_in_metrics
from evoensemble.metrics.batch import Ensembles
from evoensemble.metrics.kernels import WORST_ERROR
from evoensemble.metrics.losses import ABSOLUTE_ERROR, LOG_LOSS, SQUARED_ERROR
from evoensemble.utils.catalogue import METRICS
from evoensemble.utils.errors import UserError, suggest
from evoensemble.utils.plugins import blamed_on, fault, name_of, resolve

KEYS = ("name", "greater_is_better", "response", "label")
"""The keys of a metric that is given as a mapping."""
SIGNATURE = "(y_true, y_pred, sample_weight=None)"
SECONDS_PER_CALL = 2e-3
SECONDS_PER_OUTPUT = 5e-7
"""With `SECONDS_PER_CALL`, about what one of scikit-learn's functions takes on labels that are text."""
EXACT_DIGITS = 14
"""The significant digits of a numeric target that survive standardising it and turning it back."""

# What we know of scikit-learn's functions, by their names.
AIM_AT_THE_MEDIAN = ("mean_absolute_error", "median_absolute_error", "d2_absolute_error_score")
FROM_ZERO_TO_ONE = r"(accuracy|average_precision|balanced_accuracy|f1|fbeta|jaccard|precision|recall|roc_auc)_score"
FROM_ZERO_UP = r"(?!d2_).*_(error|loss|deviance)"


class WrongTaskError(UserError):
    """A sound metric, but for another kind of task."""


def resolve_metric(given: Any, task: str) -> Metric:
    """The metric that a user has given, checked. A mistake raises a `UserError`.

    Parameters
    ----------
    given : str, callable, mapping or Metric
        A built-in name, a scikit-learn scorer or its name, or a function or its `module:name`. Or a mapping with one
        of those as its `name`, and any of `greater_is_better`, `response` and `label`.
    task : {"classification", "regression"}
        As the data has it.
    """
    if isinstance(given, Metric):
        return given
    entry = _checked_entry(given)
    name = entry["name"]
    is_built_in = isinstance(name, str) and name in METRICS
    metric = as_metric(name) if is_built_in else _custom_metric(entry, task)
    if metric.task != task:
        choices = ", ".join(choice.name for choice in built_in_metrics(task))
        raise WrongTaskError(f"{metric.name} is not a metric for {task}. Choose from: {choices}.")
    for key, own in {"greater_is_better": metric.sign > 0, "response": metric.response}.items():
        if entry.get(key, own) != own:
            raise UserError(f"{metric.name} has `{key}: {str(own).lower()}`, which cannot be changed. Leave it out.")
    return replace(metric, label=entry.get("label", metric.label))


def metric_for_split(setting: Any, description: Mapping[str, Any]) -> Metric:
    """A job's metric, ready to score the rows of the split that has this `description`."""
    metric = resolve_metric(setting, description["task"])
    return metric.for_target(target_of(description), description.get("positive", 1))


def _checked_entry(given: Any) -> dict[str, Any]:
    entry = dict(given) if isinstance(given, Mapping) else {"name": given}
    for key in entry:
        if key not in KEYS:
            raise UserError(f"{key!r} is an unknown key. {suggest(str(key), KEYS)}")
    if not (isinstance(entry.get("name"), str) or callable(entry.get("name"))):
        raise UserError(f"{given!r} should be a name, `module:function`, or a mapping with one as its `name`.")
    if not isinstance(entry.get("greater_is_better", True), bool):
        raise UserError(f"`greater_is_better: {entry['greater_is_better']}` is not valid. It should be true or false.")
    if entry.get("response", "label") not in get_args(Response):
        raise UserError(f"`response: {entry['response']}` is not valid. It should be label or proba.")
    if "label" in entry and not (isinstance(entry["label"], str) and entry["label"].strip()):
        raise UserError(f"`label: {entry['label']!r}` is not valid. It should be text.")
    return entry


def _custom_metric(entry: Mapping[str, Any], task: str) -> "CustomMetric":
    reference = entry["name"]
    found = _find(reference, task)
    if hasattr(found, "_score_func"):  # scikit-learn has no public way to open a scorer
        function = MetricFunction.of(found._score_func, found._kwargs, factor=found._sign, is_scorer=True)
        response = _response_of(found._response_method, function)
        sign = 1
    else:
        function = MetricFunction.of(found, {})
        response = entry.get("response", "label")
        sign = 1 if entry.get("greater_is_better", True) else -1
    function.check_signature()
    name = reference if isinstance(reference, str) else function.short_name
    has_classes = task == "classification"
    own_task = "classification" if response == "proba" else function.task
    regression_loss = ABSOLUTE_ERROR if function.library_name in AIM_AT_THE_MEDIAN else SQUARED_ERROR
    return CustomMetric(
        name=name,
        task=own_task or ("classification" if has_classes else "regression"),
        label=re.split(r"[:.]", name)[-1],
        sign=sign,
        bounds=function.bounds,
        has_units=not has_classes,
        response=response,
        ranks_rows=function.ranks_rows,
        loss=LOG_LOSS if has_classes else regression_loss,
        seconds_per_ensemble=SECONDS_PER_CALL,
        seconds_per_output=SECONDS_PER_OUTPUT,
        function=function,
    )


def _find(reference: Any, task: str) -> Any:
    if not isinstance(reference, str) or re.search(r"[:.]", reference):
        return resolve(reference, {})
    from sklearn.metrics import get_scorer, get_scorer_names  # not at the top: planning starts sooner without it

    if reference in get_scorer_names():
        return get_scorer(reference)
    ours = [metric.name for metric in built_in_metrics(task)]
    hint = suggest(reference, [*ours, *get_scorer_names()])
    has_near_name = hint.endswith("?")
    if not has_near_name:  # the list of all scorers would be too long
        hint = f"Choose from: {', '.join(ours)}. Or give a scikit-learn scorer's name, or `module:function`."
    raise UserError(f"{reference!r} is not valid. {hint}")


def _response_of(methods: str | tuple[str, ...], function: "MetricFunction") -> Response:
    """From a scorer's `response_method`: the first that an ensemble has."""
    for method in [methods] if isinstance(methods, str) else methods:
        if method == "predict":
            return "label"
        if method == "predict_proba":
            return "proba"
    raise UserError(
        f"The scorer of {function.short_name} asks for {methods}, which an ensemble lacks. Make it with "
        "response_method='predict_proba' or 'predict'."
    )


@dataclass(frozen=True)
class MetricFunction:
    """A function of `(y_true, y_pred)`, with the keyword options that it is always given."""

    function: Callable[..., Any]
    options: Mapping[str, Any]
    factor: int = 1
    """−1 for a scorer that negates its function, such as `neg_brier_score`."""
    is_scorer: bool = False

    @classmethod
    def of(cls, function: Any, options: Mapping[str, Any], factor: int = 1, is_scorer: bool = False) -> Self:
        """A `partial` is taken apart, so that its options are not overridden and messages name its function."""
        if isinstance(function, partial) and not function.args:
            return cls(function.func, {**function.keywords, **options}, factor, is_scorer)
        return cls(function, options, factor, is_scorer)

    @property
    def short_name(self) -> str:
        name = name_of(self.function).rpartition(":")[2].strip("<>")
        if self.factor < 0:
            return f"neg_{name}"
        return name_of(self.function) if name in METRICS else name

    @cached_property
    def library_name(self) -> str:
        """Its name in `sklearn.metrics`, or "" if it is a user's own."""
        module, _, name = name_of(self.function).partition(":")
        return name if module.startswith("sklearn.metrics") else ""

    @property
    def task(self) -> str | None:
        """The kind of task that it scores. None for a user's own function, which may be for either."""
        if not self.library_name:
            return None
        return "regression" if self.function.__module__.endswith("regression") else "classification"

    @property
    def ranks_rows(self) -> bool:
        return bool(self.library_name) and self.function.__module__.endswith("ranking")

    @property
    def bounds(self) -> tuple[float, float]:
        if re.fullmatch(FROM_ZERO_TO_ONE, self.library_name) and not self.options.keys() & {"normalize", "adjusted"}:
            high = 1.0
        elif re.fullmatch(FROM_ZERO_UP, self.library_name):
            high = math.inf
        else:
            return -math.inf, math.inf
        return (0, high) if self.factor > 0 else (-high, 0)

    @cached_property
    def signature(self) -> inspect.Signature:
        try:
            return inspect.signature(self.function)
        except ValueError:  # it is compiled, and does not tell
            return inspect.signature(lambda y_true, y_pred, sample_weight=None: None)

    def check_signature(self) -> None:
        try:
            self.signature.bind("y_true", "y_pred", **self.options)
        except TypeError as error:
            raise UserError(
                f"{name_of(self.function)} cannot be called as a metric ({error}). It should take {SIGNATURE}."
            ) from None

    @cached_property
    def takes_weights(self) -> bool:
        parameters = self.signature.parameters
        return "sample_weight" in parameters or any(one.kind is one.VAR_KEYWORD for one in parameters.values())

    def is_open(self, parameter: str) -> bool:
        """Whether it has this parameter, and no option sets it."""
        return parameter in self.signature.parameters and parameter not in self.options


@dataclass(frozen=True, kw_only=True)
class CustomMetric(Metric):
    """It calls its function once for each ensemble, and so is far slower than a built-in metric."""

    function: MetricFunction = field(compare=False)
    target: Target | None = None
    positive: int = 1
    class_labels: np.ndarray | None = field(default=None, compare=False)

    def for_target(self, target: Target, positive: int = 1) -> Self:
        return replace(self, target=target, positive=positive)

    def with_class_labels(self, class_labels: np.ndarray) -> Self:
        return replace(self, class_labels=class_labels)

    @property
    def setting(self) -> dict[str, Any]:
        """Without the label, so that a new one reruns no trial."""
        return {"name": self.name, "greater_is_better": self.sign > 0, "response": self.response}

    @property
    def code(self) -> list[str]:
        """A library's version is recorded, and not tracked."""
        is_path = re.search(r"[:.]", self.name)
        return [self.name] if is_path and not self.name.startswith("sklearn.") else []

    def check_applicable(self, class_count: int | None, is_weighted: bool) -> None:
        """One of scikit-learn's functions is tried on made-up rows. A user's own is called on real ones alone."""
        if is_weighted:
            self._require_weights()
        if not self.function.library_name or class_count is None:
            return
        if class_count:
            target: Target = ClassificationTarget(tuple(str(position) for position in range(class_count)))
            labels = np.tile(np.arange(class_count), 2)
            # Each class is predicted once rightly and once wrongly, so that no rate is undefined.
            predicted = np.concatenate([np.arange(class_count), np.roll(np.arange(class_count), 1)])
            outputs = (1 + np.eye(class_count)[predicted]) / (1 + class_count)
        else:
            target = RegressionTarget(centre=0.0, spread=1.0)
            labels = np.array([1.0, 2.0, 3.0])
            outputs = labels[::-1, None]
        # The options may name the user's own classes, which are not known yet.
        if not self.function.options.get("pos_label") and "labels" not in self.function.options:
            trial = replace(self, target=target, positive=1, class_labels=None)
            Scorer(labels, trial).scores(Ensembles.of_probabilities(outputs))

    def values(self, ensembles: Ensembles, scorer: Scorer) -> np.ndarray:
        y_true = self._decoded(scorer.labels)
        values = np.empty(len(ensembles.members))
        for position in range(len(values)):
            predictions = self._predictions(ensembles.probabilities(position))
            # Many of the ensembles that selection tries predict the same classes.
            key = hashlib.blake2b(predictions.tobytes()).digest()
            if key not in scorer.known_values:
                y_pred = self._classes[predictions] if predictions.dtype.kind == "i" else predictions
                scorer.known_values[key] = self._call(y_true.copy(), y_pred, scorer.sample_weight)
            values[position] = scorer.known_values[key]
        return values

    def _decoded(self, labels: np.ndarray) -> np.ndarray:
        """(rows,) `y_true`."""
        if not isinstance(self.target, RegressionTarget):
            return self._classes[labels]
        # Rounding gives the user's own numbers back, so that a 0 is 0 and not −1e-16.
        numbers = self.target.decode(labels)
        largest = max(np.abs(numbers).max(), abs(self.target.centre), self.target.spread)
        decimals = EXACT_DIGITS - math.ceil(math.log10(largest))
        return numbers.round(decimals) + 0.0  # adding 0 turns −0 into 0

    def _predictions(self, outputs: np.ndarray) -> np.ndarray:
        """From one ensemble's `outputs` (outputs, rows): `y_pred`, but with classes still as their positions."""
        # A network that has overflowed must score badly, and not make the function fail.
        if isinstance(self.target, RegressionTarget):
            standardised = np.nan_to_num(outputs[0], nan=WORST_ERROR).clip(-WORST_ERROR, WORST_ERROR)
            return self.target.decode(self.target.floored(standardised))
        probabilities = np.where(np.isfinite(outputs).all(axis=0), outputs, 1 / len(outputs))
        if self.response == "label":
            return probabilities.argmax(axis=0)
        if len(probabilities) == 2:
            return probabilities[self._scored_class]
        return probabilities[self._classes.argsort()].T

    @cached_property
    def _classes(self) -> np.ndarray:
        """(classes,) the user's label for each position."""
        assert isinstance(self.target, ClassificationTarget), "`for_target` must be called first"
        return typed_labels(self.target.classes) if self.class_labels is None else self.class_labels

    @cached_property
    def _scored_class(self) -> int:
        """Of two classes, the position of the one whose probability the function gets."""
        function = self.function
        labels = self._classes.tolist()
        if function.options.get("pos_label") in labels:
            return labels.index(function.options["pos_label"])
        if "pos_label" in self._class_options or not (function.is_scorer or function.library_name):
            return self.positive
        # scikit-learn's rule, which functions such as `log_loss` rely on, since they cannot be told a `pos_label`.
        return int(self._classes.argmax())

    @cached_property
    def _class_options(self) -> dict[str, Any]:
        """What the function is told of the classes, if it asks."""
        if isinstance(self.target, RegressionTarget):
            return {}
        function = self.function
        options = {}
        is_averaged = self.response == "label" and function.options.get("average", "binary") != "binary"
        if len(self._classes) == 2 and function.is_open("pos_label") and not is_averaged:
            options["pos_label"] = self._classes.tolist()[self.positive]
        if self.response == "proba" and function.library_name and function.is_open("labels"):
            options["labels"] = np.sort(self._classes)  # the rows may lack a class that has a column
        return options

    def _call(self, y_true: np.ndarray, y_pred: np.ndarray, sample_weight: np.ndarray | None) -> float:
        function = self.function
        options = {**function.options, **self._class_options}
        if sample_weight is not None:
            self._require_weights()
            options["sample_weight"] = sample_weight.copy()
        if function.library_name:
            return function.factor * self._call_library(y_true, y_pred, options)
        with blamed_on(function.function):
            value = function.function(y_true, y_pred, **options)
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        if not isinstance(value, Real):
            raise fault(function.function, f"returned {type(value).__name__}, and a metric must be one number")
        if not math.isfinite(value):
            returned = "NaN" if math.isnan(value) else "an infinity"
            raise fault(function.function, f"returned {returned}, and a metric must be finite for any predictions")
        return function.factor * float(value)

    def _call_library(self, y_true: np.ndarray, y_pred: np.ndarray, options: Mapping[str, Any]) -> float:
        """The user cannot correct scikit-learn's function, so the remedy for a failure is another metric."""
        try:
            # It would warn of each poor ensemble that selection tries, such as one that never predicts a class.
            with warnings.catch_warnings(action="ignore"):
                value = self.function.function(y_true, y_pred, **options)
        except (ValueError, TypeError) as error:
            reason = str(error).rstrip(".")
            raise UserError(f"{self.name} cannot score this target ({reason}). Choose another metric.") from None
        if np.ndim(value) or not np.isfinite(value):
            raise UserError(f"{self.name} gives {value} on these rows, and not one number. Choose another metric.")
        return float(value)

    def _require_weights(self) -> None:
        if self.function.takes_weights:
            return
        remedy = "Choose another metric" if self.function.library_name else f"Let it take {SIGNATURE}"
        raise UserError(
            f"The rows or classes have weights, and the metric {self.name} takes no `sample_weight`. {remedy}, or "
            "leave the weights out."
        )


def typed_labels(names: tuple[str, ...]) -> np.ndarray:
    """(classes,) the labels that were read from a file, as integers or booleans if all of them are such."""
    if all(name.lower() in ("true", "false") for name in names):
        labels = np.array([name.lower() == "true" for name in names])
    elif all(re.fullmatch(r"[-+]?\d{1,18}(\.0*)?", name) for name in names):
        labels = np.array([int(name.partition(".")[0]) for name in names])
    else:
        # Fractions stay text, since scikit-learn would take them for a numeric target and refuse them.
        return np.array(names)
    return labels if len(set(labels)) == len(names) else np.array(names)
