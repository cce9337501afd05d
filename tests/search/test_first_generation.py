"""The first generation of mixed families trains in full only the genomes that are of use."""

import pytest

from evoensemble.members.families.linear import Linear
from evoensemble.search.mixed.folds import FOLDS, Folds
from tests.helpers import evolve, make_rows

USEFUL = {"view": "standard", "penalty": 1.0, "bends": 0}
USELESS = USEFUL | {"penalty": 1e9}
ONE_GENERATION = {"genome": "mixed", "generations": 1, "effort": 1.0, "vote": "mean", "snapshots": 0}


@pytest.mark.parametrize("genomes", [(USEFUL, USELESS), (USELESS, USEFUL)])
def test_a_useless_genome_is_dropped_after_two_folds(genomes, monkeypatch):
    trained = []
    train = Folds.train

    def recording_train(folds, candidate, fold):
        trained.append(candidate.genome.params)
        train(folds, candidate, fold)

    monkeypatch.setattr(Folds, "train", recording_train)
    monkeypatch.setattr(Linear, "initial_params", genomes)
    pool = evolve("complement", make_rows(600), families=["linear"], **ONE_GENERATION).members
    assert [member.genome.params for member in pool.members] == [USEFUL]
    assert trained.count(USEFUL) == FOLDS
    assert trained.count(USELESS) == 2


def test_a_family_of_no_use_keeps_one_parent(monkeypatch):
    monkeypatch.setattr(Linear, "initial_params", (USELESS, USELESS))
    pool = evolve("complement", make_rows(600), families=["linear", "kernel"], **ONE_GENERATION).members
    assert sorted(pool.families) == ["kernel", "linear"]
