"""Formulas and keys against pandas, their gains against a plain loop, and the search on planted features."""

from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from evoensemble.features import gains
from evoensemble.features.breeding import FormulaBreeder
from evoensemble.features.kinds import Formula, Key, KeyPart
from evoensemble.features.residuals import Residuals
from evoensemble.features.search import evolve_features
from evoensemble.metrics.losses import LOG_LOSS, SQUARED_ERROR

ROWS = 1500
NAMES = ["a", "b c", "2", "d", "e", "f", "g", "h"]
COLUMNS = np.random.default_rng(0).lognormal(0, 0.5, (ROWS, len(NAMES)))
NOISE = np.random.default_rng(1).normal(size=ROWS)
PARTS = np.arange(ROWS) % gains.PARTS


def residuals_of(errors, columns=COLUMNS, parts=PARTS):
    raw = np.full((1, len(errors)), errors.mean())
    return Residuals.of(columns, errors, raw, loss=SQUARED_ERROR, weights=None, parts=parts)


def search(residuals, levels=None, is_random=False, budget=0.2):
    levels = levels or [0] * residuals.columns.shape[1]
    return evolve_features(residuals, levels, budget=budget, is_random=is_random, rng=np.random.default_rng(0))


def bred_trees(count):
    breeder = FormulaBreeder(COLUMNS, range(len(NAMES)), Random(0))
    trees = [breeder.draw(), breeder.draw()]
    while len(trees) < count:
        child = breeder.child(trees[-1], trees[-2])
        trees.append(child if breeder.is_valid(child) else breeder.draw())
    return breeder, trees


def test_a_formula_is_what_its_text_says():
    frame = pd.DataFrame(COLUMNS[:20], columns=NAMES)
    for tree in bred_trees(60)[1]:
        formula = Formula(tree)
        np.testing.assert_allclose(formula.values(COLUMNS[:20]), frame.eval(formula.text(NAMES)), atol=1e-9)


def test_the_compiled_gain_is_that_of_the_stored_formula():
    columns = np.where(np.random.default_rng(2).random(COLUMNS.shape) < 0.05, np.nan, COLUMNS)
    residuals = residuals_of(NOISE + COLUMNS[:, 0] / COLUMNS[:, 1], columns)
    trees = bred_trees(60)[1]
    compiled = gains.gains_of_formulas(
        *gains.programs_of(trees), residuals.columns.T, residuals.parts, residuals.derivatives, residuals.ridge
    )
    np.testing.assert_allclose(compiled[:, 0], [residuals.gain(residuals.cells(Formula(tree))) for tree in trees])


def test_a_gain_is_the_fall_in_loss_by_steps_from_the_other_parts():
    cells = (COLUMNS[:, 0] * 3).astype(np.int64)
    errors = np.sin(cells) + NOISE.clip(-2, 2)
    errors -= errors.mean()
    residuals = residuals_of(errors)
    steps = np.empty(ROWS)
    for row in range(ROWS):
        others = errors[(cells == cells[row]) & (PARTS[row] != PARTS)]
        steps[row] = others.sum() / (len(others) + residuals.ridge)
    np.testing.assert_allclose(residuals.steps(cells)[:, 0], steps, atol=1e-5)
    assert residuals.gain(cells) == pytest.approx(np.sum(errors**2 - (errors - steps) ** 2) / 2, rel=1e-4)


def test_a_key_groups_rows_as_pandas_does():
    columns = np.column_stack([np.arange(ROWS) % 8 - 1, np.where(NOISE > 1, np.nan, COLUMNS[:, 0].round(1))])
    key = Key((KeyPart(0, levels=7), KeyPart(1, levels=0, edges=(0.8, 1.5))))
    bins = pd.cut(columns[:, 1], [-np.inf, 0.8, 1.5, np.inf], right=False).codes
    expected = pd.factorize(pd.Series(zip(columns[:, 0], bins, strict=True)))[0]
    np.testing.assert_array_equal(residuals_of(NOISE, columns).cells(key), expected)
    assert key.text(["shop", "size"]) == "mean target by shop, size in 3 bins"


def test_breeding_finds_a_formula_that_as_many_random_ones_miss():
    a, b, c, d, e = COLUMNS.T[:5]
    planted = a * b * c / (d * e)
    residuals = residuals_of(np.tanh(2 * np.log(planted)) + NOISE / 4)

    def likeness(found):
        return max(abs(spearmanr(feature.values(COLUMNS), planted).statistic) for feature in found)

    assert likeness(search(residuals, budget=0.4)) > 0.98 > likeness(search(residuals, is_random=True, budget=0.4))


def test_a_pair_of_categories_is_found_for_classes():
    codes = np.random.default_rng(3).integers(6, size=(ROWS, 6))
    labels = (codes[:, 1] + codes[:, 4]) % 3
    residuals = Residuals.of(codes, labels, np.zeros((3, ROWS)), loss=LOG_LOSS, weights=None, parts=PARTS)
    first, *_ = search(residuals, levels=[6] * 6)
    assert first == Key((KeyPart(1, 6), KeyPart(4, 6)))


def test_copies_of_rows_confirm_no_key():
    originals = np.arange(ROWS) // 5
    found = search(residuals_of(NOISE[originals], COLUMNS[originals], PARTS[originals]))
    assert not [feature for feature in found if isinstance(feature, Key)]
