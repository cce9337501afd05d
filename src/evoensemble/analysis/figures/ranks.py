"""The critical-difference diagram (Demšar, 2006), over a study's data sets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evoensemble.analysis.comparisons import score_matrix
from evoensemble.analysis.figures.drawing import count_axis, method_colour
from evoensemble.analysis.figures.layout import PAGE_WIDTH, line_count, line_height, panels, wrapped
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.statistics import rank
from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.wording import Names
from evoensemble.reporting.text import sentences

# In the axes' units: ranks across, and lines of labels down.
MARGIN = 0.2
CLIQUE_SPACING = 0.4
CLIQUE_OVERHANG = 0.03
LABELS_SHARE = 0.3
"""The most of the figure's width that the labels on one side may take."""
LABEL_OFFSET = 2
"""In points."""


def critical_difference(study: StudyResults, names: Names) -> Iterator[StudyFigure]:
    """The methods' mean ranks, for a study of several data sets."""
    variants = study.common_headlines
    if len(variants) < 2 or len(study.data_sets) < 2:
        return
    ranking = rank(score_matrix(study, variants))
    order = np.argsort(ranking.mean_ranks)
    ranks = ranking.mean_ranks[order]
    cliques = _cliques(ranks, ranking.critical_difference)
    width = study.show.width or PAGE_WIDTH
    labels = [
        wrapped(f"{names.of_variant(variants[number], variants)} ({mean_rank:.2f})", LABELS_SHARE * width)
        for number, mean_rank in zip(order, ranks, strict=True)
    ]
    row_depth = line_count(labels) + 0.5
    cliques_depth = CLIQUE_SPACING * (len(cliques) + 1)
    left_labels = (len(variants) + 1) // 2
    left_edge = 1 - MARGIN
    right_edge = len(variants) + MARGIN
    whole_depth = cliques_depth + left_labels * row_depth

    drawing, (axes,) = panels(1, width=width, height=whole_depth * line_height())
    for position, mean_rank in enumerate(ranks):
        variant = variants[order[position]]
        is_left = position < left_labels
        edge = left_edge if is_left else right_edge
        row = min(position, len(variants) - 1 - position)  # so that no lines cross
        depth = cliques_depth + (row + 0.5) * row_depth
        axes.plot([mean_rank, mean_rank, edge], [0, depth, depth], color=method_colour(study, variant))
        axes.annotate(
            labels[position],
            xy=(edge, depth),
            xytext=(-LABEL_OFFSET if is_left else LABEL_OFFSET, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    for level, (first, last) in enumerate(cliques, start=1):
        ends = [ranks[first] - CLIQUE_OVERHANG, ranks[last] + CLIQUE_OVERHANG]
        axes.plot(ends, [CLIQUE_SPACING * level] * 2, color="black", linewidth=3)

    axes.set(xlim=(left_edge, right_edge), ylim=(whole_depth, 0), yticks=[])
    count_axis(axes, f"mean rank (critical difference {ranking.critical_difference:.2f})")
    axes.locator_params(axis="x", nbins=len(variants))
    axes.xaxis.set_label_position("top")
    axes.tick_params(axis="x", top=True, labeltop=True, bottom=False, labelbottom=False, pad=2)
    axes.grid(False)
    for side, spine in axes.spines.items():
        spine.set_visible(side == "top")
    rows = pd.DataFrame(variants).assign(mean_rank=ranking.mean_ranks, critical_difference=ranking.critical_difference)
    yield StudyFigure(
        name="critical_difference",
        drawing=drawing,
        data=rows,
        title=f"Ranks over {len(study.data_sets)} data sets",
        caption=sentences(
            "Further left is better. Methods that a thick line joins cannot be told apart by Nemenyi's test, which "
            "needs many data sets to find anything.",
            names.left_out(variants, study.headlines, "results on every data set"),
        ),
    )


def _cliques(ranks: np.ndarray, critical_difference: float) -> list[tuple[int, int]]:
    """The first and last position of each longest run of the sorted `ranks` that cannot be told apart."""
    lasts = [np.flatnonzero(ranks - mean_rank <= critical_difference)[-1] for mean_rank in ranks]
    return [(first, last) for first, last in enumerate(lasts) if last > first and last not in lasts[:first]]
