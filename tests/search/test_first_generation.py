"""The first generation of mixed families: the shipped genomes, and how they are screened."""

import pytest

from evoensemble.search.mixed.folds import FOLDS, Folds
from evoensemble.search.mixed.genomes import SMALL_TABLE_ROWS, evolved_first_generation, mistakes_in_entries
from evoensemble.search.mixed.search import SCOUTS
from evoensemble.utils.catalogue import FAMILIES
from tests.helpers import evolve, make_rows

USEFUL = {"view": "standard", "penalty": 1.0, "bends": 0}
WEAK = USEFUL | {"penalty": 1e3}
USELESS = USEFUL | {"penalty": 1e9}
ONE_GENERATION = {
    "genome": "mixed",
    "generations": 1,
    "effort": 1.0,
    "vote": "mean",
    "snapshots": 0,
    "features": "none",
}


def entries(*genomes):
    return [{"family": "linear", "params": params, "log_target": False, "sees_features": False} for params in genomes]


@pytest.mark.parametrize("rows", [SMALL_TABLE_ROWS - 1, SMALL_TABLE_ROWS])
def test_the_shipped_genomes_lie_in_their_families_spaces(rows):
    shipped = evolved_first_generation(rows)
    assert mistakes_in_entries(shipped) == []
    assert {entry["family"] for entry in shipped} == set(FAMILIES)


@pytest.mark.parametrize("genomes", [(USEFUL, USELESS), (USELESS, USEFUL)])
def test_a_useless_genome_is_dropped_after_two_folds(genomes, monkeypatch):
    trained = []
    train = Folds.train

    def recording_train(folds, candidate, fold):
        trained.append(candidate.genome.params)
        train(folds, candidate, fold)

    monkeypatch.setattr(Folds, "train", recording_train)
    first = entries(*[WEAK] * SCOUTS, *genomes)
    pool = evolve("complement", make_rows(600), families=["linear"], first_generation=first, **ONE_GENERATION).members
    assert [member.genome.params for member in pool.members] == [*[WEAK] * SCOUTS, USEFUL]
    assert trained.count(USEFUL) == FOLDS
    assert trained.count(USELESS) == 2


def test_a_users_family_of_no_use_keeps_one_parent():
    families = ["linear", {"name": "sklearn.dummy.DummyClassifier", "space": {"strategy": ["prior"]}}]
    first = entries(*[USEFUL] * SCOUTS)
    pool = evolve("complement", make_rows(600), families=families, first_generation=first, **ONE_GENERATION).members
    assert pool.families == [*["linear"] * SCOUTS, "sklearn.dummy.DummyClassifier"]


def test_the_control_starts_from_other_genomes_for_each_seed():
    def start(first_generation, seed):
        settings = ONE_GENERATION | {"families": ["kernel"], "first_generation": first_generation}
        return evolve("complement", make_rows(60), seed=seed, **settings).members.members[0].genome.params

    assert start("evolved", 0) == start("evolved", 1)
    assert start("random", 0) != start("random", 1)
