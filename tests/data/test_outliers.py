"""The quick test for a column without outliers never hides one."""

import numpy as np

from evoensemble.data import outliers


def test_the_quick_test_changes_no_range(monkeypatch):
    rng = np.random.default_rng(0)
    columns = []
    for rows in (6, 10, 50, 700):
        for huge in 10.0 ** np.arange(1, 7, 0.25):
            for numbers in rng.normal(size=rows), rng.lognormal(0, 4, rows), rng.poisson(0.3, rows).astype(float):
                numbers[: rng.integers(3)] = huge
                columns.append(numbers)
    quick = [outliers.inlier_range(numbers) for numbers in columns]
    monkeypatch.setattr(outliers, "_is_spread_out", lambda numbers, most_outliers: False)
    assert quick == [outliers.inlier_range(numbers) for numbers in columns]
    assert 10 < quick.count(None) < len(quick) - 10
