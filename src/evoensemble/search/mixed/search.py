"""One population of several families, in which the next piece of work goes where the team needs it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import MinLen

from evoensemble.data.regimes import foreseeable
from evoensemble.members.families.linear import STRAIGHT_LINE
from evoensemble.members.families.log_target import Warp
from evoensemble.members.families.members import Genome, Member, MixedMembers
from evoensemble.metrics.batch import Teams, row_weights
from evoensemble.search.base import Evolved, RowTask, Search
from evoensemble.search.mixed.folds import FOLDS, Candidate, Folds
from evoensemble.search.settings import RunSettings
from evoensemble.utils.catalogue import FAMILIES, FamilyName
from evoensemble.utils.costs import Size
from evoensemble.utils.parallel import share
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS, Settings

USUAL_GENERATIONS, FOUNDING, LATER = 6, 2.0, 0.8
"""The first generation, and each later one, may take this many units of work."""
TEAM, TRIAL_WEIGHTS, FEW_ROWS = 16, (0.1, 0.25, 0.5, 1.0), 3000
MUTATION_RATE, IMMIGRANT_RATE, LEAST_SHARE = 0.3, 0.2, 0.04


@dataclass(frozen=True, kw_only=True)
class MixedSettings:
    """Members of mixed families."""

    families: Annotated[list[FamilyName], MinLen(1)] = field(default_factory=lambda: list(FAMILIES))
    """The families that genomes may belong to. One that is too costly for a table is passed over."""
    mixed_search: Literal["evolve", "random"] = "evolve"
    """`random` is the control: after the same first generation, it spends the same work on random genomes."""


def unit_of_work(rows: float, effort: float) -> float:
    """At an effort of 1, the members of a usual run take 50 seconds on 14,000 rows, and at most 250."""
    later = max(1, int(USUAL_GENERATIONS * effort**0.6)) - 1
    return effort * min(250, 50 * (rows / 14_000) ** 0.6) / (FOUNDING + LATER * later)


class MixedSearch(Search):
    genome, needs, reads, code = "mixed", (LABELLED_ROWS,), (RunSettings, MixedSettings), tuple(FAMILIES.values())

    def __init__(self, task: RowTask, settings: Settings, seed: int, start: None = None) -> None:
        self.folds = Folds(task.rows, seed, task.is_balanced, task.loss)
        self.settings = settings.of(MixedSettings)
        run = settings.of(RunSettings)
        is_judged = foreseeable(task.rows.take(self.folds.learning[0]), task.rows.take(self.folds.held_out))
        judged = self.folds.held_out[is_judged]
        super().__init__(task.on(judged), settings, seed)
        self.unit, self.population = unit_of_work(len(task.rows), run.effort), run.population
        self.labels, self.numbers = task.rows.labels[self.folds.held_out], task.rows.numbers[self.folds.held_out]
        self.weights = np.zeros(len(self.labels))
        self.weights[is_judged] = row_weights(self.labels[is_judged], task.is_balanced, self.folds.weights(judged))
        self.vote = task.vote
        self.loss = task.loss
        shape = len(self.folds.learning[0]), self.folds.inputs, task.outputs
        founders = [Genome(name, genes) for name in self.settings.families for genes in Genome(name, {}).maker.founders]
        self.founders = [one for one in founders if one.maker.least_work(*shape) <= self._allowance(one)] or founders[
            :1
        ]
        self.warp = None if task.loss.is_classification else Warp.fit(task.rows.labels)
        if self.warp:  # the first family tries both, and the others take turns
            first, *others = self.founders
            self.founders = [
                first,
                *(one._replace(warp=[self.warp, None][at % 2]) for at, one in enumerate([first, *others])),
            ]
        if not task.loss.is_classification and any(founder.family == "linear" for founder in self.founders):
            self.founders.append(Genome("linear", STRAIGHT_LINE))
        self.families = list(dict.fromkeys(founder.family for founder in self.founders))
        self.members: list[Member] = []
        self.spent, self.fold_work = 0.0, dict[str, float]()

    @classmethod
    def generations(cls, settings: Settings) -> int:
        """More effort goes partly to more generations, and partly to more work in each."""
        run = settings.of(RunSettings)
        return max(1, int(run.generations * run.effort**0.6))

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        unit = unit_of_work(size.rows, settings.effort)
        fixed = 5 * settings.effort  # what fitting takes however few the rows
        return 1.25 * unit * LATER + (1.25 * unit * FOUNDING + fixed) / cls.generations(settings), unit

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        return settings.population * 8000 * size.rows**0.5

    def _allowance(self, genome: Genome) -> float:
        return self.unit * genome.maker.share / max(len(self.folds), FOLDS / 2)

    def ask(self, generation: int) -> MixedMembers:
        rng, limit = stream(self.seed, "breed", generation), self.unit * (FOUNDING + LATER * (generation - 1))
        is_bred = generation > 1 and self.settings.mixed_search == "evolve"
        genomes = iter(self.founders) if generation == 1 else self._children(rng) if is_bred else self._strangers(rng)
        candidates = (Candidate(one, (generation, place), self._allowance(one)) for place, one in enumerate(genomes))
        if is_bred:
            self._race(candidates, generation, limit)
        else:
            for candidate in candidates:
                if self.members and (self.is_late or (generation > 1 and self.spent >= limit)):
                    break
                self._complete(candidate)
        return MixedMembers(tuple(self.members), self.folds.encoder, self.numbers, self.vote)

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        """The team's members and the fittest others live on, fittest first."""
        order, team = np.argsort(-fitness, kind="stable"), self._team()
        self.members = [self.members[at] for rank, at in enumerate(order) if rank < self.population or at in team]
        return {"work": self.spent}

    def _train(self, candidates: Sequence[Candidate], folds: Sequence[int]) -> None:
        jobs = [(candidate, fold) for candidate in candidates for fold in folds if fold not in candidate.fits]

        def train(first: int, last: int) -> None:
            for job in jobs[first:last]:
                self.folds.train(*job)

        share(train, len(jobs), self.task.threads)
        for candidate, fold in jobs:
            work, family = candidate.fits[fold].work, candidate.genome.family
            self.spent, self.fold_work[family] = self.spent + work, 0.7 * self.fold_work.get(family, work) + 0.3 * work

    def _complete(self, candidate: Candidate) -> None:
        self._train([candidate], range(len(self.folds)))
        self.members.append(self.folds.member(candidate))

    def _race(self, candidates: Iterator[Candidate], generation: int, limit: float) -> None:
        """Try many on a fold or two, and finish those that would add most to the team there."""
        count = min(len(self.folds), 2 if len(self.labels) < FEW_ROWS else 1)
        heat = [(generation * count + fold) % len(self.folds) for fold in range(count)]
        left, entrants = (limit - self.spent) * count / (count + 0.3 * (len(self.folds) - count)), []
        while left > 0 and (candidate := next(candidates, None)):
            entrants.append(candidate)
            left -= count * self.fold_work[candidate.genome.family]
        self._train(entrants, heat)
        places = self.folds.covered(heat)
        answers = [self.folds.member(candidate).unseen for candidate in entrants]
        is_first = True
        while entrants and not self.is_late and (is_first or self.spent < limit or count == len(self.folds)):
            gains = self._gains(answers, places)
            if gains[best := int(gains.argmax())] <= 0:
                break
            self._complete(entrants.pop(best))
            is_first, _ = False, answers.pop(best)

    def _losses(self, outputs: np.ndarray, teams: np.ndarray, places: np.ndarray | slice) -> np.ndarray:
        batch = Teams(outputs, teams, self.vote, teams.shape[1])
        return batch.losses(self.labels[places], self.weights[places], self.loss)

    def _team(self) -> list[int]:
        """The positions of the members that a greedy choice with replacement takes, on all held-out rows."""
        outputs, team = np.array([member.unseen for member in self.members]), list[int]()
        for _ in range(TEAM):
            teams = np.array([[*team, added] for added in range(len(outputs))])
            team.append(int(self._losses(outputs, teams, slice(None)).argmin()))
        return team

    def _gains(self, answers: list[np.ndarray], places: np.ndarray) -> np.ndarray:
        """How far each would lower the team's loss on those rows, at the best of a few weights."""
        team = np.mean([self.members[at].unseen[:, places] for at in self._team()], axis=0)
        blends = np.array([team, *(team + weight * (one - team) for one in answers for weight in TRIAL_WEIGHTS)])
        losses = self._losses(np.ascontiguousarray(blends), np.arange(len(blends))[:, None], places)
        return losses[0] - losses[1:].reshape(len(answers), -1).min(axis=1)

    def _strangers(self, rng: np.random.Generator) -> Iterator[Genome]:
        for _ in range(self.population):
            yield _random(self.families[rng.integers(len(self.families))], self.warp, rng)

    def _children(self, rng: np.random.Generator) -> Iterator[Genome]:
        """A family breeds as it weighs in the team, and a cheap one more often."""
        team = [self.members[at].genome.family for at in self._team()]
        odds = np.array(
            [(team.count(name) / TEAM + LEAST_SHARE) / math.sqrt(self.fold_work[name]) for name in self.families]
        )
        for place in rng.choice(len(odds), self.population, p=odds / odds.sum()):
            family = self.families[place]
            kin = [member.genome for member in self.members if member.genome.family == family]
            if not kin or rng.random() < IMMIGRANT_RATE:
                yield _random(family, self.warp, rng)
            else:
                one, other = rng.integers(len(kin), size=(2, 2)).min(axis=1)
                yield _child(kin[one], kin[other], self.warp, rng)

    def state(self) -> dict[str, Any]:
        return {"members": [member.content() for member in self.members], "spent": self.spent, "work": self.fold_work}

    def restore(self, state: dict[str, Any]) -> None:
        self.members = [Member.from_content(member) for member in state["members"]]
        self.spent, self.fold_work = state["spent"], state["work"]

    def finish(self, evolved: Evolved) -> Evolved:
        return replace(evolved, held_out=np.sort(self.folds.held_out))


def _random(family: str, warp: Warp | None, rng: np.random.Generator) -> Genome:
    genes = Genome(family, {}).maker.genes
    drawn = {name: values[int(rng.integers(len(values)))] for name, values in genes.items()}
    return Genome(family, drawn, [warp, None][rng.integers(2)])


def _child(one: Genome, other: Genome, warp: Warp | None, rng: np.random.Generator) -> Genome:
    """Each gene comes from either parent. At least one then moves a step or two among its values."""
    genes, sure = {}, rng.integers(len(one.genes))
    for number, (name, listed) in enumerate(one.maker.genes.items()):
        values = list(dict.fromkeys(listed))
        place = values.index((one if rng.random() < 0.5 else other).genes[name])
        if number == sure or rng.random() < MUTATION_RATE:
            place = rng.choice([to for to in range(len(values)) if 0 < abs(to - place) <= 2])
        genes[name] = values[place]
    return Genome(one.family, genes, [warp, None][rng.integers(2)] if rng.random() < MUTATION_RATE else one.warp)
