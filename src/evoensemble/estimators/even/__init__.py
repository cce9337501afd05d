"""EVEN, which evolves the weights of any scikit-learn estimators in a vote.

`estimators` has the two classes. They train their `members`, each behind the `transformers` that its `routes` call
for, and check the table through their own view of its `columns`.
"""

from evoensemble.estimators.even.estimators import EvenClassifier, EvenRegressor

__all__ = ["EvenClassifier", "EvenRegressor"]
