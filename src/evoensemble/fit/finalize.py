"""The last step: refitting the chosen members on all rows, and calibrating their prediction intervals or sets."""

from typing import NamedTuple

from evoensemble.data.class_weights import with_class_weights
from evoensemble.data.rows import Splits
from evoensemble.data.targets import RegressionTarget
from evoensemble.ensemble.intervals.conformal import calibrate, reselecting
from evoensemble.ensemble.intervals.sets import SetCalibration
from evoensemble.ensemble.pool import selection_rows
from evoensemble.ensemble.refit import FinalEnsemble
from evoensemble.fit.select import Selected
from evoensemble.storage.records import Description


class Finalized(NamedTuple):
    ensemble: FinalEnsemble
    description: Description
    """What the model needs besides the pool's description."""


def finalize(selected: Selected, splits: Splits, seed: int, threads: int = 1) -> Finalized:
    """The algorithm must have chosen one ensemble, and not a sample of them."""
    pool = selected.pool
    rows = with_class_weights(splits.all_rows, pool.description.get("class_weight"))
    ensemble = FinalEnsemble.of(selected.algorithm, selected.ensemble, pool.members, rows, seed, threads)
    description = Description()
    is_model = ensemble.final.kind != "predictions"  # stored predictions cannot answer for new rows
    if not is_model:
        return Finalized(ensemble, description)
    selected_on = selection_rows(splits.train, splits.validation, pool.held_out)
    if isinstance(rows.target, RegressionTarget):
        description["calibration"] = calibrate(ensemble, selected.selection, selected_on, rows).content()
    elif selected_on is splits.train:
        description["sets"] = SetCalibration.without_rows().content()
    else:
        assert selected.ensemble.combiner
        sets = SetCalibration.fit(selected.selection, selected.ensemble.combiner, reselecting(ensemble))
        description["sets"] = sets.content()
    return Finalized(ensemble, description)
