"""The critical-difference diagram, over a study's data sets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evoensemble.analysis.figures.drawing import PAGE, look, panels
from evoensemble.analysis.figures.saving import Figure
from evoensemble.analysis.statistics import rank
from evoensemble.analysis.study import StudyResults


def critical_difference(study: StudyResults) -> Iterator[Figure]:
    variants = study.common_variants()
    if len(variants) < 2 or len(study.data) < 2:
        return
    ranking = rank(study.score_matrix(variants))
    order, half, reach = np.argsort(ranking.mean_ranks), (len(variants) + 1) // 2, ranking.critical_difference
    ranks = ranking.mean_ranks[order]
    ends = [np.flatnonzero(ranks - mean_rank <= reach)[-1] for mean_rank in ranks]
    cliques = [(first, last) for first, last in enumerate(ends) if last > first and last not in ends[:first]]
    drawing, (axes,) = panels(1, height=0.5 + 0.18 * half + 0.07 * len(cliques), width=PAGE)
    for place, position in enumerate(order):
        is_left, depth = place < half, 1 + 0.4 * len(cliques) + min(place, len(variants) - 1 - place)
        edge = 0.8 if is_left else len(variants) + 0.2
        label = f" {study.label(variants[position], variants, True)} ({ranks[place]:.2f}) "
        axes.plot([ranks[place], ranks[place], edge], [0, depth, depth], color=look(study, variants[position])["color"])
        axes.text(edge, depth, label, ha="right" if is_left else "left", va="center")
    for level, (first, last) in enumerate(cliques, start=1):
        axes.plot([ranks[first] - 0.03, ranks[last] + 0.03], [0.4 * level] * 2, color="black", linewidth=3)
    axes.set(
        xlim=(0.8, len(variants) + 0.2),
        ylim=(half + 0.4 * len(cliques) + 0.5, 0),
        xticks=range(1, len(variants) + 1),
        yticks=[],
    )
    axes.set_xlabel(f"mean rank (critical difference {reach:.2f})")
    axes.xaxis.set_label_position("top")
    axes.tick_params(axis="x", top=True, labeltop=True, bottom=False, labelbottom=False, pad=2)
    axes.grid(False)
    for side, spine in axes.spines.items():
        spine.set_visible(side == "top")
    rows = pd.DataFrame(variants).assign(mean_rank=ranking.mean_ranks, critical_difference=reach)
    caption = (
        "Further left is better. Methods that a thick line joins cannot be told apart by Nemenyi's test, which needs "
        "many data sets to find anything. "
    ) + study.left_out(variants, study.all_headlines(), "results on every data set")
    yield Figure("critical_difference", drawing, rows, f"Ranks over {len(study.data)} data sets", caption)
