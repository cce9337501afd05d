"""Imputation, scaling and encoding, fitted on training rows and stored as plain values."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from evoensemble.data.cells import Column
from evoensemble.data.schema import MOST_CATEGORIES, Schema

FURTHEST = 1e6
"""Standard deviations. Beyond them, float32 sums could overflow."""


@dataclass(frozen=True)
class Preprocessing:
    schema: Schema
    steps: dict[str, dict[str, Any]]
    """By column: the `levels` that get an input each, or `fill`, `centre`, `spread` and whether to `flag` gaps."""

    @classmethod
    def fit(cls, schema: Schema, values: pd.DataFrame, scale: bool = True) -> Self:
        steps: dict[str, dict[str, Any]] = {}
        for column in schema.used:
            own = values[column.name]
            if column.kind == "category":
                counts = own.fillna("").value_counts().sort_index().sort_values(ascending=False, kind="stable")
                steps[column.name] = {"levels": sorted(counts.index[:MOST_CATEGORIES])}
                continue
            numbers = own.to_numpy()
            gaps = np.isnan(numbers)
            fill = 0.0 if gaps.all() else float(np.median(numbers[~gaps]))
            filled = np.where(gaps, fill, numbers)
            centre, spread = (
                (float(filled.mean()), float(filled.std()) if np.ptp(filled) else 1.0) if scale else (0.0, 1.0)
            )
            steps[column.name] = {
                "fill": fill,
                "centre": centre,
                "spread": spread or 1.0,
                "flag": scale and bool(gaps.any()),
            }
        return cls(schema, steps)

    @property
    def names(self) -> list[str]:
        """Of the inputs."""
        names = []
        for name, step in self.steps.items():
            if "levels" in step:
                names += [f"{name} = {level or 'missing'}" for level in step["levels"]]
            else:
                names += [name, f"{name} missing"][: 1 + step["flag"]]
        return names

    def transform(self, values: pd.DataFrame) -> np.ndarray:
        """(rows, inputs) float32. An unseen category sets none of its column's inputs."""
        features, at = np.zeros((len(values), len(self.names)), np.float32), 0
        for name, step in self.steps.items():
            if "levels" in step:
                codes = pd.Index(step["levels"]).get_indexer(values[name].fillna(""))
                features[codes >= 0, at + codes[codes >= 0]] = 1
                at += len(step["levels"])
                continue
            numbers = values[name].to_numpy()
            gaps = np.isnan(numbers)
            features[:, at] = ((np.where(gaps, step["fill"], numbers) - step["centre"]) / step["spread"]).clip(
                -FURTHEST, FURTHEST
            )
            if step["flag"]:
                features[:, at + 1] = gaps
            at += 1 + step["flag"]
        return features

    def content(self) -> dict[str, Any]:
        return {"columns": [asdict(column) for column in self.schema.columns], "steps": list(self.steps.items())}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        return cls(Schema(tuple(Column(**column) for column in content["columns"])), dict(content["steps"]))
