"""Drawings of the networks that were chosen, and a film of one ensemble at play."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evoensemble.analysis.figures.drawing import add_legend, panels, wrapped
from evoensemble.analysis.figures.graphs import MOST_LINKS, draw_graph
from evoensemble.analysis.figures.saving import StudyFigure, write_caption
from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.trial import Trial
from evoensemble.analysis.wording import Names, file_name
from evoensemble.reporting.style import GREY
from evoensemble.reporting.text import sentences
from evoensemble.storage.formats import OUTCOME
from evoensemble.tasks.control.kind import signal_names
from evoensemble.utils.catalogue import COMBINERS

MOST_NETWORKS = 3
DRAWN_KINDS = ("neat", "layers", "folded")
GENES_PER_LINE = 2


def _first_seed(data: DataSetResults) -> int:
    """The one that is shown, so that it is never the seed that tests best."""
    return data.study.description["seeds"][0]


def _trials_with_a_model(data: DataSetResults) -> dict[Variant, Trial]:
    """Of each method that evolves its members, and gives one ensemble of them."""
    trials = {}
    for variant in data.headlines:
        if variant.is_baseline or data.has_agents(variant):
            continue
        files = data.trial_files(variant, _first_seed(data))
        outcome = OUTCOME.load(files.outcome(variant.algorithm))
        # A user's own combiner is not stored, so its trial gives no model.
        if "combiner" in outcome and outcome["combiner"]["kind"] in COMBINERS:
            trials[variant] = Trial(files)
    return trials


def _input_and_output_names(data: DataSetResults, model: Any) -> tuple[list[str], list[str]]:
    if hasattr(model, "output_names"):
        return list(map(str, model.preprocessing.names)), list(map(str, model.output_names))
    return signal_names(data.description["source"], *model.members.shape)


def networks(data: DataSetResults, names: Names) -> Iterator[StudyFigure]:
    models = {variant: trial.model(variant.algorithm) for variant, trial in _trials_with_a_model(data).items()}
    models = {variant: model for variant, model in models.items() if model.members.kind in DRAWN_KINDS}
    if not models:
        return
    members_each = max(1, MOST_NETWORKS // len(models))
    shown = [
        (variant, model, member)
        for variant, model in models.items()
        for member in np.argsort(-model.combiner.weights, kind="stable")[:members_each]
    ]
    drawing, all_axes = panels(len(shown), height=3.0)
    drawn = []
    for axes, (variant, model, member) in zip(all_axes, shown, strict=True):
        members = model.members
        label = wrapped(names.of_variant(variant, data.headlines))
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.set_title(f"{label}\nmember {member + 1} of {len(members)}")
        if members.kind == "neat":
            rows = draw_graph(axes, members.genome(member), members.recurrent, *_input_and_output_names(data, model))
        else:
            rows = _draw_layers(axes, members.networks[member])
        drawn.append(rows.assign(member=member, config=variant.config, method=variant.method))
    add_legend(drawing)
    yield StudyFigure(
        name=file_name("networks", data),
        drawing=drawing,
        data=pd.concat(drawn),
        title=names.on("Networks", data),
        caption=sentences(
            f"Members of each method's team for seed {_first_seed(data)}, the weightiest first.",
            *_about_drawings([model.members for model in models.values()]),
            names.left_out(models, data.headlines, "networks"),
        ),
    )


def _about_drawings(ensembles: list[Any]) -> Iterator[str]:
    graphs = [members for members in ensembles if members.kind == "neat"]
    if graphs:
        yield (
            "The inputs that a member uses are on the left, and its outputs on the right. A node's shape is its "
            f"activation. Blue links are positive and red ones negative, and thicker is stronger. The {MOST_LINKS} "
            "strongest are drawn, and where names would overlap, those of the most strongly linked."
        )
    if any(members.recurrent for members in graphs):
        yield "A recurrent link that leads back is a clockwise arc, and a node's link to itself is a ring."
    if len(graphs) < len(ensembles):
        yield "A bar is a layer, from the inputs to the outputs, with its width above and the genes below."


def _draw_layers(axes: Axes, network: Any) -> pd.DataFrame:
    """Draw a layered network, and return its genome."""
    half_heights = np.sqrt(network.sizes)
    for layer, (left, right) in enumerate(pairwise(half_heights)):
        axes.fill_between([layer, layer + 1], [-left, -right], [left, right], color=GREY, alpha=0.15, linewidth=0)
    axes.bar(range(len(half_heights)), 2 * half_heights, width=0.15, bottom=-half_heights, color=GREY)
    for layer, size in enumerate(network.sizes):
        axes.text(layer, half_heights[layer], str(size), ha="center", va="bottom")
    axes.set_ylim(-1.05 * half_heights.max(), 1.2 * half_heights.max())

    genome = vars(network.genome)
    genes = [f"{name} {value}" for name, value in genome.items() if value and name not in ("depth", "width")]
    lines = [", ".join(genes[first : first + GENES_PER_LINE]) for first in range(0, len(genes), GENES_PER_LINE)]
    axes.text(0.5, 0, "\n".join(lines), ha="center", va="top", size=7, transform=axes.transAxes)
    return pd.DataFrame([genome])


def write_animation(data: DataSetResults, names: Names, folder: Path) -> None:
    """Of the reference method's policy, if the task can be filmed."""
    trials = _trials_with_a_model(data) if data.task.is_animated else {}
    if not trials:
        return
    variant = data.study.reference(list(trials))
    policy = trials[variant].model(variant.algorithm)
    seed = _first_seed(data)
    name = file_name("animation", data)
    from evoensemble.models.animation import animate  # it imports Gymnasium, which tables do not need

    reward = animate(policy, seed, folder / f"{name}.gif")
    if reward is not None:
        title = f"{names.of_variant(variant, data.headlines)} playing {names.spell(data.label)}"
        caption = (
            f"The reference method's team of {len(policy.members)} from seed {seed}, on that seed's first test "
            f"episode, for a reward of {reward:.0f}."
        )
        write_caption(folder, name=name, title=title, caption=caption)
