import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.error_rates import NOISE, PLANTED, SPLITS, Simulation
from evoensemble.analysis.comparisons import compare, mean_score
from evoensemble.analysis.importance import importance
from evoensemble.analysis.statistics import estimate, holm, pooled, rank
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.analysis.variance import Sample, SplitFacts
from evoensemble.analysis.verdicts import seeds_to_settle
from evoensemble.config.claims import Claim, Side
from evoensemble.config.presentation import Presentation
from evoensemble.utils.files import write_json
from tests.analysis.planted import planted, trial


def resplits(values, test_rows=None, test_sets=None):
    """Of a table of 500 rows."""
    test_rows, test_sets = test_rows or [100] * len(values), test_sets or range(len(values))
    splits = [SplitFacts(str(name), rows, rows, 500 - rows) for name, rows in zip(test_sets, test_rows, strict=True)]
    return Sample(np.array(values), splits, span=1)


@pytest.mark.parametrize("kind", SPLITS)
def test_each_kind_of_split_keeps_its_error_rate_and_finds_a_planted_difference(kind):
    simulation = Simulation(SPLITS[kind])
    for seeded in (False, True):
        assert simulation.rate(300, seeded, NOISE) < 0.08  # 5%, and what 300 studies leave to chance
        assert simulation.rate(40, seeded, PLANTED) > 0.5


def test_one_more_right_row_on_shared_test_rows_is_no_difference(tmp_path):
    rows = np.arange(100)
    right = {"first": rows < 49, "second": (rows >= 25) & (rows < 73)}
    trials = [
        {"data": "d", "config": "default", "method": "baseline", "algorithm": name, "seed": seed}
        for name in right
        for seed in range(10)
    ]
    scores = [trial | {"test_score": right[trial["algorithm"]].mean()} for trial in trials]
    left_out = [
        trial | {"block": row, "test_score": np.delete(right[trial["algorithm"]], row).mean()}
        for trial in trials
        for row in rows
    ]
    pd.DataFrame(scores).to_csv(tmp_path / "trials.csv")
    pd.DataFrame(left_out).to_csv(tmp_path / "jackknife.csv")
    splits = {str(seed): SplitFacts("same", 100, 100, 400)._asdict() for seed in range(10)}
    experiments = [{"label": "d", "metric": "accuracy", "splits": splits}]
    write_json(tmp_path / "study.json", {"version": 1, "study": "s", "experiments": experiments})

    study, ways = StudyResults(tmp_path, Presentation()), tuple(Variant("default", "baseline", name) for name in right)
    (found,) = compare(study.experiments["d"], [ways])
    paired = stats.ttest_1samp(right["first"] * 1.0 - right["second"], 0)
    assert found.p == pytest.approx(2 * stats.t.sf(paired.statistic / 1.25**0.5, 99))
    assert found.verdict == "inconclusive" and found.seeds_needed == np.inf  # seeds cannot add test rows
    assert mean_score(study.experiments["d"], ways[0]).high == pytest.approx(
        0.49 + 1.9842 * (1.25 * 0.49 * 0.51 / 99) ** 0.5, abs=1e-5
    )


def test_seeds_that_repeat_a_test_set_add_no_evidence():
    assert estimate(resplits([0.02, 0.05, 0.03] * 10, test_sets="abc" * 10)) == pytest.approx(
        estimate(resplits([0.02, 0.05, 0.03]))
    )


def test_a_perfect_score_on_every_split_still_has_an_interval():
    assert estimate(resplits([1.0] * 10)).low == pytest.approx(stats.binomtest(500, 500).proportion_ci().low, abs=0.002)


def test_the_bootstrap_keeps_its_error_rate_and_finds_a_planted_difference():
    noise = np.random.default_rng(0).standard_t(4, size=(400, 10))
    assert np.mean([estimate(Sample(own)).p < 0.05 for own in noise]) < 0.07
    assert np.mean([estimate(Sample(own + 2)).low > 0 for own in noise[:100]]) > 0.85


def test_worked_examples():
    values = np.array([0.02, 0.04, 0.01, 0.03, 0.05])
    assert estimate(Sample(values[:4]))[1:3] == pytest.approx(stats.ttest_1samp(values[:4], 0).confidence_interval())
    uneven = resplits(values, test_rows=[20, 120, 120, 120, 120])  # a quarter as many as the others, over all splits
    assert estimate(uneven).high == pytest.approx(0.03 + 2.7764 * (0.45 * 0.00025) ** 0.5, abs=1e-5)
    assert pooled([Sample(values), Sample(-values[:4])]).p == pytest.approx(
        stats.ttest_ind(values, values[:4], equal_var=False).pvalue
    )
    assert np.isnan(estimate(resplits(values[:1])).p) and estimate(Sample(np.ones(3))).p == 0.25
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
        ("better", (-0.1, 0.1), "inconclusive"),
        ("better", (-0.1, 0.005), "does not hold"),
        ("equal", (-0.005, 0.005), "holds"),
        ("equal", (-0.005, 0.02), "inconclusive"),
        ("equal", (-0.1, -0.02), "does not hold"),
        ("no_better", (-0.5, 0.005), "holds"),
        ("no_better", (np.nan, np.nan), "inconclusive"),
    ],
)
def test_verdicts(expect, interval, verdict):
    side = Side(method="a", algorithm="b")
    assert Claim(text="", first=side, second=side, expect=expect, margin=0.01).verdict(*interval) == verdict


def test_a_few_copies_among_the_test_rows_do_not_widen_an_interval():
    def width(units):
        splits = [SplitFacts(str(seed), units, 100, 400) for seed in range(5)]
        found = estimate(Sample(np.array([0.7, 0.72, 0.75, 0.71, 0.69]), splits))
        return found.high - found.low

    assert width(98) == width(100) < width(25)


def compared(folder, differences, metric="accuracy", level=0.5, show=None):
    """Of two methods whose scores differ by so much on each of several independent seeds."""
    trials = [
        trial("d", method, seed, test_score=level + share * difference)
        for seed, difference in enumerate(differences)
        for method, share in (("control", 0), ("mine", 1))
    ]
    data = planted(folder, metric, show, trials=trials).experiments["d"]
    (found,) = compare(data, [(Variant("default", "mine", "greedy2"), Variant("default", "control", "greedy2"))])
    return found


@pytest.mark.parametrize(
    ("differences", "options", "verdict"),
    [
        ([0.05, 0.06, 0.04, 0.05], {}, "better"),
        ([0.05, 0.06, 0.04, 0.05], {"metric": "log_loss"}, "worse"),
        ([0.001, -0.001, 0.002, -0.002], {}, "equivalent"),
        ([0.01, -0.01, 0.02, -0.02], {}, "inconclusive"),
        ([0.01, -0.01, 0.02, -0.02], {"show": {"margin": 0.05}}, "equivalent"),
        ([1, -1, 2, -2], {"metric": "reward", "level": -500}, "equivalent"),
        ([1, -1, 2, -2], {"metric": "reward", "level": -100}, "inconclusive"),
        ([0, 0, 0], {}, "the same on every seed"),
        ([0.3], {}, "too few seeds to tell"),
    ],
)
def test_a_comparison_tells_equivalent_from_inconclusive(tmp_path, differences, options, verdict):
    found = compared(tmp_path, differences, **options)
    assert found.verdict == verdict
    assert np.isfinite(found.seeds_needed) == (verdict == "inconclusive")


def with_mean_and_sd(mean, sd, count):
    return mean + sd * stats.zscore(np.arange(count), ddof=1)


def test_the_seeds_needed_are_those_that_scipys_t_test_needs(tmp_path):
    def p_value(seeds):
        return stats.ttest_1samp(with_mean_and_sd(0.03, 0.1, seeds), 0).pvalue

    assert compared(tmp_path, with_mean_and_sd(0.03, 0.1, 4)).seeds_needed == 50
    assert p_value(50) < 0.05 < p_value(40)
    assert compared(tmp_path, [0.03] * 3).seeds_needed == 6  # the sign test: 2 / 2**6 is the first below 5%


def test_on_a_table_more_seeds_settle_only_what_its_rows_can():
    def seeds_needed(sample):
        return seeds_to_settle([sample], lambda found: found.low > 0)

    seeds = seeds_needed(resplits(with_mean_and_sd(0.13, 0.1, 4)))
    assert estimate(resplits(with_mean_and_sd(0.13, 0.1, seeds))).low > 0
    assert estimate(resplits(with_mean_and_sd(0.13, 0.1, seeds - 2))).low < 0
    # With a quarter as many test rows as others, the standard error never falls below half the seeds' spread.
    assert seeds_needed(resplits(with_mean_and_sd(0.09, 0.1, 5))) == np.inf
    assert np.isnan(seeds_needed(resplits(with_mean_and_sd(0.09, 0.1, 3))))  # whose spread may be far off
    assert seeds_needed(resplits([*with_mean_and_sd(0.13, 0.1, 4)] * 2, test_sets="abcd" * 2)) == np.inf
