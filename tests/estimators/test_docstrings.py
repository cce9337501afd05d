"""The estimators' docstrings describe what the code takes."""

import inspect
import re

import pytest

from evoensemble import EvenClassifier, EvenRegressor, EvolvedEnsembleClassifier, EvolvedEnsembleRegressor


def documented_parameters(function):
    section = inspect.getdoc(function).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    return re.findall(r"^\**(\w+)", section, re.MULTILINE)


@pytest.mark.parametrize("kind", [EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, EvenClassifier, EvenRegressor])
def test_every_parameter_is_documented_in_order(kind):
    assert documented_parameters(kind) == list(inspect.signature(kind).parameters)
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if not name.startswith("_") and method.__module__.startswith("evoensemble"):
            assert documented_parameters(method) == list(inspect.signature(method).parameters)[1:], name
