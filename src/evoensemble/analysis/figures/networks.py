"""Drawings of the networks that were chosen, and a film of one ensemble at play."""

import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evoensemble.analysis.figures.graphs import NAME_SIZE, Graph, PanelSize, draw_graph
from evoensemble.analysis.figures.layout import (
    PAGE_HEIGHT,
    PAGE_WIDTH,
    SINGLE_PANEL_WIDTH,
    add_legend,
    line_count,
    line_height,
    panels,
    text_width,
    wrapped,
)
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
GENES_SHARE = 0.7
"""The most of a panel's width that the list of a layered network's genes may take."""
LEAST_GRAPH_WIDTH = 1.3
LEAST_HEIGHT = 1.2
ROOMY_HEIGHT = 1.7
MOST_HEIGHT = 4.0
"""Of a panel, in inches, without its names and title."""


def _first_seed(data: DataSetResults) -> int:
    """The seed that is shown. It is fixed, so that no test score chooses it."""
    return data.study.description["seeds"][0]


def _trials_with_a_model(data: DataSetResults) -> dict[Variant, Trial]:
    """The first trial of each method that evolves its members, and gives one ensemble of them."""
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
    """A few members of each method's ensemble."""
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
    graphs = {
        (variant, member): Graph(
            model.members.genome(member), model.members.recurrent, *_input_and_output_names(data, model)
        )
        for variant, model, member in shown
        if model.members.kind == "neat"
    }
    width = data.study.show.width or (PAGE_WIDTH if len(shown) > 1 else SINGLE_PANEL_WIDTH)
    columns, size = _grid(len(shown), list(graphs.values()), width)
    drawing, all_axes = panels(len(shown), width=width, height=size.height, columns=columns)
    drawn = []
    for axes, (variant, model, member) in zip(all_axes, shown, strict=True):
        members = model.members
        axes.set(xticks=[], yticks=[], frame_on=False)
        title_parts = [names.of_variant(variant, data.headlines), f"member {member + 1} of {len(members)}"]
        if (variant, member) in graphs:
            title_parts.append(draw_graph(axes, graphs[variant, member], size))
            rows = graphs[variant, member].named_links()
        else:
            rows = _draw_layers(axes, members.networks[member], size)
        axes.set_title(", ".join(filter(None, title_parts)))
        drawn.append(rows.assign(member=member, config=variant.config, method=variant.method))
    add_legend(drawing)
    yield StudyFigure(
        name=file_name("networks", data),
        drawing=drawing,
        data=pd.concat(drawn),
        title=names.on("Networks", data),
        caption=sentences(
            f"Members of each method's ensemble for seed {_first_seed(data)}, in order of their weights.",
            *_about_drawings([model.members for model in models.values()]),
            names.left_out(models, data.headlines, "networks"),
        ),
    )


def _grid(count: int, graphs: list[Graph], width: float) -> tuple[int, PanelSize]:
    """The panels in a row, and their size: wide enough for whole names, and as tall as those need and a page allows."""
    input_names = [graph.names[node] for graph in graphs for node in graph.inputs]
    output_names = [graph.names[node] for graph in graphs for node in graph.outputs]
    names_width = sum(
        max((text_width(name, NAME_SIZE) for name in side), default=0) for side in (input_names, output_names)
    )
    needed_width = min(LEAST_GRAPH_WIDTH + names_width, PAGE_WIDTH / 2)
    rows = math.ceil(count / np.clip(width // needed_width, 1, MOST_NETWORKS))
    columns = math.ceil(count / rows)
    wanted_height = max([ROOMY_HEIGHT, *(graph.height_for_names(width / columns) for graph in graphs)])
    allowed_height = np.clip(PAGE_HEIGHT / rows - 2 * line_height(), LEAST_HEIGHT, MOST_HEIGHT)
    return columns, PanelSize(width / columns, min(wanted_height, allowed_height))


def _about_drawings(ensembles: list[Any]) -> Iterator[str]:
    graphs = [members for members in ensembles if members.kind == "neat"]
    if graphs:
        yield (
            "The inputs that a member uses are on the left, and its outputs on the right. A node's shape is its "
            "activation. Solid blue links are positive and dashed red ones negative, and thicker is stronger. Where "
            "there is no room for all, the strongest links are drawn, and the most strongly linked nodes named."
        )
    if any(members.recurrent for members in graphs):
        yield "A link that does not lead to the right has an arrowhead, and a node's link to itself is a ring."
    if len(graphs) < len(ensembles):
        yield "A bar is a layer, from the inputs to the outputs, with its width above and the genes below."


def _draw_layers(axes: Axes, network: Any, size: PanelSize) -> pd.DataFrame:
    """Draw a layered network, and return its genome."""
    half_heights = np.sqrt(network.sizes)
    for layer, (left, right) in enumerate(pairwise(half_heights)):
        axes.fill_between([layer, layer + 1], [-left, -right], [left, right], color=GREY, alpha=0.15, linewidth=0)
    axes.bar(range(len(half_heights)), 2 * half_heights, width=0.15, bottom=-half_heights, color=GREY)
    for layer, units in enumerate(network.sizes):
        axes.text(layer, half_heights[layer], str(units), ha="center", va="bottom", size=NAME_SIZE)

    genome = vars(network.genome)
    genes = [f"{name} {value}" for name, value in genome.items() if value and name not in ("depth", "width")]
    listed = wrapped(", ".join(genes), GENES_SHARE * size.width, NAME_SIZE)
    axes.text(0.5, 0, listed, ha="center", va="bottom", size=NAME_SIZE, transform=axes.transAxes)

    # The bars get what height the genes below them and the widths above them leave.
    below = line_count([listed]) * line_height(NAME_SIZE)
    above = line_height(NAME_SIZE)
    units_per_inch = 2 * half_heights.max() / max(size.height - below - above, above)
    axes.set_ylim(-half_heights.max() - below * units_per_inch, half_heights.max() + above * units_per_inch)
    return pd.DataFrame([genome])


def write_animation(data: DataSetResults, names: Names, folder: Path) -> None:
    """Film the reference method's policy, if the task can be filmed."""
    trials = _trials_with_a_model(data) if data.task.is_animated else {}
    if not trials:
        return
    variant = data.study.reference(list(trials))
    policy = trials[variant].model(variant.algorithm)
    seed = _first_seed(data)
    name = file_name("animation", data)
    reward = policy.film_test_episode(folder / f"{name}.gif", seed)
    if reward is not None:
        title = f"{names.of_variant(variant, data.headlines)} playing {names.spell(data.label)}"
        caption = (
            f"The reference method's ensemble of {len(policy.members)} from seed {seed}, on that seed's first test "
            f"episode, for a reward of {reward:.0f}."
        )
        write_caption(folder, name=name, title=title, caption=caption)
