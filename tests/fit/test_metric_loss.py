"""Under `mae`, every recipe aims at the median and not at the mean."""

import numpy as np
import pytest

from evoensemble import EvolvedEnsembleRegressor
from evoensemble.config.recipes import single_recipe
from evoensemble.tasks.tables.kinds import Classification, Regression
from evoensemble.utils.catalogue import FAMILIES

SURCHARGE = 8.0
SURCHARGED_SHARE = 0.25
GAP = SURCHARGE * SURCHARGED_SHARE
"""From the median up to the mean."""
NEAT = {"population": 30, "generations": 40}
RECIPES = {
    "accurate": {"effort": 0.05},
    **{family: {"effort": 0.05, "settings": {"families": [family]}} for family in FAMILIES},
    "stacking": {"effort": 0.05, "ensembling": "stacking"},
    "gate": {"effort": 0.05, "ensembling": "gate"},
    "compact": {"preset": "compact", "settings": NEAT},
    "layered": {"preset": "layered", "settings": {"population": 4, "generations": 1, "cross_validate_rows": 0}},
    "classic": {"preset": "classic", "settings": NEAT | {"gradient_steps": 0}},
    "gradient steps": {"preset": "classic", "settings": NEAT | {"gradient_steps": 5}},
}


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_mae_aims_at_the_median(recipe):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 500, 2))
    y = 3 * X[:, 0] + SURCHARGE * (rng.random(500) < SURCHARGED_SHARE) + rng.normal(0, 0.1, 500)
    model = EvolvedEnsembleRegressor(metric="mae", random_state=0, **recipe).fit(X, y)
    errors = model.predict(new) - 3 * new[:, 0]
    assert abs(np.median(errors)) < GAP / 3
    assert np.abs(errors).mean() < 0.6 * GAP


def evolution_settings(task, metric):
    recipe = single_recipe(task, "accurate", None, None, metric, {})
    return recipe.settings_of(recipe.methods[0])


def test_evolution_depends_on_the_loss_and_not_on_the_metric():
    assert evolution_settings(Classification(), "accuracy") == evolution_settings(Classification(), "roc_auc")
    assert evolution_settings(Regression(), "rmse") == evolution_settings(Regression(), "r2")
    assert evolution_settings(Regression(), "rmse") != evolution_settings(Regression(), "mae")
