"""Evolved features, from a study's trials to its tables."""

import numpy as np
import pandas as pd

from evoensemble import load_results
from tests.workflow.lab import Lab


def test_the_table_of_features_has_those_of_the_first_seeds_model(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.lognormal(size=(600, 3)), columns=["debt", "income", "age"])
    rows.assign(y=np.sin(2 * np.log(rows["debt"] / rows["income"]))).to_csv(tmp_path / "t.csv", index=False)
    study = {"data": {"path": "t.csv", "target": "y"}, "seeds": [1, 3], "preset": "accurate", "baselines": []}
    lab = Lab(tmp_path, {"studies": {"s": study | {"configs": {"default": {"effort": 0.1}}}}})
    lab.run("results/s/tables/features.csv")

    shown = pd.read_csv(tmp_path / "results/s/tables/features.csv")
    stored = load_results(tmp_path / "results").trial("s", "complement", 1).model("caruana").features_[:10]
    assert shown["Formula"].tolist() == stored["formula"].tolist()
    np.testing.assert_allclose(shown["Gain"], stored["gain"])
    assert {"debt", "income"} <= set(shown["Formula"][0].split())
