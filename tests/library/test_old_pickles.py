"""Estimators that the first releases pickled name classes that have since moved, been renamed or been split."""

import importlib
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import evoensemble


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_they_give_the_answers_that_they_gave(samples):
    expected = json.loads((samples / "v2" / "estimators.json").read_text())
    rows, estimators = (
        pd.DataFrame(expected.pop("rows")),
        pickle.loads((samples / "v2" / "estimators.pickle").read_bytes()),
    )
    assert estimators.keys() == expected.keys()
    for name, estimator in estimators.items():
        np.testing.assert_allclose(estimator.predict_proba(rows), expected[name], atol=1e-4)
        assert "random_state" in estimator.get_params()


@pytest.mark.parametrize(("module", "name"), [("evolution.fitness", "Generation"), ("control.shaping", "Steps")])
def test_public_classes_import_from_where_they_were(module, name):
    assert getattr(importlib.import_module(f"evoensemble.{module}"), name) is getattr(evoensemble, name)
