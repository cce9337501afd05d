"""Gradient-boosted trees, by LightGBM (Ke et al., 2017)."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from evoensemble.members.families.base import Params, Validation
from evoensemble.members.families.trees import Trees
from evoensemble.metrics.losses import Loss

FEWEST_ROUNDS = 30
MOST_ROUNDS = 1500
CHECK_EVERY = 5
"""Rounds between two looks at the validation rows."""
USUAL_LENGTH = 15.0
"""About how far boosting has to go, as rounds times the rate. With few rounds allowed, the rate rises to get there."""
HIGHEST_RATE = 0.3
PATIENCE = 1.5
"""How far boosting goes on without improving, as rounds times the rate. A long run waits for a fifth of its length."""
MEDIAN_LEAF_FACTOR = 3
"""Leaves that hold medians are this many times larger, since the median of a few rows is not robust."""
FEWEST_TRIED_INPUTS = 3
FEWEST_BAGGED_ROWS = 20
MOST_DEPTH = 12
LARGEST_LOGIT_STEP = 4
FIXED_PARAMETERS = {
    # These three make the trees the same on every machine.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
    "use_missing": False,
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
    "max_depth": MOST_DEPTH,
}


class Boosting(Trees):
    """Its `length` is its number of rounds times its learning rate. No table is too costly for it."""

    name = "boosting"
    search_space: Mapping[str, Sequence[Any]] = {
        "learning_rate": (0.02, 0.035, 0.06),
        "num_leaves": (3, 5, 8, 16, 32, 64, 128),
        "min_data_in_leaf": (2, 4, 10, 20, 50),
        "feature_fraction": (0.15, 0.3, 0.5, 0.75, 1.0),
        "bagging_fraction": (0.6, 0.8, 1.0),
        "lambda_l2": (0.1, 1.0, 5.0, 25.0),
        "extra_trees": (False, True),
    }
    initial_params = (
        {
            "learning_rate": 0.035,
            "num_leaves": 16,
            "min_data_in_leaf": 10,
            "feature_fraction": 0.5,
            "bagging_fraction": 0.8,
            "lambda_l2": 1.0,
            "extra_trees": False,
        },
    )
    budget_share = 0.6

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        *,
        params: Params,
        loss: Loss,
        sample_weight: np.ndarray | None,
        validation: Validation | None,
        budget: float,
        rng: np.random.Generator,
    ) -> Self:
        import lightgbm  # predicting does not need it

        rows, inputs = X.shape
        outputs = self.count_outputs(y, loss)
        width = _costed_width(X)
        round_work = _round_work(rows, width * params["feature_fraction"], outputs, params["num_leaves"])
        rounds = int(np.clip(budget / round_work, FEWEST_ROUNDS, MOST_ROUNDS))
        rate = max(params["learning_rate"], min(HIGHEST_RATE, USUAL_LENGTH / rounds))
        if self.length:
            rounds = round(self.length / rate)

        least_leaf = params["min_data_in_leaf"] * (MEDIAN_LEAF_FACTOR if loss.is_absolute else 1)
        parameters: dict[str, Any] = {
            **params,
            **FIXED_PARAMETERS,
            "learning_rate": rate,
            "objective": _objective(loss, outputs),
            "num_class": outputs if outputs > 2 else 1,
            "min_data_in_leaf": min(least_leaf, max(2, rows // 10)),  # so that a tiny table can still be split
            "feature_fraction": max(params["feature_fraction"], min(1, FEWEST_TRIED_INPUTS / inputs)),
            "bagging_freq": int(rows >= FEWEST_BAGGED_ROWS),
            "max_delta_step": LARGEST_LOGIT_STEP if loss.is_classification else 0,
            "seed": int(rng.integers(2**31)),
        }
        data = lightgbm.Dataset(X, y, weight=sample_weight, params=parameters)
        booster = lightgbm.Booster(parameters, data)
        if validation:
            held_out = data.create_valid(validation.X, validation.y, weight=validation.sample_weight, params=parameters)
            booster.add_valid(held_out, "validation")
        done, best = _boost(booster, rounds, rate, stops_early=validation is not None)

        self.work = done * round_work + 0.004 + 6e-8 * rows * width  # the rounds, starting up, and binning
        self.length = best * rate
        return self.read_text(booster.model_to_string(best), outputs)

    def read_text(self, text: str, outputs: int) -> Self:
        """Take the trees from LightGBM's text, in which splits and leaves are numbered apart, and leaf n is child ~n.

        Each tree's nodes become its splits and then its leaves.
        """

        def field(name: str) -> np.ndarray:
            return np.array(" ".join(re.findall(rf"\n{name}=(.*)", text)).split(), np.float64)

        split_counts = field("num_leaves").astype(int) - 1
        sizes = 2 * split_counts + 1
        roots = sizes.cumsum() - sizes
        nodes = np.arange(sizes.sum())
        is_split = nodes < (roots + split_counts).repeat(sizes)

        columns = np.zeros(len(nodes))
        columns[is_split] = field("split_feature")
        thresholds = np.zeros(len(nodes))
        thresholds[is_split] = field("threshold")
        values = np.zeros((len(nodes), 1))
        values[~is_split, 0] = field("leaf_value")

        sides = np.array([field("left_child"), field("right_child")], int)
        within_tree = np.where(sides < 0, split_counts.repeat(split_counts) + ~sides, sides)
        children = np.column_stack([nodes, nodes])
        children[is_split] = (roots.repeat(split_counts) + within_tree).T

        # Of two classes, only the second has trees. More classes take turns.
        firsts = np.ones(len(roots)) if outputs == 2 else np.arange(len(roots)) % outputs
        return self.set_nodes(
            roots=roots,
            firsts=firsts,
            columns=columns,
            thresholds=thresholds,
            children=children,
            values=values,
            width=outputs,
        )

    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        return self.sums(X).T


def _boost(booster: Any, rounds: int, rate: float, stops_early: bool) -> tuple[int, int]:
    """Add up to so many `rounds`. Returns the number that were done, and the number to keep."""
    patience = PATIENCE / rate / CHECK_EVERY
    losses: list[float] = []
    for done in range(1, rounds + 1):
        booster.update()
        if stops_early and done % CHECK_EVERY == 0:
            _, _, validation_loss, _ = booster.eval_valid()[0]
            losses.append(validation_loss)
            if len(losses) - np.argmin(losses) > max(patience, len(losses) / 5):
                break
    best = CHECK_EVERY * (1 + int(np.argmin(losses))) if losses else done
    return done, best


def _objective(loss: Loss, outputs: int) -> str:
    """LightGBM's name for the loss."""
    if loss.is_classification:
        return "binary" if outputs == 2 else "multiclass"
    return "l1" if loss.is_absolute else "l2"


def _costed_width(X: np.ndarray) -> float:
    """The number of inputs, weighted by cost: one with few values has few bins. The first rows tell which."""
    return sum(2 if len(np.unique(column)) > 16 else 0.6 for column in X[:200].T)


def _round_work(rows: int, inputs: float, outputs: int, leaves: int) -> float:
    """The constants here, as in each family's formulas of work, were fitted to measured times."""
    trees = 1 if outputs <= 2 else outputs
    leaves = min(leaves, 2 + rows // 20)
    histograms = rows * (6e-8 + np.log2(leaves) * (1.2e-8 + 5e-10 * inputs))
    splits = leaves * (1.5e-5 + 6e-7 * inputs)
    return 1e-4 + trees * (histograms + splits)
