"""Further metrics, from the test predictions that each outcome stores."""

import pandas as pd

from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.data.targets import target_of
from evoensemble.ensemble.stored_votes import StoredVotes
from evoensemble.metrics.base import direction, metric_named
from evoensemble.storage.formats import OUTCOME


def further_metrics(study: StudyResults, data: str) -> list[str]:
    """Those of `show.metrics` that fit this data set's task, and that its trials do not have already."""
    own = study.experiments[data]["metric"]
    fitting = (name for name in study.show.metrics if metric_named(name).task == metric_named(own).task)
    return [name for name in dict.fromkeys(fitting) if name != own]


def rescore(study: StudyResults, data: str, variant: Variant) -> pd.DataFrame:
    """(seeds, further metrics), with gaps where an outcome has no one team's votes."""
    metrics, scores = further_metrics(study, data), {}
    for seed in study.trials(data, variant).index if metrics else ():
        outcome = OUTCOME.load(study.trial_files(data, variant, seed).outcome(variant.algorithm))
        if "test_votes" in outcome:
            votes, spread = StoredVotes(**outcome["test_votes"]), target_of(outcome["target"]).spread
            scores[seed] = [direction(name, spread) * votes.score(outcome["labels"], name) for name in metrics]
    return pd.DataFrame(list(scores.values()), list(scores), metrics, float)
