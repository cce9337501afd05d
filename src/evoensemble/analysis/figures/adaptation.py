"""A control task's reward against the size of the change to its environment, under `vary` or `test_vary`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evoensemble.analysis.figures.drawing import count_axis, styles_in_turn
from evoensemble.analysis.figures.layout import add_legend, panels
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.statistics import estimate
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.variance import Sample
from evoensemble.analysis.wording import Names, file_name
from evoensemble.reporting.style import GREY
from evoensemble.storage.formats import OUTCOME

HEIGHT = 2.0
"""Of a panel, in inches."""
UNCHANGED = {"dead": [], "strength": 1.0}
"""The defaults of `ActuatorFault`, for the entries that leave these out."""
CAPTION = (
    "The mean reward on test episodes, over the entries of vary and test_vary whose change has that size. Dotted "
    "lines mark the sizes that training met. Bars are 95% confidence intervals over seeds, and not paired."
)


def adaptation(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    """A panel for each of the `kwargs` that varies in size."""
    source = data.description["source"]
    if not isinstance(source, dict) or not (source.get("vary") or source.get("test_vary")):
        return
    changes = (source["vary"] or [{}]) + source["test_vary"]
    is_trained = np.arange(len(changes)) < len(source["vary"] or [{}])
    sizes = _sizes([UNCHANGED | source["kwargs"] | change for change in changes])
    scores = {variant: found for variant in data.variants if len(found := _scores(data, variant))}
    if sizes.empty or not scores:
        return

    drawing, all_axes = panels(len(sizes.columns), width=data.study.show.width, height=HEIGHT)
    styles = styles_in_turn(scores)
    drawn = []
    for axes, key in zip(all_axes, sizes.columns, strict=False):
        for size in sizes[key][is_trained].dropna().unique():
            axes.axvline(size, color=GREY, linewidth=0.6, linestyle=":")
        for variant, by_seed in scores.items():
            label = names.of_variant(variant, data.variants)
            points = _points(by_seed, sizes[key], is_trained)
            _draw(axes, points, label, styles[variant])
            drawn.append(points.assign(line=label, change=key))
        if key == "dead":
            count_axis(axes, "dead actuators")
        else:
            axes.set_xlabel(names.spell(key))
        axes.set_ylabel("test reward")
    add_legend(drawing)
    yield StudyFigure(
        name=file_name("adaptation", data),
        drawing=drawing,
        data=pd.concat(drawn, ignore_index=True),
        title=names.on("Reward against the size of the change", data),
        caption=CAPTION,
    )


def _sizes(changes: list[dict[str, Any]]) -> pd.DataFrame:
    """A row for each change, and a column for each key that has several sizes."""
    sizes = pd.DataFrame([{key: _size(key, value) for key, value in change.items()} for change in changes])
    return sizes.loc[:, sizes.nunique() > 1]


def _size(key: str, value: Any) -> float:
    """The number of dead actuators, a number itself, or the mean of several. Anything else has none."""
    values = np.ravel([] if value is None else value)
    if key == "dead":
        return len(values)
    return float(values.mean()) if values.size and values.dtype.kind in "biuf" else np.nan


def _scores(data: DataSetResults, variant: Variant) -> np.ndarray:
    """(seeds, changes) with those of training first. Baselines, and averages over ensembles, have no seeds here."""
    rows = []
    for seed in [] if variant.is_baseline else data.trials(variant).index:
        path = data.trial_files(variant, seed).outcome(variant.algorithm)
        outcome = OUTCOME.load(path) if path.exists() else {}  # results may be shared without their trials
        if "context_scores" in outcome:
            rows.append([*outcome.get("trained_context_scores", []), *outcome["context_scores"]])
    return np.array(rows)


def _points(scores: np.ndarray, sizes: pd.Series, is_trained: np.ndarray) -> pd.DataFrame:
    """A row for each size, in which changes that training met are apart from those that it did not."""
    changes = pd.DataFrame({"size": sizes, "trained": is_trained})
    rows = []
    for (size, trained), alike in changes.groupby(["size", "trained"]):
        mean, low, high, _ = estimate(Sample(scores[:, alike.index].mean(axis=1)))
        rows.append({"size": size, "trained": trained, "mean": mean, "low": low, "high": high, "trials": len(scores)})
    return pd.DataFrame(rows)


def _draw(axes: Axes, points: pd.DataFrame, label: str, style: dict[str, Any]) -> None:
    axes.plot(points["size"], points["mean"], label=label, linewidth=1.1, markersize=3.5, **style)
    axes.vlines(points["size"], points["low"], points["high"], color=style["color"], linewidth=2.5, alpha=0.25)
