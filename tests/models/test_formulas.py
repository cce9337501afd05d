"""The formulas that `inspect` prints, evaluated as a reader would."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.cli.inspect import describe_model
from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "dose (mg)": np.where(RNG.random(120) < 0.2, np.nan, RNG.normal(300, 80, 120)),
        "odd `name` [b]": RNG.normal(-1e7, 2, 120),
        "colour": RNG.choice(["red", 'say "no"', None], 120),
        "seen": pd.Timestamp("2021-03-01") + pd.to_timedelta(RNG.integers(90, size=120), "D"),
        "wild": np.append(RNG.normal(size=119), 1e12),
    }
)
Y = (X["dose (mg)"].fillna(0) / 100 + 2 * (X["colour"] == "red") + X["odd `name` [b]"] + X["seen"].dt.month).rename("y")
FUNCTIONS = {name: getattr(np, name) for name in ("exp", "tanh", "sin", "log", "clip")}
pytestmark = pytest.mark.filterwarnings("ignore:.*'wild'")
QUICK = {"population": 12, "generations": 20, "random_state": 0}


def evaluated(path, capsys):
    """The members' weights, and their (members, outputs, rows) values."""
    describe_model(path)
    head, *members = capsys.readouterr().out.split("\nMember ")
    columns = dict(X.items()) | {"seen": (X["seen"] - pd.Timestamp(0)).dt.days}
    columns["dose (mg)"] = X["dose (mg)"].fillna(X["dose (mg)"].median())
    names = FUNCTIONS | {"max": np.maximum, "min": np.minimum, "columns": columns, "X": X}
    for name, arguments, body in re.findall(r"^(\w+)\((z[\w, ]*)\) = (.*)", head, re.MULTILINE):
        names[name] = eval(f"lambda {arguments}: {body}", names)

    def column(found):
        name = found[2].replace("``", "`")
        return f"(X[{name!r}].isna()" if found[1] else f"columns[{name!r}]"

    weights, values = [], []
    for member in members:
        title, *lines = member.strip().splitlines()
        weights.append(float(title.partition("weight ")[2] or 1))
        values.append([])
        for left, right in (line.strip().split(" = ", 1) for line in lines):
            value = eval(re.sub(r"(missing\()?`((?:[^`]|``)*)`", column, right), names) + np.zeros(len(X))
            names.update({left: value}) if left.isidentifier() else values[-1].append(value)
    return np.array(weights), np.array(values)


@pytest.mark.parametrize(
    ("preset", "given"),
    [("compact", {}), ("classic", {"ensembling": "caruana", "settings": {"add_node_rate": 0.9, "team_size": 2}})],
)
def test_formulas_give_the_models_answers(preset, given, tmp_path, capsys):
    path = tmp_path / "model.npz"
    classifier = EvolvedEnsembleClassifier(preset, **QUICK | given).fit(X, pd.qcut(Y, 3, ["a", 'b"', "c"]))
    classifier.save(path)
    weights, scores = evaluated(path, capsys)
    np.testing.assert_allclose(softmax(np.tensordot(weights, scores, 1), 0).T, classifier.predict_proba(X), atol=1e-3)
    regressor = EvolvedEnsembleRegressor(preset, **QUICK | given).fit(X, Y)
    regressor.save(path)
    weights, parts = evaluated(path, capsys)
    weights /= weights.sum() if preset == "classic" else 1
    fill = X["dose (mg)"].notna()  # a regressor may take its median from fewer rows
    np.testing.assert_allclose((weights @ parts[:, 0])[fill], regressor.predict(X)[fill], rtol=0, atol=1e-2)


def test_each_activation_is_printed_as_it_is_computed(tmp_path, capsys):
    path = tmp_path / "model.npz"
    EvolvedEnsembleClassifier("classic", ensembling="best", **QUICK | {"generations": 1}).fit(X, Y.mean() < Y).save(
        path
    )
    model = load(path)
    for number in range(len(NAMES)):
        genes = model.members.genes.copy()
        genes["activation"][genes["source"] == BIAS] = number
        changed = replace(model, members=replace(model.members, genes=genes))
        changed.save(path)
        expected = changed.members.outputs(model._features_of(X))
        np.testing.assert_allclose(evaluated(path, capsys)[1], expected, rtol=0.02, atol=1e-3, err_msg=NAMES[number])
