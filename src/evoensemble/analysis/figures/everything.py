"""All of a study's figures."""

import warnings
from itertools import chain, product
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


def write_figures(study: StudyResults, folder: Path, parts: int = 1, part: int = 0) -> None:
    """One `part` of them, where several processes share the drawing."""
    study, style = study.for_paper(), study.show.style
    # The letters of a ready-made style are sized for a screen. Those of a user's own file are meant.
    styles = [SIZES, style] if style and Path(style).is_file() else [style or STYLE, SIZES]
    with matplotlib.style.context([*styles, ALWAYS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        each = (make(study, data) for data, make in list(product(study.data, FOR_EACH_DATA_SET))[part::parts])
        for figure in chain(ranks.critical_difference(study) if part == 0 else (), chain.from_iterable(each)):
            figure.save(folder, study.show.vector)
    for data in study.data[part::parts]:
        networks.animation(study, data, folder)
