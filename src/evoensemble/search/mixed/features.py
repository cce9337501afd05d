"""Evolving each fold's features without its held-out rows, so that their predictions stay honest.

A feature that was chosen on a row's label would flatter that row's out-of-fold prediction, and with it the choice of
members, the prediction intervals and the scorecard. So each fold has a search, and features, of its own.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from evoensemble.features.gains import PARTS
from evoensemble.features.kinds import Feature, Formula
from evoensemble.features.residuals import Residuals
from evoensemble.features.search import KEPT_PER_ROUND, ROUNDS, choose, evolve_features, without_main_effects, z_score
from evoensemble.members.families.feature_encoding import EncodedFeature, FeatureEncoder
from evoensemble.members.families.linear import Linear
from evoensemble.members.families.log_target import LogTarget
from evoensemble.members.families.members import Genome
from evoensemble.search.mixed.folds import Candidate, Folds
from evoensemble.utils.parallel import in_threads
from evoensemble.utils.seeds import stream

MOST_ROWS = 20_000
MOST_CELLS = 4_000_000
"""Features are bred on a sample of a table that has more rows, or more rows times columns."""
COMPARED_ROWS = 1000
SAME_RANKS = 0.9999
"""Two formulas count as one if their rank correlation on so many rows is this high."""
ADDITIVE = {"view": "normal", "penalty": 4.0, "bends": 5}
LEAST_Z = 2.5
"""Unless the features of all folds together do this well on rows outside their searches, the table gets none."""


def predictions_to_improve(
    folds: Folds, scouts: Sequence[Candidate], budget: float, threads: int = 1
) -> tuple[np.ndarray, float]:
    """Halfway between the scouts' ensemble and an additive model, which is trained with this `budget` for each fold.

    The ensemble's own errors show too faintly the interactions that it has half learnt, and those are the ones that a
    feature would make easy.

    Returns
    -------
    raw : ndarray of shape (outputs, validation rows)
        For the validation rows of one fold after another.
    work : float
    """
    log_target = None if folds.loss.is_classification else LogTarget.fit(folds.rows.labels)
    additive = Candidate(Genome(Linear(), ADDITIVE, log_target), key=(0, 0), budget=budget)
    in_threads(partial(folds.train, additive), range(len(folds)), threads)
    ensemble = np.mean([folds.on_validation(scout) for scout in scouts], axis=0)
    work = sum(additive.fits[number].work for number in range(len(folds)))
    return (ensemble + folds.on_validation(additive)) / 2, work


def features_for(
    folds: Folds, raw: np.ndarray, *, budget: float, is_random: bool, threads: int = 1, deadline: float = math.inf
) -> FeatureEncoder:
    """Features for each fold, and the best of them all for a refit.

    Parameters
    ----------
    folds : Folds
    raw : ndarray of shape (outputs, validation rows)
        The predictions to improve on, for the validation rows of one fold after another.
    budget : float
        The work of all the folds' searches.
    is_random : bool
        Whether to run the control.
    threads : int
    deadline : float
        On the monotonic clock.
    """
    rng = stream(folds.seed, "features")
    sample = rng.permutation(raw.shape[1])[: min(MOST_ROWS, MOST_CELLS // folds.rows.raw.shape[1])]
    positions = np.concatenate([fold.validation.positions for fold in folds.folds])[sample]
    rows = folds.rows.take(positions)
    raw = raw[:, sample]
    weights = rows.relative_weights
    parts = rows.splitter.partition(PARTS, rng)
    residuals = Residuals.of(rows.raw, rows.labels, raw, loss=folds.loss, weights=weights, parts=parts)
    if len(folds) == 1:  # its held-out rows are none of these, so a part stands in for them
        outsides = [parts == PARTS - 1]
    else:
        outsides = [np.isin(positions, fold.held_out.positions) for fold in folds.folds]

    def search(number: int) -> dict[Feature, float]:
        return evolve_features(
            residuals.take(~outsides[number]),
            rows.raw_levels,
            budget=budget / len(folds),
            is_random=is_random,
            rng=stream(folds.seed, "features", number),
            deadline=deadline,
        )

    by_fold = _in_simplest_forms(in_threads(search, range(len(folds)), threads), rows.raw[:COMPARED_ROWS])
    left = without_main_effects(residuals, rows.raw_levels)
    descents = [_descents(found, left, is_outside) for found, is_outside in zip(by_fold, outsides, strict=True)]
    if z_score(np.concatenate(descents)) < LEAST_Z:
        return FeatureEncoder()

    features = list(dict.fromkeys(feature for found in by_fold for feature in found))
    mean_loss = folds.loss(rows.labels, raw, weights)
    encoded = []
    for feature in features:
        gain = np.mean([found[feature] for found in by_fold if feature in found]) / mean_loss
        encoded.append(EncodedFeature.of(feature, float(gain), folds.rows.raw))
    for_refit, _ = choose(features, left, most=ROUNDS * KEPT_PER_ROUND)
    return FeatureEncoder(
        features=dict(enumerate(encoded)),
        by_fold=tuple(tuple(map(features.index, found)) for found in by_fold),
        for_refit=tuple(map(features.index, for_refit)),
    )


def _in_simplest_forms(by_fold: list[dict[Feature, float]], columns: np.ndarray) -> list[dict[Feature, float]]:
    """Models read a formula by rank, so the shortest of those that rank the rows alike stands for them all."""
    formulas = [feature for found in by_fold for feature in found if isinstance(feature, Formula)]
    formulas.sort(key=lambda formula: len(formula.tree))
    values = pd.DataFrame([formula.values(columns) for formula in formulas]).T
    is_alike = (values.corr("spearman").abs().to_numpy() > SAME_RANKS) | np.eye(len(formulas), dtype=bool)
    simplest: dict[Feature, Feature] = {
        formula: formulas[alike.argmax()] for formula, alike in zip(formulas, is_alike, strict=True)
    }
    simplified: list[dict[Feature, float]] = [{} for _ in by_fold]
    for found, its_simplified in zip(by_fold, simplified, strict=True):
        for feature, gain in found.items():
            its_simplified.setdefault(simplest.get(feature, feature), gain)
    return simplified


def _descents(features: Iterable[Feature], residuals: Residuals, is_outside: np.ndarray) -> np.ndarray:
    """(outside rows,) how far the features' steps lead each one downhill. Only the other rows set those steps."""
    inside = residuals.silenced(is_outside)
    steps = np.zeros(residuals.derivatives.shape[:2])
    for feature in features:
        its_steps = inside.steps(inside.cells(feature))
        inside = inside.after(its_steps)
        steps += its_steps
    return residuals.descents(steps)[is_outside]
