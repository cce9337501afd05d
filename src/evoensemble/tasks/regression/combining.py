"""What an outcome holds of a team that predicts a number: its intervals' calibration, and the parts of its error."""

from functools import partial

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combining import Team
from evoensemble.ensemble.conformal import calibrate, disagreement
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.ensemble.testing import TableTest
from evoensemble.storage.records import Outcome
from evoensemble.tasks.tables import combining


def _remarks(team: Team, selection: TableSelection, rows: Rows, test: TableTest) -> Outcome:
    found: Outcome = {}
    if team.final.kind != "predictions":  # of which no model is made
        found["model"] = {"calibration": vars(calibrate(team, selection, rows))}
    if (team.combiner.kind, team.final.vote) == ("vote", "average"):  # Krogh and Vedelsby (1995)
        assert team.ensemble.combiner
        weights = (team.combiner if test.members is team.final else team.ensemble.combiner).weights
        over_rows = partial(np.average, axis=-1, weights=test.rows.weights)
        errors = np.average(over_rows((test.outputs[:, 0] - test.rows.labels) ** 2), weights=weights)
        ambiguity = over_rows(disagreement(test.outputs, weights, "average") ** 2)
        parts = {"member_error": errors, "ambiguity": ambiguity, "team_error": errors - ambiguity}
        found["ambiguity"] = {name: value * rows.target.spread**2 for name, value in parts.items()}
    return found


outcome = partial(combining.outcome, remarks=_remarks)
