"""All of a study's figures."""

import warnings
from itertools import chain
from pathlib import Path

import matplotlib.style

from evoensemble.analysis.figures import errors, learning, networks, ranks, scores, sweeps, tradeoffs, weights
from evoensemble.analysis.figures.drawing import ALWAYS, SIZES, STYLE
from evoensemble.analysis.study import StudyResults

FOR_EACH_DATA_SET = (
    *(scores.scores, scores.sizes, tradeoffs.diversity, tradeoffs.cost),
    *(errors.confusion, errors.predicted, errors.residuals, errors.ambiguity, weights.even, weights.weights),
    *(learning.learning, learning.against_steps, learning.training, learning.species),
    *(networks.networks, sweeps.importances, sweeps.choices),
)


def write_figures(study: StudyResults, folder: Path) -> None:
    study, style = study.for_paper(), study.show.style
    # The letters of a ready-made style are sized for a screen. Those of a user's own file are meant.
    styles = [SIZES, style] if style and Path(style).is_file() else [style or STYLE, SIZES]
    with matplotlib.style.context([*styles, ALWAYS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        each = (make(study, data) for data in study.data for make in FOR_EACH_DATA_SET)
        for figure in chain(ranks.critical_difference(study), chain.from_iterable(each)):
            figure.save(folder, study.show.vector)
    for data in study.data:
        networks.animation(study, data, folder)
