"""Members of mixed families as a pool. Each is one genome, trained once without each fold of the training rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.members.families.base import Family, Genes, Lesson
from evoensemble.members.families.encoding import Encoder, View
from evoensemble.members.families.log_target import Warp
from evoensemble.metrics.votes import Vote
from evoensemble.utils.catalogue import FAMILIES
from evoensemble.utils.parallel import share
from evoensemble.utils.plugins import find

ROWS_AT_ONCE, INNER_FOLDS = 4096, 10
WHOLE_BLOCK = 256
"""Rows are padded to a multiple of it, or matrix products would round a row's answer by how many come with it."""


class Genome(NamedTuple):
    family: str
    genes: Genes
    warp: Warp | None = None
    """If it learns the logarithm of the target."""

    def labels(self, labels: np.ndarray) -> np.ndarray:
        return self.warp.forth(labels) if self.warp else labels

    def answers(self, model: Family, inputs: np.ndarray) -> np.ndarray:
        return self.warp.back(model.outputs(inputs)) if self.warp else model.outputs(inputs)

    @property
    def maker(self) -> type[Family]:
        return find(FAMILIES[self.family])

    @property
    def view(self) -> View:
        return self.maker.view(self.genes)


@dataclass(frozen=True)
class Member:
    genome: Genome
    models: tuple[Family, ...]
    factor: float
    offsets: np.ndarray
    """(outputs, 1). These two calibrate the models' outputs."""
    unseen: np.ndarray
    """(outputs, held-out rows) calibrated, each from the model that did not learn from the row."""
    length: float
    allowance: float
    loss_name: str | None = None
    """By default, the usual loss for its outputs."""

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        return (
            self.factor * np.mean([self.genome.answers(model, inputs) for model in self.models], axis=0) + self.offsets
        )

    def content(self) -> dict[str, Any]:
        return vars(self) | {"models": [model.content() for model in self.models]}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        family, genes, warp = content["genome"]
        genome = Genome(family, genes, warp and Warp(*warp))
        return replace(cls(**content), genome=genome, models=tuple(map(genome.maker.from_content, content["models"])))


def inner_folds(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """(rows,) a fold for each, within which its target means are hidden from it."""
    return rows.splitter.partition(INNER_FOLDS, rng)


@dataclass(frozen=True)
class MixedMembers:
    members: tuple[Member, ...]
    encoder: Encoder
    held_out: np.ndarray
    """The numbers of the rows that members answer for out of fold, in rising order."""
    vote: Vote
    kind, reads_columns = "mixed", True

    def __len__(self) -> int:
        return len(self.members)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.encoder.levels), len(self.members[0].offsets)

    @property
    def families(self) -> list[str]:
        return [member.genome.family for member in self.members]

    def outputs(self, features: np.ndarray, numbers: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        out = np.empty((len(self), self.shape[1], len(features)), np.float32)
        is_new = np.ones(len(features), bool) if numbers is None else ~np.isin(numbers, self.held_out)
        if numbers is not None:
            places = self.held_out.searchsorted(numbers[~is_new])
            out[..., ~is_new] = [member.unseen[:, places] for member in self.members]
        for rows in np.split(new := np.flatnonzero(is_new), range(ROWS_AT_ONCE, len(new), ROWS_AT_ONCE))[: len(new)]:
            columns = features[np.resize(rows, -(-len(rows) // WHOLE_BLOCK) * WHOLE_BLOCK)]
            trend = self.encoder.extrapolation.offsets(columns)
            columns = self.encoder.extrapolation.clipped(columns)
            means = self.encoder.target_inputs(columns)
            views = {view: self.encoder.encode(columns, means, view) for view in {m.genome.view for m in self.members}}
            block = np.array([member.outputs(views[member.genome.view]) for member in self.members]) + trend
            out[..., rows] = block[..., : len(rows)]
        return out

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1) -> Self:
        """One model of all `rows` replaces a lone one, and the folds of a family that gains by that."""
        outputs, weights = self.shape[1], rows.relative_weights
        encoder = self.encoder
        if rows.times is not None and all(len(member.models) == 1 for member in self.members):
            encoder = Encoder.fit(rows.raw, encoder.levels)  # every model is replaced, and later rows bring new values
        encoder, means = encoder.taught(rows.raw, rows.labels, outputs, inner_folds(rows, rng), weights)
        encoder = encoder.with_extrapolation(rows.raw, means, rows.labels, outputs)
        members, streams = list(self.members), rng.spawn(len(self))

        def refit(first: int, last: int) -> None:
            for place, member in enumerate(members[first:last], first):
                genome, models = member.genome, member.models
                if genome.maker.refits or len(models) == 1:
                    inputs = encoder.encode(rows.raw, means, genome.view)
                    labels, allowance = genome.labels(rows.labels), member.allowance * 1.25
                    lesson = Lesson(
                        inputs,
                        labels,
                        outputs,
                        allowance,
                        length=member.length,
                        weights=weights,
                        loss_name=member.loss_name,
                    )
                    models = (genome.maker.fit(genome.genes, lesson, streams[place]).model,)
                members[place] = replace(member, models=models, unseen=member.unseen[:, :0])

        share(refit, len(self), threads)
        return replace(self, members=tuple(members), encoder=encoder, held_out=self.held_out[:0])

    def for_new_rows(self) -> Self:
        """Without the training rows' ids and out-of-fold predictions, which a finished model must not hold."""
        members = tuple(replace(member, unseen=member.unseen[:, :0].copy()) for member in self.members)
        return replace(self, members=members, held_out=self.held_out[:0].copy())

    def of_one_fold(self) -> Self:
        return replace(self, members=tuple(replace(member, models=member.models[:1]) for member in self.members))

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, members=tuple(self.members[position] for position in positions))

    def join(self, other: Self) -> Self:
        return replace(self, members=self.members + other.members)

    def content(self) -> dict[str, Any]:
        return vars(self) | {
            "members": [member.content() for member in self.members],
            "encoder": self.encoder.content(),
        }

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        members = tuple(map(Member.from_content, content["members"]))
        return cls(members, Encoder.from_content(content["encoder"]), content["held_out"], content["vote"])
