"""Drawings of the networks that were chosen, and of one ensemble at play."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evoensemble.analysis.figures.figure import GREY, Figure, legend, panels, write_caption
from evoensemble.analysis.figures.graphs import MOST_LINKS, draw_graph
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.core.plugins import find
from evoensemble.models.trial import Trial
from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.layout import BASELINE, TrialFiles
from evoensemble.tasks.control.signals import signal_names

MOST_NETWORKS = 3


def _example(study: StudyResults, data: str) -> tuple[Variant, int, Any] | None:
    """The first seed of the reference method: never the one that tests best."""
    variants = [
        variant
        for variant in study.headlines(data)
        if variant.method != BASELINE and not study.is_agents(data, variant)
    ]
    seed = study.description["seeds"][0]
    files = {variant: TrialFiles(study.folder, data, variant.config, variant.method, seed) for variant in variants}
    teams = [variant for variant in variants if "combiner" in OUTCOME.load(files[variant].outcome(variant.algorithm))]
    if not teams:
        return None
    variant = study.reference(teams)
    return variant, seed, Trial(files[variant]).model(variant.algorithm)


def _names(study: StudyResults, data: str, model: Any) -> tuple[list[str], list[str]]:
    if hasattr(model, "output_names"):
        return list(map(str, model.preprocessing.names)), list(map(str, model.output_names))
    return signal_names(study.experiments[data]["source"], *model.members.shape)


def networks(study: StudyResults, data: str) -> Iterator[Figure]:
    if not (example := _example(study, data)) or example[2].members.kind not in ("neat", "layers", "folded"):
        return
    variant, seed, model = example
    shown = np.argsort(-model.combiner.weights, kind="stable")[:MOST_NETWORKS]
    drawing, all_axes = panels(len(shown), height=4.0)
    drawn = []
    for axes, member in zip(all_axes, shown, strict=True):
        axes.axis("off")
        axes.set_title(f"Member {member + 1}")
        if model.members.kind == "neat":
            names = _names(study, data, model)
            drawn.append(draw_graph(axes, model.members.genome(member), *names).assign(member=member))
        else:
            drawn.append(_draw_layers(axes, model.members.networks[member]).assign(member=member))
    if model.members.kind == "neat":
        legend(drawing)
    how = (
        "The inputs that a member uses are on the left and its outputs on the right. A node's shape is its activation. "
        "Blue links are positive and red ones negative, and thicker is stronger. "
        f"At most the {MOST_LINKS} strongest are drawn."
    ) + (
        " These networks are recurrent: a link that does not lead to the right is an arc that runs clockwise, and a "
        "ring is a node's link to itself."
    ) * getattr(model.members, "recurrent", False)
    caption = f"{len(shown)} of the {len(model.members)} members chosen for seed {seed}. " + (
        how if model.members.kind == "neat" else "Each bar is a layer, as tall as it is wide, with the genes below."
    )
    yield Figure(
        study.file_name("networks", data),
        drawing,
        pd.concat(drawn),
        f"Networks of {study.label(variant, study.headlines(data), True)} on {study.display(data)}",
        caption,
    )


def _draw_layers(axes: Axes, network: Any) -> pd.DataFrame:
    heights = np.sqrt(network.sizes)
    for place, (left, right) in enumerate(pairwise(heights)):
        axes.fill_between([place, place + 1], [-left, -right], [left, right], color=GREY, alpha=0.15, linewidth=0)
    axes.bar(range(len(heights)), 2 * heights, 0.15, -heights, color=GREY)
    for place, size in enumerate(network.sizes):
        axes.text(place, heights[place], str(size), ha="center", va="bottom")
    genes = [
        f"{name} {value}" for name, value in vars(network.genome).items() if value and name not in ("depth", "width")
    ]
    axes.text(
        0.5,
        0,
        "\n".join(", ".join(genes[first : first + 2]) for first in range(0, len(genes), 2)),
        ha="center",
        va="top",
        size=8,
        transform=axes.transAxes,
    )
    return pd.DataFrame([vars(network.genome)])


def animation(study: StudyResults, data: str, folder: Path) -> None:
    if not (animate := study.task(data).animation) or not (example := _example(study, data)):
        return
    (variant, seed, policy), name = example, study.file_name("animation", data)
    if (reward := find(animate)(policy, seed, folder / f"{name}.gif")) is not None:
        caption = (
            f"The {len(policy.members)} chosen of seed {seed}, on that seed's first test episode, for a reward of "
            f"{reward:.0f}."
        )
        write_caption(
            folder, name, f"{study.label(variant, study.headlines(data), True)} playing {study.display(data)}", caption
        )
