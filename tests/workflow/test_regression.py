"""A regression study, on one table in two very different units."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.preprocessing import StandardScaler

from evoensemble import load, load_results
from tests.workflow.lab import TINY, Lab

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(150, 2))).add_prefix("x")
Y = np.exp(0.5 * X["x0"] + 0.2 * RNG.normal(size=150))
UNITS = {"tiny": 1e-6, "huge": 1e9}
POISSON, THEIRS = ({"method": "baseline", "algorithm": name} for name in ("PoissonRegressor", "theirs"))
STUDY = {
    "data": [
        {"path": "tiny.csv", "target": "y"},
        {"path": "huge.csv", "target": "y", "task": "regression", "split": {"validation": 0.3, "folds": 2}},
    ],
    "seeds": 2,
    "fitness": ["warmup"],
    "configs": {"default": TINY},
    "ensembling": [{"name": "even", "generations": 3}],
    "baselines": ["sklearn.linear_model.PoissonRegressor", {"label": "theirs", "predictions": "theirs-{data}.csv"}],
    "claims": [{"text": "Theirs is better", "first": THEIRS, "second": POISSON}],
    "show": {"vector": "svg"},
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("regression"), {"studies": {"s": STUDY}})
    for name, unit in UNITS.items():
        X.assign(y=unit * Y).to_csv(lab.folder / f"{name}.csv", index=False)
        pd.DataFrame({"prediction": unit * (Y + 0.01)}).to_csv(lab.folder / f"theirs-{name}.csv", index_label="row")
    lab.said = lab.run("all", "models")
    return lab


@pytest.mark.parametrize(("data", "unit"), UNITS.items())
def test_every_score_and_model_is_in_the_targets_units(lab, data, unit):
    def first(name):
        return lab.table("s", name).query("data == @data and seed == 0", local_dict={"data": data})

    scores = first("trials").set_index("algorithm")
    trial = load_results(lab.folder / "results").trial("s", "warmup", 0, data=data)
    given, pool = trial.predictions("even"), trial.pool()
    np.testing.assert_allclose(given["label"], unit * Y[given.index])
    model = load(lab.folder / f"results/s/trials/{data}/default/warmup/seed-0/models/even.npz")
    np.testing.assert_allclose(model.predict(X.loc[given.index]) / unit, given["prediction"] / unit, atol=1e-5)
    assert given["label"].between(*model.predict_interval(X.loc[given.index]).T).mean() > 0.7

    rest, scaled = X.index.difference(given.index), StandardScaler().fit(X.loc[trial.pool("train").index]).transform(X)
    counts = PoissonRegressor().fit(scaled[rest], unit * Y[rest]).predict(scaled[given.index])
    expected = {"even": given["prediction"], "PoissonRegressor": counts, "theirs": given["label"] + unit / 100}
    for name, predicted in expected.items():
        assert scores["test_score"][name] == pytest.approx(root_mean_squared_error(given["label"], predicted), rel=1e-3)
    assert first("progress")["best_score"].iloc[-1] == pytest.approx(scores["selection_score"]["even"], rel=1e-4)

    weights, parts = first("weights").set_index("member")["weight"], first("ambiguity").iloc[0]
    errors = (pool.sub(given["label"], axis=0) ** 2).mean()[weights.index]
    assert parts["member_error"] / np.average(errors, weights=weights) == pytest.approx(1, rel=1e-4)
    assert parts["team_error"] ** 0.5 == pytest.approx(scores["test_score"]["even"], rel=1e-4)
    assert all((lab.folder / f"results/s/figures/{name}-{data}.png").exists() for name in ("predicted", "residuals"))


def test_tables_in_different_units_are_pooled_by_their_ratios(lab):
    logs = np.log(lab.table("s").pivot_table("test_score", ["data", "seed"], "algorithm")).mean()
    overview, claims = (lab.table("s", f"tables/{name}") for name in ("overview", "claims"))
    assert "Mean" not in overview and overview["Mean rank"].iloc[-1] == 1
    assert overview["Ratio"].iloc[-1] == pytest.approx(np.exp(logs["theirs"] - logs["even"]), abs=1e-3)
    assert claims["Data"].tolist() == ["tiny", "huge", "ratio over these 2"]
    assert claims["Advantage"].iloc[-1] == pytest.approx(np.exp(logs["PoissonRegressor"] - logs["theirs"]), rel=1e-3)
    assert (
        "1.000e-08" in lab.said and "(regression)" in (lab.folder / "results/s/tables/findings/findings.md").read_text()
    )


def test_without_validation_rows_neat_spares_a_fifth_to_choose_on(lab):
    trial = load_results(lab.folder / "results").trial("s", "warmup", 0, data="tiny")
    held = trial.pool("train").index[trial._pool.held_out]
    alone = lab.table("s", "members").query("data == 'tiny' and seed == 0")["selection_score"]
    errors = trial.pool("train").loc[held].sub(1e-6 * Y[held], axis=0)
    assert len(held) == 24
    np.testing.assert_allclose(alone, (errors**2).mean() ** 0.5, rtol=1e-4)
    pairs = errors.corr().to_numpy()[np.triu_indices(errors.shape[1], 1)]
    assert lab.table("s", "pools")["error_correlation"].iloc[0] == pytest.approx(pairs.mean(), abs=1e-4)
