"""scikit-learn's interface for a finished model, as its own `FrozenEstimator` has it.

Importing its base classes would add a second to the start of every prediction, so they are not inherited from.
"""

from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, Self

from evoensemble.utils.errors import UserError

if TYPE_CHECKING:
    from sklearn.utils import Tags


class FrozenModel:
    """An estimator that is already fitted, and stays as it is when it is cloned or fitted again."""

    _estimator_type: ClassVar[str]
    """`classifier` or `regressor`."""
    _parameters: ClassVar[tuple[str, ...]] = ()
    """The attributes that may still be set."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Do nothing: the model is finished."""
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The few parameters that can be changed without training."""
        return {name: getattr(self, name) for name in self._parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Set any of those that `get_params` gives."""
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

        is_classifier = self._estimator_type == "classifier"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=True),
            input_tags=InputTags(allow_nan=True, string=True),
            classifier_tags=ClassifierTags() if is_classifier else None,
            regressor_tags=None if is_classifier else RegressorTags(),
        )
