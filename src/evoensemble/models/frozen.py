"""scikit-learn's interface for a finished model, as its own `FrozenEstimator` has it.

Its base classes would add a second to the start of every prediction, so they are not inherited from.
"""

from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, Self

from evoensemble.utils.errors import UserError

if TYPE_CHECKING:
    from sklearn.utils import Tags


class FrozenModel:
    _estimator_type: ClassVar[str]
    _parameters: ClassVar[tuple[str, ...]] = ()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns nothing: the model is finished."""
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._parameters}

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            if name not in self._parameters:
                raise UserError(f"{name}: a finished model has no such parameter. To change it, fit a new model.")
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        return copy(self)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        kind = self._estimator_type
        own = {f"{kind}_tags": {"classifier": ClassifierTags, "regressor": RegressorTags}[kind]()}
        return Tags(kind, TargetTags(required=True), input_tags=InputTags(allow_nan=True, string=True), **own)
