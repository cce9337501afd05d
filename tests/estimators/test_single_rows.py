"""Rows as a service gives them: one at a time, and as dictionaries."""

import pickle

import numpy as np
import pandas as pd
import pytest

import evoensemble
from evoensemble.utils.errors import UserError

ROWS = 120


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(ROWS) < 0.1, np.nan, rng.integers(20, 70, ROWS)),
            "city": rng.choice(["Paris", "Oslo", "Lima", None], ROWS),
            "member": rng.choice(["yes", "no"], ROWS),
        }
    )
    return frame, frame["age"].fillna(40) / 10 + (frame["city"] == "Oslo") + rng.normal(size=ROWS)


@pytest.fixture(scope="module")
def model(table):
    return evoensemble.EvolvedEnsembleRegressor(effort=0.05, random_state=0).fit(*table)


def test_a_row_alone_gets_exactly_its_prediction_in_a_batch(table, model):
    frame, _ = table
    together = model.predict(frame)
    categorical = frame.astype({"city": "category", "member": "category"})
    for row in range(30):
        assert model.predict(frame.iloc[[row]]) == together[row]
        assert model.predict(categorical.iloc[[row]]) == together[row]
        assert model.predict([frame.iloc[row].to_dict()]) == together[row]


def test_dictionaries_are_read_by_their_keys(table, model, tmp_path):
    model.save(tmp_path / "model.npz")
    frame = pd.DataFrame({"age": [42, np.nan], "city": ["Paris", "Oslo"], "member": ["no", "yes"]})
    records = [{"member": "no", "city": " PARIS", "age": "42", "note": "new"}, {"city": "Oslo", "member": "Y"}]
    for predictor in model, evoensemble.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(predictor.predict(records), model.predict(frame))
        with pytest.raises(UserError, match="no column 'city'"):
            predictor.predict([{"age": 42, "cty": "Paris", "member": "no"}])
        with pytest.raises(UserError, match="column 'age': 'old' is not a number"):
            predictor.predict([{"age": "old", "city": "Paris", "member": "no"}])
