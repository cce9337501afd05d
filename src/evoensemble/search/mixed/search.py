"""One population of several families, in which the next piece of work goes where the ensemble needs it.

The first generation was evolved once, across many tables. Its first genomes are scouts, for whose errors features are
evolved. Each later generation breeds children. A generation screens its genomes on a fold or two, and trains on the
other folds only those that lower the ensemble's loss there. This is racing
(Maron and Moore, 1993), with the gain to a greedy ensemble (Caruana et al., 2004) in place of a member's own score.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import MinLen

from evoensemble.data.regimes import foreseeable
from evoensemble.members.families.base import BaseFamily
from evoensemble.members.families.entries import mistakes_in, read_families, user_code
from evoensemble.members.families.feature_encoding import FeatureEncoder
from evoensemble.members.families.linear import STRAIGHT_LINE, Linear
from evoensemble.members.families.log_target import LogTarget
from evoensemble.members.families.members import Genome, Member, MixedMembers
from evoensemble.members.families.user_family import UserFamily, first_unstorable
from evoensemble.metrics.batch import Ensembles, row_weights
from evoensemble.search.base import BaseSearch
from evoensemble.search.evaluator import RowEvaluator
from evoensemble.search.mixed.features import features_for, predictions_to_improve
from evoensemble.search.mixed.folds import FOLDS, Candidate, Folds
from evoensemble.search.mixed.genomes import (
    child,
    evolved_first_generation,
    first_generation,
    mistakes_in_entries,
    random_genome,
)
from evoensemble.search.mixed.restoring import restore_member
from evoensemble.search.settings import RunSettings
from evoensemble.utils.catalogue import FAMILIES
from evoensemble.utils.costs import Size
from evoensemble.utils.parallel import share
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS, Settings

USUAL_GENERATIONS = 6
EFFORT_EXPONENT = 0.6
"""Generations grow as this power of `effort`. The rest of it goes to more work in each."""
FIRST_GENERATION_WORK = 2.0
LATER_GENERATION_WORK = 0.8
"""Both in units of work."""
FEATURE_WORK = 0.1
"""The share of a usual run's work that goes to evolving features."""
INITIAL_BUDGET = 0.6
"""Of a genome of the first generation, beside that of a child."""
INITIAL_BUDGETS = 3
"""A user's family with many initial genomes divides so many members' budgets among them."""
SCOUTS = 2
"""So many genomes are trained before there are features."""

ENSEMBLE_SIZE = 16
TRIAL_WEIGHTS = (0.1, 0.25, 0.5, 1.0)
"""The shares of the ensemble at which a child is tried."""
FEW_ROWS = 3000
"""With fewer held-out rows, one fold is too noisy to screen on, and two are used."""
FINISHED_SHARE = 0.3
"""Of the screened children, about so many go on to the other folds."""

IMMIGRANT_RATE = 0.2
"""The share of children that are random genomes."""
LEAST_SHARE = 0.04
"""Added to each family's share of the ensemble, so that one with none still breeds."""


@dataclass(frozen=True, kw_only=True)
class MixedSettings:
    """Members of mixed families."""

    families: Annotated[list[Any], MinLen(1)] = field(default_factory=lambda: list(FAMILIES))
    """The families that genomes may belong to: built-in ones, your own as `module:Name`, or scikit-learn estimators as
    `{name: sklearn.svm.SVR, space: {C: [0.1, 1, 10]}}`. One that is too costly for a table is passed over."""
    features: Literal["evolve", "random", "none"] = "evolve"
    """Formulas and keys over the columns, which members may read. `random` is the control, with as many candidates."""
    first_generation: Literal["evolved", "random"] | list[dict[str, Any]] = "evolved"
    """`random` is the control. A list gives genomes, as `benchmarks/first_generation.py` writes them."""
    mixed_search: Literal["evolve", "random"] = "evolve"
    """`random` is the control: after the same first generation, it races random genomes in place of children."""


def usual_work(rows: float, effort: float) -> float:
    """At an effort of 1, a usual run takes 50 seconds on 14,000 rows, and at most 250."""
    return effort * min(250, 50 * (rows / 14_000) ** 0.6)


def unit_of_work(rows: float, effort: float) -> float:
    """What the work of generations and the budgets of members are measured in."""
    later_generations = max(1, int(USUAL_GENERATIONS * effort**EFFORT_EXPONENT)) - 1
    return usual_work(rows, effort) / (FIRST_GENERATION_WORK + LATER_GENERATION_WORK * later_generations)


class MixedSearch(BaseSearch):
    """Its `members` are all fully trained, and after `tell` the fittest come first."""

    genome = "mixed"
    needs = (LABELLED_ROWS,)
    reads = (RunSettings, MixedSettings)
    code = tuple(FAMILIES.values())

    def __init__(self, task: RowEvaluator, settings: Settings, seed: int, start: None = None) -> None:
        rows = task.rows
        self.folds = Folds(rows, seed, task.is_balanced, task.loss)
        held_out = self.folds.held_out
        training = self.folds.folds[0].training.positions
        is_scored = foreseeable(rows.take(training), rows.take(held_out))
        scored = held_out[is_scored]
        super().__init__(task.on(scored), settings, seed)

        self.held_out = np.sort(held_out)
        self.labels = rows.labels[held_out]
        self.row_ids = rows.row_ids[held_out]
        self.weights = np.zeros(len(held_out))
        self.weights[is_scored] = row_weights(self.labels[is_scored], task.is_balanced, self.folds.weights(scored))
        self.vote = task.vote
        self.loss = task.loss

        run = settings.of(RunSettings)
        self.settings = settings.of(MixedSettings)
        self.unit = unit_of_work(len(rows), run.effort)
        self.population = run.population
        self.log_target = None if task.loss.is_classification else LogTarget.fit(rows.labels)
        self.feature_work = FEATURE_WORK * usual_work(len(rows), run.effort)
        families = read_families(self.settings.families)
        shape = (len(training), self.folds.inputs, self.folds.outputs)
        affordable = [family for family in families if family.least_work(*shape) <= self._budget(family)]
        self.families = affordable or families[:1]

        self.origin = None
        has_user_family = any(isinstance(family, UserFamily) for family in self.families)
        # A file can name families only by path, as a study does. An estimator, which may have objects, stores no pool.
        if has_user_family and not first_unstorable(self.settings.families):
            self.origin = {
                "families": self.settings.families,
                "seed": seed,
                "loss": task.loss.name,
                "is_balanced": task.is_balanced,
                "weights": rows.weights,
            }

        self.members: list[Member] = []
        self.spent = 0.0
        self.fold_work: dict[str, float] = {}
        """By family, a moving average of the work of one fit."""

    def _budget(self, family: BaseFamily) -> float:
        """For one fold. A lone fold gets twice the work of one among five, and not five times."""
        return self.unit * family.budget_share / max(len(self.folds), FOLDS / 2)

    def ask(self, generation: int) -> MixedMembers:
        rng = stream(self.seed, "breed", generation)
        if generation == 1:
            self._first_generation(rng)
        else:
            limit = self.unit * (FIRST_GENERATION_WORK + LATER_GENERATION_WORK * (generation - 1))
            is_random = self.settings.mixed_search == "random"
            genomes = self._random_genomes(self.population, rng) if is_random else self._children(rng)
            self._race(self._candidates(genomes, generation), generation, limit)
        return MixedMembers(
            tuple(self.members), self.folds.encoder, self.folds.evolved, self.row_ids, self.vote, self.origin
        )

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        """The ensemble's members and the fittest others live on, fittest first."""
        order = np.argsort(-fitness, kind="stable")
        ensemble = self._ensemble()
        survivors = [position for rank, position in enumerate(order) if rank < self.population or position in ensemble]
        self.members = [self.members[position] for position in survivors]
        return {"work": self.spent}

    def get_state(self) -> dict[str, Any]:
        return {
            "members": [member.content() for member in self.members],
            "features": self.folds.evolved.content(),
            "spent": self.spent,
            "work": self.fold_work,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.folds.add_features(FeatureEncoder.from_content(state["features"]))
        stored = [Member.from_content(member) for member in state["members"]]
        self.members = [restore_member(member, self.families, self.folds) for member in stored]
        self.spent = state["spent"]
        self.fold_work = state["work"]

    # Training

    def _candidates(self, genomes: Iterable[Genome], generation: int) -> Iterator[Candidate]:
        for number, genome in enumerate(genomes):
            yield Candidate(genome, key=(generation, number), budget=self._budget(genome.family))

    def _train(self, candidates: Sequence[Candidate], folds: Sequence[int]) -> None:
        jobs = [(candidate, fold) for candidate in candidates for fold in folds if fold not in candidate.fits]

        def train(first: int, last: int) -> None:
            for candidate, fold in jobs[first:last]:
                self.folds.train(candidate, fold)

        share(train, len(jobs), self.task.threads)
        for candidate, fold in jobs:  # in a fixed order, whichever thread finished first
            work = candidate.fits[fold].work
            family = candidate.genome.family.name
            self.spent += work
            self.fold_work[family] = 0.7 * self.fold_work.get(family, work) + 0.3 * work

    def _train_in_time(self, candidates: Sequence[Candidate], folds: Sequence[int]) -> list[Candidate]:
        """Returns those that were trained before the deadline. A search that has no member yet trains at least one."""
        if self.deadline == math.inf:  # all at once, so that no thread waits for another
            self._train(candidates, folds)
            return list(candidates)
        trained: list[Candidate] = []
        for candidate in candidates:
            if self.is_late and (trained or self.members):
                break
            self._train([candidate], folds)
            trained.append(candidate)
        return trained

    def _complete(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Train them on all folds, and let them join the population. Returns those that there was time for."""
        completed = self._train_in_time(candidates, range(len(self.folds)))
        self.members += map(self.folds.member, completed)
        return completed

    def _screening_folds(self, generation: int) -> list[int]:
        """The folds take turns, so that the population does not come to suit one of them."""
        count = min(len(self.folds), 2 if len(self.labels) < FEW_ROWS else 1)
        return [(generation * count + fold) % len(self.folds) for fold in range(count)]

    # The first generation

    def _first_generation(self, rng: np.random.Generator) -> None:
        candidates = self._initial_candidates(rng)
        scouts = self._complete(candidates[:SCOUTS])
        if self.settings.features != "none" and not self.is_late:
            self._evolve_features(scouts)
        entrants = candidates[SCOUTS:]
        if self.folds.evolved.features:  # the scouts are the most useful genomes, so they try again with the features
            for number, scout in enumerate(scouts, len(candidates)):
                genome = scout.genome._replace(sees_features=True)
                entrants.insert(0, Candidate(genome, key=(1, number), budget=scout.budget))
        self._complete(self._worth_completing(entrants))

    def _initial_candidates(self, rng: np.random.Generator) -> list[Candidate]:
        candidates = list(self._candidates(self._initial_genomes(rng), generation=1))
        by_family = Counter(candidate.genome.family for candidate in candidates)
        for candidate in candidates:
            family = candidate.genome.family
            is_users = isinstance(family, UserFamily)
            candidate.budget *= min(1, INITIAL_BUDGETS / by_family[family]) if is_users else INITIAL_BUDGET
        for scout in candidates[:SCOUTS]:
            scout.genome = scout.genome._replace(sees_features=False)
        return candidates

    def _initial_genomes(self, rng: np.random.Generator) -> list[Genome]:
        asked = self.settings.first_generation
        entries = asked if isinstance(asked, list) else evolved_first_generation(len(self.folds.rows))
        genomes = first_generation(entries, self.families, self.log_target)
        if asked == "random":
            genomes = list(self._random_genomes(len(genomes), rng))
        linear = next((family for family in self.families if isinstance(family, Linear)), None)
        if linear and not self.loss.is_classification:
            genomes.append(Genome(linear, STRAIGHT_LINE))
        return genomes

    def _evolve_features(self, scouts: Sequence[Candidate]) -> None:
        raw, work = predictions_to_improve(self.folds, scouts, self._budget(Linear()), self.task.threads)
        evolved = features_for(
            self.folds,
            raw,
            budget=self.feature_work,
            is_random=self.settings.features == "random",
            threads=self.task.threads,
            deadline=self.deadline,
        )
        self.folds.add_features(evolved)
        self.spent += work + self.feature_work

    def _worth_completing(self, candidates: list[Candidate]) -> list[Candidate]:
        """Those that an ensemble takes on a fold or two, and the best of each family of the user's."""
        screening_folds = self._screening_folds(generation=1)
        if len(screening_folds) == len(self.folds):  # screening would save no work
            return candidates
        entrants = self._train_in_time(candidates, screening_folds)
        places = self.folds.covered(screening_folds)
        of_entrants = [self.folds.member(candidate).out_of_fold for candidate in entrants]
        outputs = np.array([*of_entrants, *(member.out_of_fold[:, places] for member in self.members)])

        best_of_family: dict[str, int] = {}
        each_alone = np.arange(len(outputs))[:, None]
        for position in self._losses(outputs, each_alone, places).argsort(kind="stable"):
            if position < len(entrants) and isinstance(entrants[position].genome.family, UserFamily):
                best_of_family.setdefault(entrants[position].genome.family.name, int(position))
        # The most useful come first, in case the time runs out.
        chosen = dict.fromkeys([*self._greedy_choice(outputs, places), *best_of_family.values()])
        return [entrants[position] for position in chosen if position < len(entrants)]

    # Later generations

    def _expected_work(self, family: BaseFamily) -> float:
        return self.fold_work.get(family.name, self._budget(family))

    def _race(self, candidates: Iterator[Candidate], generation: int, limit: float) -> None:
        """Try many on a fold or two, and complete those that would add most to the ensemble there."""
        screening_folds = self._screening_folds(generation)
        count = len(screening_folds)
        other_folds = len(self.folds) - count

        work_left = (limit - self.spent) * count / (count + FINISHED_SHARE * other_folds)
        entrants = []
        for candidate in candidates:
            if work_left <= 0:
                break
            entrants.append(candidate)
            work_left -= count * self._expected_work(candidate.genome.family)
        self._train(entrants, screening_folds)

        places = self.folds.covered(screening_folds)
        predictions = [self.folds.member(candidate).out_of_fold for candidate in entrants]
        while entrants and not self.is_late:
            gains = self._gains(predictions, places)
            best = int(gains.argmax())
            if gains[best] <= 0:
                break
            self._complete([entrants.pop(best)])
            del predictions[best]
            if other_folds and self.spent >= limit:  # with no other folds, completing costs nothing
                break

    # The ensemble

    def _losses(self, outputs: np.ndarray, ensembles: np.ndarray, places: np.ndarray | slice) -> np.ndarray:
        """(ensembles,) on these held-out rows, for `ensembles` (ensembles, size) of positions in `outputs`."""
        batch = Ensembles(outputs, ensembles, self.vote, ensembles.shape[1])
        return batch.losses(self.labels[places], self.weights[places], self.loss)

    def _ensemble(self) -> list[int]:
        """The positions of the members that a greedy choice takes, on all held-out rows."""
        return self._greedy_choice(np.array([member.out_of_fold for member in self.members]), slice(None))

    def _greedy_choice(self, outputs: np.ndarray, places: np.ndarray | slice) -> list[int]:
        """Positions in `outputs`, with replacement: each is the one that most lowers the loss on these rows."""
        ensemble: list[int] = []
        for _ in range(ENSEMBLE_SIZE):
            extended = np.array([[*ensemble, added] for added in range(len(outputs))])
            ensemble.append(int(self._losses(outputs, extended, places).argmin()))
        return ensemble

    def _gains(self, predictions: list[np.ndarray], places: np.ndarray) -> np.ndarray:
        """(candidates,) how far each would lower the ensemble's loss on those rows, at the best of a few weights."""
        current = np.mean([self.members[position].out_of_fold[:, places] for position in self._ensemble()], axis=0)
        blends = [current + weight * (own - current) for own in predictions for weight in TRIAL_WEIGHTS]
        outputs = np.ascontiguousarray([current, *blends])
        each_alone = np.arange(len(outputs))[:, None]
        losses = self._losses(outputs, each_alone, places)
        return losses[0] - losses[1:].reshape(len(predictions), -1).min(axis=1)

    # Breeding

    def _random_genomes(self, count: int, rng: np.random.Generator) -> Iterator[Genome]:
        for _ in range(count):
            family = self.families[rng.integers(len(self.families))]
            yield random_genome(family, self.log_target, rng)

    def _children(self, rng: np.random.Generator) -> Iterator[Genome]:
        """A family breeds as it weighs in the ensemble, and a cheap one more often."""
        in_ensemble = [self.members[position].genome.family.name for position in self._ensemble()]
        odds = np.empty(len(self.families))
        for position, family in enumerate(self.families):
            weight = in_ensemble.count(family.name) / ENSEMBLE_SIZE + LEAST_SHARE
            odds[position] = weight / math.sqrt(self._expected_work(family))

        for position in rng.choice(len(odds), self.population, p=odds / odds.sum()):
            family = self.families[position]
            parents = [member.genome for member in self.members if member.genome.family.name == family.name]
            if not parents or rng.random() < IMMIGRANT_RATE:
                yield random_genome(family, self.log_target, rng)
            else:
                # Two tournaments of two. The fitter member comes first, so the lower position wins.
                one, other = rng.integers(len(parents), size=(2, 2)).min(axis=1)
                yield child(parents[one], parents[other], self.log_target, rng)

    # Planning

    @classmethod
    def mistakes(cls, settings: Settings, offers: Collection[str]) -> list[str]:
        mixed = settings.of(MixedSettings)
        entries = mixed.first_generation if isinstance(mixed.first_generation, list) else []
        return mistakes_in(mixed.families, offers) + mistakes_in_entries(entries)

    @classmethod
    def plugin_code(cls, settings: Settings) -> list[str]:
        return user_code(settings.of(MixedSettings).families)

    @classmethod
    def generations(cls, settings: Settings) -> int:
        run = settings.of(RunSettings)
        return max(1, int(run.generations * run.effort**EFFORT_EXPONENT))

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        unit = unit_of_work(size.rows, settings.effort)
        overrun = 1.25  # a generation finishes the member with which it reaches its limit
        fixed = 5 * settings.effort  # what fitting takes however few the rows
        once = overrun * unit * FIRST_GENERATION_WORK + fixed
        return overrun * unit * LATER_GENERATION_WORK + once / cls.generations(settings), unit

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        return settings.population * 8000 * size.rows**0.5
