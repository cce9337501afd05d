"""EVEN, which evolves the weights of any scikit-learn estimators in a vote.

- `classifier` and `regressor`: the two public classes.
- `base`: the `fit` that they share.
- `members`: training the user's estimators, each behind the preprocessing that it needs.
- `routes`: finding out which preprocessing that is.
- `transformers`: the preprocessing itself.
- `columns`: the checks on the table, such as for drift, which do not change what the members get.
"""

from evoensemble.estimators.even.classifier import EvenClassifier
from evoensemble.estimators.even.regressor import EvenRegressor

__all__ = ["EvenClassifier", "EvenRegressor"]
