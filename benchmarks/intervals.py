"""How often 90% intervals hold the true value, on the regression tables that a folder's `index.csv` lists.

python -m benchmarks.intervals FOLDER [--preset NAME] [--seeds COUNT] [--set NAME=VALUE ...]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from evoensemble.cli.options import pairs
from evoensemble.data.dataset import read_dataset
from evoensemble.data.sources import Split, TableSource
from evoensemble.data.splits import prepare
from evoensemble.models.regressor import RegressionModel
from evoensemble.models.training import train
from evoensemble.settings.recipes import Recipe, single_recipe
from evoensemble.tasks.regression.kind import Regression

COVERAGE = 0.9


def trial(path: Path, recipe: Recipe, seed: int) -> dict[str, float]:
    """On the test rows that a study with this seed would have."""
    parts = prepare(read_dataset(TableSource(path=str(path), target="target", task="regression")), Split(), seed)
    model = RegressionModel.of(train(recipe, parts.train, parts.validation, "rmse", seed), parts.preprocessing, "")
    given, true = model.columns(parts.test.features, False, COVERAGE), parts.test.target.decode(parts.test.labels)
    widths, errors = given["upper"] - given["lower"], given["prediction"] - true
    is_covered, is_wide = np.abs(errors) <= widths / 2, widths.argsort().argsort() >= len(widths) / 2
    return {
        "coverage": is_covered.mean(),
        "of the narrower half": is_covered[~is_wide].mean(),
        "of the wider half": is_covered[is_wide].mean(),
        "mean width": widths.mean(),
        "RMSE": np.sqrt(np.mean(errors**2)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preset", default="accurate")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append")
    asked = parser.parse_args()
    recipe = single_recipe(Regression(), asked.preset, None, None, "rmse", pairs(asked.set, "--set"))
    found = {
        name: pd.DataFrame(trial(asked.folder / f"{name}.csv.gz", recipe, seed) for seed in range(asked.seeds)).mean()
        for name in pd.read_csv(asked.folder / "index.csv").query("task == 'regression'")["name"]
    }
    table = pd.DataFrame(found).T
    print(table.to_string(float_format="{:.4g}".format), f"Mean coverage: {table['coverage'].mean():.3f}", sep="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
