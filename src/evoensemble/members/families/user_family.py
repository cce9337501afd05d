"""A user's family, with defaults for all that it leaves out, and checks of all that it gives."""

import copy
import importlib
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from evoensemble.members.families.base import BaseFamily, Params, Validation
from evoensemble.members.families.encoding import View
from evoensemble.metrics.losses import Loss
from evoensemble.utils.catalogue import FAMILIES
from evoensemble.utils.errors import UserError
from evoensemble.utils.plugins import allow_local_imports, blamed_on, fault, name_of

TRUSTED_MODULES = "EVOENSEMBLE_FAMILIES"
"""The environment variable that lists, with commas, the modules which may be imported to open a model."""
ABSENT_LOGIT = -10.0
"""Of a class that a fold has no row of, beside the likeliest class's."""
ONE_FIT_AT_A_TIME = threading.RLock()
"""A user's code may have global state, as libsvm's random numbers are. Results must not depend on the threads."""


class UserFamily(BaseFamily):
    """Wraps an object that has the `Family` protocol.

    Its genes hold the positions of their values, which can be stored and compared whatever the values are. The
    wrapped model is given the values themselves, and only the classes that its rows have, numbered without a break.

    Parameters
    ----------
    name : str
        For messages and results.
    path : str
        The import path of the class.
    default_view : View
    template : Family, optional
        The unfitted object. One that was read from a file has none, and can only predict.
    values : mapping of str to sequence, optional
        Each gene's values.
    """

    def __init__(
        self,
        name: str,
        path: str,
        default_view: View = "standard",
        template: Any = None,
        values: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        self.name = name
        self.path = path
        self.default_view = default_view
        self.template = template
        self.values = {gene: list(options) for gene, options in (values or {}).items()}
        self.search_space = {gene: range(len(options)) for gene, options in self.values.items()}
        self.initial_params = [self._positions_of(one) for one in getattr(template, "initial_params", None) or [{}]]
        self.budget_share = getattr(template, "budget_share", self.budget_share)
        self.refits = getattr(template, "refits", self.refits)

        self.model: Any = None
        self.state: dict[str, Any] | None = None
        """What a file holds of the model, until that is opened."""
        self.classes: np.ndarray | None = None
        """Those that the model trained on, or None for a numeric target."""
        self.raw_width = 1
        """The number of columns that the model's own `predict_raw` gives."""

    def _positions_of(self, params: Params) -> dict[str, int]:
        """A gene gets its middle value if `params` give it none of its values."""
        positions = {}
        for gene, options in self.values.items():
            is_given = gene in params and params[gene] in options
            positions[gene] = options.index(params[gene]) if is_given else (len(options) - 1) // 2
        return positions

    def _values_of(self, positions: Params) -> dict[str, Any]:
        return {gene: self.values[gene][position] for gene, position in positions.items()}

    def view(self, params: Params) -> View:
        view: Any = getattr(self.template, "view", self.default_view)
        return view(self._values_of(params)) if callable(view) else view

    def least_work(self, rows: int, inputs: int, outputs: int) -> float:
        if not hasattr(self.template, "least_work"):
            return 0.0
        with blamed_on(self.template):
            return self.template.least_work(rows, inputs, outputs)

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        *,
        params: Params,
        loss: Loss,
        sample_weight: np.ndarray | None,
        validation: Validation | None,
        budget: float,
        rng: np.random.Generator,
    ) -> Self:
        self.n_outputs = self.count_outputs(y, loss)
        self.work = budget
        if loss.is_classification:
            self.classes, y = np.unique(y, return_inverse=True)
            validation = _among_classes(validation, self.classes)
            if self._has_one_class:
                return self

        model = copy.deepcopy(self.template)
        if self.length:
            model.length = self.length
        with ONE_FIT_AT_A_TIME, blamed_on(self.template):
            # Copies, since other members train on the same arrays.
            returned = model.fit(
                X.copy(),
                y.copy(),
                params=self._values_of(params),
                loss=loss,
                sample_weight=None if sample_weight is None else sample_weight.copy(),
                validation=copy.deepcopy(validation),
                budget=budget,
                rng=rng,
            )
        self.model = returned if hasattr(returned, "predict_raw") else model
        self.work = _positive(getattr(self.model, "work", None)) or budget
        self.length = _positive(getattr(self.model, "length", None))
        self.raw_width = self._own_raw(X[:2]).shape[1]
        return self

    @property
    def _has_one_class(self) -> bool:
        """There is then nothing to learn, and most classifiers would refuse the rows."""
        return self.classes is not None and len(self.classes) == 1

    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        raw = np.zeros((len(X), 1), np.float32) if self._has_one_class else self._own_raw(X)
        if self.classes is None:
            return raw
        if raw.shape[1] < len(self.classes):  # the log-odds of the second class
            raw = np.hstack([np.zeros_like(raw), raw])
        assert self.n_outputs
        logits = np.repeat(raw.max(axis=1, keepdims=True) + np.float32(ABSENT_LOGIT), self.n_outputs, axis=1)
        logits[:, self.classes] = raw
        return logits

    def _own_raw(self, X: np.ndarray) -> np.ndarray:
        """(rows, raw_width) as the user's model gives it."""
        model = self.fitted()
        with blamed_on(model):
            raw = np.asarray(model.predict_raw(X.copy()), np.float32)
        outputs = 1 if self.classes is None else len(self.classes)
        shapes: list[tuple[int, ...]] = [(len(X), outputs)]
        if outputs <= 2:
            shapes += [(len(X),), (len(X), 1)]
        if raw.shape not in shapes:
            raise fault(self.name, f"gave the shape {raw.shape} from `predict_raw`, and not {shapes[0]}")
        raw = raw.reshape(len(X), -1)
        if raw.shape[1] > 1:  # the logarithm of a probability of 0
            raw = np.where(np.isneginf(raw), raw.max(axis=1, keepdims=True) + np.float32(ABSENT_LOGIT), raw)
        if not np.isfinite(raw).all():
            raise fault(self.name, "gave NaN or infinity from `predict_raw`")
        return raw

    # Storage

    @property
    def can_be_stored(self) -> bool:
        if self.template is None:
            return not self.was_left_out
        return hasattr(self.template, "to_dict") and hasattr(self.template, "from_dict")

    @property
    def was_left_out(self) -> bool:
        """Whether it was read from a pool that could not hold its model, and has not been trained again."""
        return self.model is None and self.state is None and not self._has_one_class

    def storage_refusal(self) -> UserError:
        return UserError(
            f"The family {self.name!r} cannot be stored as a model: a file holds only arrays, and it has no `to_dict` "
            "and `from_dict`. Fit an estimator with it and pickle that, or leave it out of `families`."
        )

    def description(self, params: Params) -> dict[str, Any]:
        """The arguments, besides the name, that make the family of a stored member with these `params`."""
        return {"path": self.path, "default_view": self.view(params)}

    def to_dict(self) -> dict[str, Any]:
        """Its `state` is None if the model cannot be stored."""
        state = self.state
        if self.model is not None and self.can_be_stored:
            with blamed_on(self.model):
                state = self.model.to_dict()
            if misfit := first_unstorable(state):
                raise fault(self.name, f"gave {misfit} from `to_dict`. A file holds arrays, numbers, text and lists")
        return {"state": state, "classes": self.classes, "outputs": self.n_outputs, "raw_width": self.raw_width}

    def with_stored_model(self, stored: dict[str, Any]) -> Self:
        """From what `to_dict` gave. The user's code is not needed until the model is used."""
        model = self.new_model(stored["outputs"])
        model.state = stored["state"]
        model.classes = stored["classes"]
        model.raw_width = stored["raw_width"]
        return model

    def fitted(self) -> Any:
        """The user's own fitted model, or None if there was only one class to train on."""
        if self.was_left_out:
            raise self.storage_refusal()
        if self.model is None and self.state is not None:
            family = self._trusted_class() if self.template is None else type(self.template)
            with blamed_on(family):
                self.model = family.from_dict(self.state)
        return self.model

    def _trusted_class(self) -> Any:
        """A file never decides what is imported: the program must have imported the module, or the user named it."""
        module_name, _, class_name = self.path.partition(":")
        trusted = [name.strip() for name in os.environ.get(TRUSTED_MODULES, "").split(",")]
        if self.path in FAMILIES.values() or module_name in trusted:
            allow_local_imports()
            try:
                importlib.import_module(module_name)
            except ImportError as error:
                raise UserError(f"Cannot import {module_name!r}: {error}. Install it, or work in its folder.") from None
        if module_name not in sys.modules:
            raise UserError(
                f"This model has members of the family {self.path}, and opening a file imports no code. If you trust "
                f"that module, `import {module_name}` first, or set {TRUSTED_MODULES}={module_name} in the environment."
            )
        family = vars(sys.modules[module_name]).get(class_name)
        is_family = isinstance(family, type) and all(hasattr(family, name) for name in ("predict_raw", "from_dict"))
        if not is_family:
            raise UserError(f"This model needs the family {self.path}, with `from_dict`. Its module has no such class.")
        return family


def _among_classes(validation: Validation | None, classes: np.ndarray) -> Validation | None:
    """The rows that have one of these `classes`, with their labels as positions among them."""
    if validation is None:
        return None
    is_known = np.isin(validation.y, classes)
    if not is_known.any():
        return None
    weights = None if validation.sample_weight is None else validation.sample_weight[is_known]
    return Validation(validation.X[is_known], classes.searchsorted(validation.y[is_known]), weights)


def _positive(value: Any) -> float:
    """0 for anything but a positive number. A user's attribute of the same name may mean something else."""
    is_number = isinstance(value, int | float | np.integer | np.floating)
    return float(value) if is_number and 0 < value < np.inf else 0.0


def first_unstorable(value: Any) -> str | None:
    """Names the first part of a state that a file could not give back as it was."""
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            return "a dict whose keys are not text"
        value = list(value.values())
    if isinstance(value, list | tuple):
        return next(filter(None, map(first_unstorable, value)), None)
    if isinstance(value, np.ndarray | np.generic):
        return "an array of objects" if value.dtype.hasobject else None
    return None if isinstance(value, str | int | float | None) else f"an object of the class {name_of(type(value))}"
