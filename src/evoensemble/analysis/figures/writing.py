"""All of a study's figures."""

import warnings
from itertools import product
from pathlib import Path

import matplotlib.style

from evoensemble.analysis.figures import (
    adaptation,
    errors,
    learning,
    networks,
    ranks,
    scores,
    sweeps,
    tradeoffs,
    weights,
)
from evoensemble.analysis.figures.layout import SINGLE_PANEL_WIDTH
from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.wording import Names
from evoensemble.reporting.style import FONT_SIZES, FOR_PAPER, REQUIRED

COLUMN_FONT_SIZE = 8
"""In points, for a figure as narrow as one column of a paper."""
FOR_EACH_DATA_SET = (
    scores.scores,
    scores.sizes,
    adaptation.adaptation,
    tradeoffs.diversity,
    tradeoffs.cost,
    errors.confusion,
    errors.predicted,
    errors.residuals,
    errors.ambiguity,
    weights.even,
    weights.weights,
    learning.learning,
    learning.against_steps,
    learning.training,
    learning.species,
    networks.networks,
    sweeps.importances,
    sweeps.choices,
)
"""Each yields its figures, or none where the study has nothing for it to show."""


def write_figures(study: StudyResults, folder: Path, parts: int = 1, part: int = 0) -> None:
    """Write the figures to `folder`, or one `part` of them if several processes share the drawing."""
    names = Names(study.show.names, for_paper=True)
    style = study.show.style
    sizes = FONT_SIZES
    if study.show.width is not None and study.show.width < SINGLE_PANEL_WIDTH:
        sizes = sizes | {"font.size": COLUMN_FONT_SIZE}
    # The letters of a ready-made style are sized for a screen. Those of a user's own file are meant.
    styles = [sizes, style] if style and Path(style).is_file() else [style or FOR_PAPER, sizes]
    with matplotlib.style.context([*styles, REQUIRED]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        if part == 0:
            for figure in ranks.critical_difference(study, names):
                figure.save(folder, study.show.vector)
        for data, draw in list(product(study.data_sets, FOR_EACH_DATA_SET))[part::parts]:
            for figure in draw(data, names):
                figure.save(folder, study.show.vector)
    for data in study.data_sets[part::parts]:
        networks.write_animation(data, names, folder)
