"""Making stored members of a user's families usable again.

A pool or a checkpoint holds no code, and so cannot hold such models as scikit-learn's. It keeps their genomes, their
out-of-fold predictions and their seeds, and the job that needs the models trains the same folds again.
"""

from collections.abc import Sequence
from dataclasses import replace

from evoensemble.data.rows import Rows
from evoensemble.members.families.base import BaseFamily
from evoensemble.members.families.entries import read_families
from evoensemble.members.families.members import Member, MixedMembers
from evoensemble.members.families.user_family import UserFamily
from evoensemble.metrics.losses import loss_for
from evoensemble.search.mixed.folds import Candidate, Folds


def restore_member(member: Member, families: Sequence[BaseFamily], folds: Folds) -> Member:
    """As it was before it was stored. `families` and `folds` are those that it evolved with."""
    if not isinstance(member.genome.family, UserFamily):
        return member
    family = next(family for family in families if family.name == member.genome.family.name)
    assert isinstance(family, UserFamily)
    genome = member.genome._replace(family=family)
    if family.can_be_stored:
        stored = tuple(family.with_stored_model(model.to_dict()) for model in member.models)
        return replace(member, genome=genome, models=stored)
    candidate = Candidate(genome, member.key, member.budget)
    for number in range(len(folds)):
        folds.train(candidate, number)
    return replace(member, genome=genome, models=tuple(fit.model for fit in candidate.fits.values()))


def restore_populations(populations: Sequence[MixedMembers], train: Rows) -> list[MixedMembers]:
    """The pool and the snapshots of one evolution, on the rows `train`.

    This imports the families that they name, so it is only for a study's own files.
    """
    origin = populations[0].origin
    assert origin
    families = read_families(origin["families"])
    loss = loss_for(train.target.outputs, origin["loss"])
    folds = Folds(replace(train, weights=origin["weights"]), origin["seed"], origin["is_balanced"], loss)
    folds.add_features(populations[0].evolved)

    by_key: dict[tuple[int, ...], Member] = {}  # a member lives through many snapshots, and is trained once

    def restored(member: Member) -> Member:
        if not isinstance(member.genome.family, UserFamily):
            return member
        if member.key not in by_key:
            by_key[member.key] = restore_member(member, families, folds)
        return by_key[member.key]

    return [replace(population, members=tuple(map(restored, population.members))) for population in populations]
