"""Quality-diversity optimisation of ensembles (QDO-ES: Purucker et al., 2023)."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.utils.settings import declare

BATCH, BINS = 40, 7


@declare(has_sizes=False)
def qdo(selection: Selection, *, rounds: Annotated[int, Ge(1)] = 50) -> Choice:
    """Evolve `rounds` teams a member, in an archive over how alike their members are, and how alike they err."""
    members, rng = len(selection), selection.rng
    distances = selection.distances()
    likeness = np.stack([_correlations(selection.errors()), 1 - distances / (distances.max() or 1)])
    alone, order = np.eye(members), rng.permutation(members)
    budget = int(min(rounds * members, selection.budget))
    teams = np.vstack([alone, (alone[order] + alone[np.roll(order, 1)])[: 2 * (budget // 4) : 2]])
    scores, places = selection.scores(teams), _places(teams, likeness)
    seen, everywhere = {team.tobytes() for team in teams}, places
    batch = max(1, min(BATCH, budget // 8))
    for _ in range((budget - len(teams) + members) // batch):
        elites = _elites(scores, places, everywhere)
        teams, scores, places = teams[elites], scores[elites], places[elites]
        fresh = {key: child for child in _children(teams, 2 * batch, rng) if (key := child.tobytes()) not in seen}
        if keys := list(fresh)[:batch]:
            seen.update(keys)
            children = np.array([fresh[key] for key in keys])
            teams, scores = np.vstack([teams, children]), np.append(scores, selection.scores(children))
            places, everywhere = (np.vstack([known, _places(children, likeness)]) for known in (places, everywhere))
    return Choice(weights=teams[selection.best(teams)])


def _correlations(errors: np.ndarray) -> np.ndarray:
    centred = errors - errors.mean(axis=1, keepdims=True)
    units = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    return units @ units.T


def _places(teams: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """(teams, measures) means of `likeness` (measures, members, members) over pairs of members. 1 for one alone."""
    present = (teams > 0).astype(np.float64)
    pairs = present.sum(axis=1) * (present.sum(axis=1) - 1)
    sums = ((present @ likeness - likeness.diagonal(axis1=1, axis2=2)[:, None]) * present).sum(axis=2)
    return np.where(pairs > 0, sums / np.maximum(pairs, 1), 1).T


def _elites(scores: np.ndarray, places: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """The best team of each cell, best first. The cells slide, so that each has had as many visitors."""
    bounds = np.sort(everywhere, axis=0)[len(everywhere) * np.arange(1, BINS) // BINS]
    order = np.argsort(-scores, kind="stable")
    cells = (places[order, None] > bounds).sum(axis=1) @ [BINS, 1]
    return order[np.sort(np.unique(cells, return_index=True)[1])]


def _children(elites: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Half have the best elite as a parent, and half are crossed at two points. Most then gain a member's vote."""
    members = elites.shape[1]
    first = elites[rng.integers(len(elites), size=count) * (rng.random(count) < 0.5)]
    second, cuts = elites[rng.integers(len(elites), size=count)], np.sort(rng.integers(members + 1, size=(count, 2)))
    is_crossed = rng.random(count) < 0.5
    between = (cuts[:, :1] <= np.arange(members)) & (np.arange(members) < cuts[:, 1:]) & is_crossed[:, None]
    children = np.where(between, second, first)
    gains = ~is_crossed | (rng.random(count) < 0.5) | ~children.any(axis=1)
    children[np.arange(count), rng.integers(members, size=count)] += gains
    return children
