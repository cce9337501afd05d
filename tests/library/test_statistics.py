import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evoensemble.analysis.importance import importance
from evoensemble.analysis.statistics import estimate, holm, pooled, rank
from evoensemble.analysis.tables.table import Table
from evoensemble.settings.claims import Claim, Side


def resplit_differences(rng, extra_signal):
    """Two nearest-mean classifiers, each on its own three columns of one finite table, over 15 resplits."""
    y = np.tile([-1, 1], 100)
    X = rng.normal(size=(200, 2, 3)) + y[:, None, None] * np.array([[0.25 + extra_signal], [0.25]])
    differences = []
    for _ in range(15):
        test, train = np.split(rng.permutation(200), [40])
        directions = (X[train] * y[train, None, None]).mean(axis=0)
        right = np.sign((X[test] * directions).sum(axis=2)) == y[test, None]
        differences.append(-np.diff(right.mean(axis=0))[0])
    return np.array(differences)


def test_the_corrected_test_keeps_its_error_rate_and_finds_a_planted_difference():
    rng = np.random.default_rng(0)
    equal = [resplit_differences(rng, 0) for _ in range(600)]
    assert np.mean([estimate(own, 0.25).p < 0.05 for own in equal]) < 0.075
    assert np.mean([stats.ttest_1samp(own, 0).pvalue < 0.05 for own in equal]) > 0.25  # what the correction is for
    assert np.mean([estimate(resplit_differences(rng, 0.5), 0.25).low > 0 for _ in range(100)]) > 0.85


def test_the_bootstrap_keeps_its_error_rate_and_finds_a_planted_difference():
    noise = np.random.default_rng(0).standard_t(4, size=(400, 10))
    assert np.mean([estimate(own, None).p < 0.05 for own in noise]) < 0.07
    assert np.mean([estimate(own + 2, None).low > 0 for own in noise[:100]]) > 0.85


def test_worked_examples():
    values = np.array([0.02, 0.04, 0.01, 0.03, 0.05])
    assert estimate(values, 0.0)[1:3] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert estimate(values, 0.25).high == pytest.approx(0.03 + 2.7764 * (0.45 * 0.00025) ** 0.5, abs=1e-5)
    assert pooled([(values, 0.0), (-values[:4], 0.0)]).p == pytest.approx(
        stats.ttest_ind(values, values[:4], equal_var=False).pvalue
    )
    assert np.isnan(estimate(values[:1], 0.25).p) and estimate(np.ones(3), 0.25).p == 0.25
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.03]), [0.06, np.nan, 0.03, 0.06])
    scores = np.random.default_rng(0).integers(5, size=(14, 4)).astype(float)
    assert rank(scores).p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert rank(scores).critical_difference == pytest.approx(1.25, abs=0.005)  # Demšar's own example of this size


def test_importance_finds_a_planted_setting_and_marks_noise():
    rng = np.random.default_rng(0)
    settings = pd.DataFrame(rng.random((80, 4)), columns=["line", "hump", "idle", "spare"]).assign(
        word=rng.choice(["a", "b"], 80)
    )

    def found(scores):
        own = importance(settings, np.asarray(scores) + rng.normal(0, 0.15, 80)).set_index("setting")
        return set(own.index[own["importance"] > own["importance_noise"]]), set(
            own.index[own["correlation"] < -own["correlation_noise"]]
        )

    assert found(-settings["line"]) == ({"line"}, {"line"})
    assert found(-4 * (settings["hump"] - settings["hump"].mean()) ** 2)[0] == {"hump"}
    assert found(np.zeros(80)) == (set(), set())


@pytest.mark.parametrize(
    ("expect", "interval", "verdict"),
    [
        ("better", (0.001, 0.1), "holds"),
        ("better", (-0.1, 0.1), "cannot tell"),
        ("better", (-0.1, 0.005), "does not hold"),
        ("equal", (-0.005, 0.005), "holds"),
        ("equal", (-0.005, 0.02), "cannot tell"),
        ("equal", (-0.1, -0.02), "does not hold"),
        ("no_better", (-0.5, 0.005), "holds"),
        ("no_better", (np.nan, np.nan), "cannot tell"),
    ],
)
def test_verdicts(expect, interval, verdict):
    side = Side(method="a", algorithm="b")
    assert Claim(text="", first=side, second=side, expect=expect, margin=0.01).verdict(*interval) == verdict


def test_users_text_stays_text_in_every_format(tmp_path):
    Table("t", "<b>", [{"Name": "=1+1"}, {"Name": "<img src=x> a|b $\\input{x}_ [l](u)"}], "<i>").save(tmp_path)
    saved = {path.suffix: path.read_text() for path in tmp_path.glob("t.*")}
    assert "'=1+1" in saved[".csv"] and not any(tag in saved[".html"] for tag in ("<img", "<b>", "<i>"))
    assert r"\<img src=x> a\|b" in saved[".md"] and r"\](u)" in saved[".md"]
    assert r"\$\textbackslash{}input\{x\}\_" in saved[".tex"]
