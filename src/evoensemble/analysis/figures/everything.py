"""All of a study's figures."""

import warnings
from itertools import chain
from pathlib import Path

import matplotlib.style

from evoensemble.analysis.figures import errors, learning, networks, ranks, scores, sweeps, weights
from evoensemble.analysis.figures.figure import ALWAYS, STYLE
from evoensemble.analysis.study import StudyResults

FOR_EACH_DATA_SET = (
    *(scores.scores, scores.sizes, scores.confusion, errors.predicted, errors.residuals, errors.ambiguity),
    *(weights.even, weights.weights),
    *(learning.learning, learning.against_steps),
    *(learning.training, learning.species, networks.networks, sweeps.importances, sweeps.choices),
)


def write_figures(study: StudyResults, folder: Path) -> None:
    with matplotlib.style.context([study.show.style or STYLE, ALWAYS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        each = (make(study, data) for data in study.data for make in FOR_EACH_DATA_SET)
        for figure in chain(ranks.critical_difference(study), chain.from_iterable(each)):
            figure.save(folder, study.show.vector)
    for data in study.data:
        networks.animation(study, data, folder)
