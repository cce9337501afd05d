"""Gradient-boosted trees, by LightGBM."""

import re
from typing import Any, ClassVar

import numpy as np

from evoensemble.members.families.base import Fitted, Genes, Lesson
from evoensemble.members.families.trees import Trees

MOST_ROUNDS, FEWEST_ROUNDS, CHECK_EVERY = 1500, 30, 5
PATH = 15.0
"""About how far boosting has to go, as rounds times the rate. With few rounds allowed, the rate rises to get there."""
MEDIAN_LEAF_FACTOR = 3
"""Leaves that hold medians are this many times larger, since the median of a few rows is not robust."""


def _round_work(rows: int, inputs: float, outputs: int, leaves: int) -> float:
    trees, leaves = 1 if outputs <= 2 else outputs, min(leaves, 2 + rows // 20)
    return 1e-4 + trees * (
        rows * (6e-8 + np.log2(leaves) * (1.2e-8 + 5e-10 * inputs)) + leaves * (1.5e-5 + 6e-7 * inputs)
    )


def _objective(lesson: Lesson) -> str:
    """LightGBM's name for the loss."""
    if lesson.loss.is_classification:
        return "binary" if lesson.outputs == 2 else "multiclass"
    return "l1" if lesson.loss.is_absolute else "l2"


class Boosting(Trees):
    genes: ClassVar = {
        "learning_rate": (0.02, 0.035, 0.06),
        "num_leaves": (3, 5, 8, 16, 32, 64, 128),
        "min_data_in_leaf": (2, 4, 10, 20, 50),
        "feature_fraction": (0.15, 0.3, 0.5, 0.75, 1.0),
        "bagging_fraction": (0.6, 0.8, 1.0),
        "lambda_l2": (0.1, 1.0, 5.0, 25.0),
        "extra_trees": (False, True),
    }
    founders: ClassVar = (dict(zip(genes, (0.035, 16, 10, 0.5, 0.8, 1.0, False), strict=True)),)
    share, refits = 0.6, True

    @staticmethod
    def least_work(rows: int, inputs: int, outputs: int) -> float:
        return 0.0  # there is always this family

    @classmethod
    def fit(cls, genes: Genes, lesson: Lesson, rng: np.random.Generator) -> Fitted:
        import lightgbm  # predicting does not need it

        (rows, inputs), outputs = lesson.inputs.shape, lesson.outputs
        width = sum(
            2 if len(np.unique(column)) > 16 else 0.6 for column in lesson.inputs[:200].T
        )  # fewer bins cost less
        each = _round_work(rows, width * genes["feature_fraction"], outputs, genes["num_leaves"])
        rounds = int(np.clip(lesson.allowance / each, FEWEST_ROUNDS, MOST_ROUNDS))
        rate = max(genes["learning_rate"], min(0.3, PATH / rounds))
        least_leaf = genes["min_data_in_leaf"] * (MEDIAN_LEAF_FACTOR if lesson.loss.is_absolute else 1)
        parameters: dict[str, Any] = {
            **genes,
            "learning_rate": rate,
            "objective": _objective(lesson),
            "num_class": outputs if outputs > 2 else 1,
            "min_data_in_leaf": min(least_leaf, max(2, rows // 10)),
            "feature_fraction": max(genes["feature_fraction"], min(1, 3 / inputs)),
            "bagging_freq": int(rows >= 20),
            "max_depth": 12,
            "max_delta_step": 4 if lesson.loss.is_classification else 0,
            "seed": int(rng.integers(2**31)),
            **{"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1},
            **{"use_missing": False, "feature_pre_filter": False, "min_data_in_bin": 1},
        }
        data = lightgbm.Dataset(lesson.inputs, lesson.labels, weight=lesson.weights, params=parameters)
        booster, losses = lightgbm.Booster(parameters, data), list[float]()
        if lesson.check:
            booster.add_valid(data.create_valid(*lesson.check, weight=lesson.check_weights, params=parameters), "check")
        last, patience = round(lesson.length / rate) if lesson.length else rounds, 1.5 / rate / CHECK_EVERY
        for done in range(1, last + 1):
            booster.update()
            if lesson.check and done % CHECK_EVERY == 0:
                losses.append(booster.eval_valid()[0][2])
                if len(losses) - np.argmin(losses) > max(patience, len(losses) / 5):
                    break
        best = CHECK_EVERY * (1 + int(np.argmin(losses))) if losses else done
        work = done * each + 0.004 + 6e-8 * rows * width
        return Fitted(cls.from_text(booster.model_to_string(best), outputs), work, best * rate)

    @classmethod
    def from_text(cls, text: str, outputs: int) -> "Boosting":
        """From LightGBM's own form, in which a tree's splits come before its leaves, and leaf n is the child ~n."""

        def field(name: str) -> np.ndarray:
            return np.array(" ".join(re.findall(rf"\n{name}=(.*)", text)).split(), np.float64)

        splits = field("num_leaves").astype(int) - 1
        sizes = 2 * splits + 1
        roots, nodes = sizes.cumsum() - sizes, np.arange(sizes.sum())
        is_split = nodes < (roots + splits).repeat(sizes)
        columns, thresholds, values = np.zeros((3, len(nodes)))
        columns[is_split], thresholds[is_split] = field("split_feature"), field("threshold")
        values[~is_split] = field("leaf_value")
        children, sides = np.column_stack([nodes, nodes]), np.array([field("left_child"), field("right_child")], int)
        children[is_split] = (roots.repeat(splits) + np.where(sides < 0, splits.repeat(splits) + ~sides, sides)).T
        firsts = np.ones(len(roots)) if outputs == 2 else np.arange(len(roots)) % outputs
        return cls.of(roots, firsts, columns, thresholds, children, values[:, None], outputs)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        return self.sums(inputs)
