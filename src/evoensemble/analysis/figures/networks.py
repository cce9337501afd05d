"""Drawings of the networks that were chosen, and of one ensemble at play."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evoensemble.analysis.figures.drawing import GREY, heading, legend, panels
from evoensemble.analysis.figures.graphs import MOST_LINKS, draw_graph
from evoensemble.analysis.figures.saving import Figure, write_caption
from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.analysis.trial import Trial
from evoensemble.storage.formats import OUTCOME
from evoensemble.storage.layout import BASELINE
from evoensemble.tasks.control.signals import signal_names
from evoensemble.utils.plugins import find

MOST_NETWORKS, DRAWN_KINDS = 3, ("neat", "layers", "folded")


def _teams(study: StudyResults, data: str) -> dict[Variant, Trial]:
    """The first seed of each method that has one team of its own making: never the seed that tests best."""
    seed, teams = study.description["seeds"][0], {}
    for variant in study.headlines(data):
        if variant.method != BASELINE and not study.is_agents(data, variant):
            files = study.trial_files(data, variant, seed)
            if "combiner" in OUTCOME.load(files.outcome(variant.algorithm)):
                teams[variant] = Trial(files)
    return teams


def _names(study: StudyResults, data: str, model: Any) -> tuple[list[str], list[str]]:
    if hasattr(model, "output_names"):
        return list(map(str, model.preprocessing.names)), list(map(str, model.output_names))
    return signal_names(study.experiments[data]["source"], *model.members.shape)


def networks(study: StudyResults, data: str) -> Iterator[Figure]:
    models = {variant: trial.model(variant.algorithm) for variant, trial in _teams(study, data).items()}
    if not (models := {variant: model for variant, model in models.items() if model.members.kind in DRAWN_KINDS}):
        return
    shown = [
        (variant, model, member)
        for variant, model in models.items()
        for member in np.argsort(-model.combiner.weights, kind="stable")[: max(1, MOST_NETWORKS // len(models))]
    ]
    drawing, all_axes = panels(len(shown), height=3.0)
    drawn, headlines = [], study.headlines(data)
    for axes, (variant, model, member) in zip(all_axes, shown, strict=True):
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.set_title(f"{heading(study.label(variant, headlines, True))}\nmember {member + 1} of {len(model.members)}")
        if model.members.kind == "neat":
            found = draw_graph(axes, model.members.genome(member), model.members.recurrent, *_names(study, data, model))
        else:
            found = _draw_layers(axes, model.members.networks[member])
        drawn.append(found.assign(member=member, config=variant.config, method=variant.method))
    graphs = [model.members for model in models.values() if model.members.kind == "neat"]
    caption = f"Members of each method's team for seed {study.description['seeds'][0]}, the weightiest first. "
    if graphs:
        legend(drawing)
        caption += (
            "The inputs that a member uses are on the left, and its outputs on the right. A node's shape is its "
            f"activation. Blue links are positive and red ones negative, and thicker is stronger. The {MOST_LINKS} "
            "strongest are drawn, and where names would overlap, those of the most strongly linked. "
        )
    if any(members.recurrent for members in graphs):
        caption += "A recurrent link that leads back is a clockwise arc, and a node's link to itself is a ring. "
    caption += "A bar is a layer, from the inputs to the outputs, with its width above and the genes below. " * (
        len(graphs) < len(models)
    )
    caption += study.left_out(models, headlines, "networks")
    yield Figure(
        study.file_name("networks", data), drawing, pd.concat(drawn), f"Networks on {study.display(data)}", caption
    )


def _draw_layers(axes: Axes, network: Any) -> pd.DataFrame:
    heights = np.sqrt(network.sizes)
    for place, (left, right) in enumerate(pairwise(heights)):
        axes.fill_between([place, place + 1], [-left, -right], [left, right], color=GREY, alpha=0.15, linewidth=0)
    axes.bar(range(len(heights)), 2 * heights, 0.15, -heights, color=GREY)
    for place, size in enumerate(network.sizes):
        axes.text(place, heights[place], str(size), ha="center", va="bottom")
    axes.set_ylim(-1.05 * heights.max(), 1.2 * heights.max())
    genes = [
        f"{name} {value}" for name, value in vars(network.genome).items() if value and name not in ("depth", "width")
    ]
    axes.text(
        0.5,
        0,
        "\n".join(", ".join(genes[first : first + 2]) for first in range(0, len(genes), 2)),
        ha="center",
        va="top",
        size=7,
        transform=axes.transAxes,
    )
    return pd.DataFrame([vars(network.genome)])


def animation(study: StudyResults, data: str, folder: Path) -> None:
    if not (animate := study.task(data).animation) or not (teams := _teams(study, data)):
        return
    variant, seed, name = (
        study.reference(list(teams)),
        study.description["seeds"][0],
        study.file_name("animation", data),
    )
    policy = teams[variant].model(variant.algorithm)
    if (reward := find(animate)(policy, seed, folder / f"{name}.gif")) is not None:
        caption = (
            f"The reference method's team of {len(policy.members)} from seed {seed}, on that seed's first test "
            f"episode, for a reward of {reward:.0f}."
        )
        write_caption(
            folder, name, f"{study.label(variant, study.headlines(data), True)} playing {study.display(data)}", caption
        )
