"""A pool of members of mixed families. Each is one genome, trained once without each fold of the training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from evoensemble.data.regimes import changes_from
from evoensemble.data.rows import Rows
from evoensemble.data.weights import part_of, relative
from evoensemble.members.families.base import BaseFamily, Params, Validation
from evoensemble.members.families.encoding import Encoder, View
from evoensemble.members.families.feature_encoding import FeatureEncoder, FeatureSet
from evoensemble.members.families.log_target import LogTarget
from evoensemble.members.families.user_family import UserFamily
from evoensemble.metrics.losses import loss_for
from evoensemble.metrics.votes import Vote
from evoensemble.utils.catalogue import FAMILIES
from evoensemble.utils.parallel import share
from evoensemble.utils.plugins import find

ROWS_AT_ONCE = 4096
WHOLE_BLOCK = 256
INNER_FOLDS = 10
FOLDS_AFTER_A_CHANGE = 5
REFIT_BUDGET = 1.25
"""Beside a fold's, since a refit has five fifths of the rows in place of four."""


class Genome(NamedTuple):
    """All that the search chooses of a member.

    Attributes
    ----------
    family : BaseFamily
        An unfitted model.
    params : mapping
        A value for each of its genes.
    log_target : LogTarget, optional
        If it trains on the logarithm of the target.
    sees_features : bool
        Whether the evolved features follow its other inputs.
    """

    family: BaseFamily
    params: Params
    log_target: LogTarget | None = None
    sees_features: bool = False

    @property
    def view(self) -> View:
        return self.family.view(self.params)

    def transform(self, labels: np.ndarray) -> np.ndarray:
        """(rows,) what its models train on."""
        return self.log_target.transform(labels) if self.log_target else labels

    def predict(self, model: BaseFamily, inputs: np.ndarray) -> np.ndarray:
        """(outputs, rows) from one of its models, on the scale of the labels."""
        raw = model.predict_raw(inputs).T
        return self.log_target.inverse_transform(raw) if self.log_target else raw


@dataclass(frozen=True)
class Member:
    """A trained genome. It predicts the calibrated mean of its models.

    Attributes
    ----------
    genome : Genome
    models : tuple of BaseFamily
        One for each fold or, after most refits, one of all the rows.
    feature_sets : tuple of FeatureSet
        The evolved features that each of the models reads.
    factor : float
    offsets : ndarray of shape (outputs, 1)
        These two calibrate the models' raw predictions.
    out_of_fold : ndarray of shape (outputs, held-out rows)
        Calibrated predictions, each from the model that did not train on the row.
    length, budget : float
        How long its models trained on average, and the work that each was allowed.
    loss_name : str, optional
        By default, the usual loss for its outputs.
    key : tuple of int, optional
        Names its models' random streams, with which they can be trained again.
    """

    genome: Genome
    models: tuple[BaseFamily, ...]
    feature_sets: tuple[FeatureSet, ...]
    factor: float
    offsets: np.ndarray
    out_of_fold: np.ndarray
    length: float
    budget: float
    loss_name: str | None = None
    key: tuple[int, ...] = ()

    def outputs(self, inputs: Callable[[View, FeatureSet], np.ndarray]) -> np.ndarray:
        """(outputs, rows). `inputs` gives (rows, inputs) in a view, followed by some evolved features."""
        predictions = [
            self._predict(model, inputs(self.genome.view, feature_set))
            for model, feature_set in zip(self.models, self.feature_sets, strict=True)
        ]
        return self.factor * np.mean(predictions, axis=0) + self.offsets

    def _predict(self, model: BaseFamily, inputs: np.ndarray) -> np.ndarray:
        """BLAS would round a row's prediction by how many rows come with it, so it is given whole blocks."""
        rows = len(inputs)
        if model.may_use_blas and rows % WHOLE_BLOCK:
            inputs = np.pad(inputs, [(0, -rows % WHOLE_BLOCK), (0, 0)], mode="edge")
        return self.genome.predict(model, inputs)[:, :rows]

    def refitted(
        self,
        inputs: np.ndarray,
        feature_set: FeatureSet,
        rows: Rows,
        rng: np.random.Generator,
        folds: np.ndarray | None = None,
    ) -> Self:
        """With one model of all these `rows`, whose `inputs` are in its view and end with the `feature_set`.

        That trains as long as the present models did. Given `folds` (rows,), a member that stops early gets a model
        for each of them instead, which finds its own length.
        """
        outputs = len(self.offsets)
        labels = self.genome.transform(rows.labels)
        genome = self.genome
        if genome.log_target:
            genome = genome._replace(log_target=genome.log_target.reaching(rows.labels))

        def new_model(training: np.ndarray | slice, validation: Validation | None) -> BaseFamily:
            model = self.genome.family.new_model(outputs, 0 if validation else self.length)
            model.fit(
                inputs[training],
                labels[training],
                params=self.genome.params,
                loss=loss_for(outputs, self.loss_name),
                sample_weight=relative(part_of(rows.weights, training)),
                validation=validation,
                budget=self.budget * REFIT_BUDGET,
                rng=rng,
            )
            return model

        def stopped_on(is_held_out: np.ndarray) -> BaseFamily:
            weights = relative(part_of(rows.weights, is_held_out))
            return new_model(~is_held_out, Validation(inputs[is_held_out], labels[is_held_out], weights))

        if folds is None or not self.length:
            models = [new_model(slice(None), validation=None)]
        else:
            models = [stopped_on(folds == fold) for fold in np.unique(folds)]
        return replace(self, genome=genome, models=tuple(models), feature_sets=(feature_set,) * len(models))

    def without_out_of_fold(self) -> Self:
        return replace(self, out_of_fold=self.out_of_fold[:, :0].copy())

    def content(self) -> dict[str, Any]:
        family, params, log_target, sees_features = self.genome
        content = {
            "genome": [family.name, params, log_target],
            "models": [model.to_dict() for model in self.models],
            "sees_features": sees_features,
            "feature_sets": self.feature_sets,
            "factor": self.factor,
            "offsets": self.offsets,
            "unseen": self.out_of_fold,
            "length": self.length,
            "allowance": self.budget,
            "loss_name": self.loss_name,
        }
        if isinstance(family, UserFamily):
            content["user_family"] = family.description(params)
            content["key"] = self.key
        return content

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        """No code of a user's family is imported or run."""
        name, params, log_target = content["genome"]
        if "user_family" in content:
            family = UserFamily(name, **content["user_family"])
            models = [family.with_stored_model(state) for state in content["models"]]
        else:
            family = find(FAMILIES[name])()
            models = [family.from_dict(state) for state in content["models"]]
        return cls(
            genome=Genome(family, params, LogTarget(*log_target) if log_target else None, content["sees_features"]),
            models=tuple(models),
            feature_sets=tuple(map(tuple, content["feature_sets"])),
            factor=content["factor"],
            offsets=content["offsets"],
            out_of_fold=content["unseen"],
            length=content["length"],
            budget=content["allowance"],
            loss_name=content.get("loss_name"),
            key=tuple(content.get("key", ())),
        )


def inner_folds(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """(rows,) a fold for each. A row's target means come from the other folds."""
    return rows.splitter.partition(INNER_FOLDS, rng)


@dataclass(frozen=True)
class MixedMembers:
    """`Members` that read the user's columns through one encoder.

    Attributes
    ----------
    members : tuple of Member
    encoder : Encoder
    evolved : FeatureEncoder
        The evolved features.
    held_out : ndarray of shape (held-out rows,)
        The ids of the rows that members have out-of-fold predictions for, in rising order.
    vote : Vote
    origin : dict, optional
        Only if a user's family took part: what `search.mixed.restoring` needs to make a stored pool usable again.
    is_final : bool
        Whether they are a finished model's, which cannot be trained again and so must be stored whole.
    """

    members: tuple[Member, ...]
    encoder: Encoder
    evolved: FeatureEncoder
    held_out: np.ndarray
    vote: Vote
    origin: dict[str, Any] | None = None
    is_final: bool = False

    kind = "mixed"
    reads_columns = True

    def __len__(self) -> int:
        return len(self.members)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of columns, and of outputs."""
        return len(self.encoder.levels), len(self.members[0].offsets)

    @property
    def families(self) -> list[str]:
        """The name of each member's."""
        return [member.genome.family.name for member in self.members]

    @cached_property
    def used_features(self) -> FeatureSet:
        """The evolved features that some model reads."""
        sets = [feature_set for member in self.members for feature_set in member.feature_sets]
        return tuple(sorted(set().union(*sets)))

    def described_features(self, names: Sequence[str]) -> list[tuple[str, float]]:
        """Each of the `used_features` in the `names` of the columns, with its gain. The highest comes first."""
        by_text: dict[str, float] = {}  # two folds' keys may differ only in their bins' edges
        for encoded in sorted(self.evolved.only(self.used_features).features.values(), key=lambda each: -each.gain):
            by_text.setdefault(encoded.feature.text(names), encoded.gain)
        return list(by_text.items())

    @property
    def can_be_stored(self) -> bool:
        """Whether a model file can hold them."""
        return all(model.can_be_stored for model in self._user_models())

    def _user_models(self) -> list[UserFamily]:
        return [model for member in self.members for model in member.models if isinstance(model, UserFamily)]

    def open_user_families(self) -> None:
        """Read the stored models of a user's families now, and not at the first prediction."""
        for model in self._user_models():
            model.fitted()

    def outputs(self, features: np.ndarray, row_ids: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """(members, outputs, rows). A row whose id, in `row_ids`, was held out gets its out-of-fold predictions."""
        out = np.empty((len(self), self.shape[1], len(features)), np.float32)
        is_held_out = np.zeros(len(features), bool)
        if row_ids is not None:
            is_held_out = np.isin(row_ids, self.held_out)
            positions = self.held_out.searchsorted(row_ids[is_held_out])
            out[..., is_held_out] = [member.out_of_fold[:, positions] for member in self.members]
        new_rows = np.flatnonzero(~is_held_out)
        for start in range(0, len(new_rows), ROWS_AT_ONCE):
            rows = new_rows[start : start + ROWS_AT_ONCE]
            out[..., rows] = self._predict(features[rows])
        return out

    def _predict(self, columns: np.ndarray) -> np.ndarray:
        """(members, outputs, rows) for new rows."""
        trend = self.encoder.extrapolation.offsets(columns)
        columns = self.encoder.extrapolation.clipped(columns)
        target_inputs = self.encoder.target_inputs(columns)
        feature_inputs = self.evolved.inputs(columns, self.used_features)

        views = {member.genome.view for member in self.members}
        encoded = {view: self.encoder.encode(columns, target_inputs, view) for view in views}

        @cache
        def inputs(view: View, feature_set: FeatureSet) -> np.ndarray:
            if not feature_set:
                return encoded[view]
            return np.hstack([encoded[view], *(feature_inputs[number] for number in feature_set)])

        return np.array([member.outputs(inputs) for member in self.members]) + trend

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1) -> Self:
        """One model of all `rows` replaces a lone one, and the folds' models of a family that gains by that."""
        outputs = self.shape[1]
        encoder = self.encoder
        if rows.times is not None and all(len(member.models) == 1 for member in self.members):
            encoder = Encoder.fit(rows.raw, encoder.levels)  # every model is replaced, and later rows bring new values
        folds = inner_folds(rows, rng)
        encoder, target_inputs = encoder.fit_transform_targets(
            rows.raw, rows.labels, outputs=outputs, folds=folds, weights=rows.relative_weights
        )
        evolved, feature_inputs = self.evolved.fit_transform(rows, folds, self.evolved.for_refit)
        encoder = encoder.with_extrapolation(rows.raw, target_inputs, rows.labels, outputs)
        members = [member.without_out_of_fold() for member in self.members]
        streams = rng.spawn(len(self))
        new_folds = None
        if changes_from(rows, np.isin(rows.row_ids, self.held_out)):
            # The length that suited the rows before the change may be far too short to learn it.
            new_folds = replace(rows.splitter, times=None).partition(FOLDS_AFTER_A_CHANGE, rng)

        def refit(first: int, last: int) -> None:
            for position in range(first, last):
                member = members[position]
                if member.genome.family.refits or len(member.models) == 1:
                    feature_set = evolved.for_refit if member.genome.sees_features else ()
                    appended = np.hstack([target_inputs, *(feature_inputs[number] for number in feature_set)])
                    inputs = encoder.encode(rows.raw, appended, member.genome.view)
                    members[position] = member.refitted(inputs, feature_set, rows, streams[position], new_folds)

        share(refit, len(self), threads)
        return replace(
            self, members=tuple(members), encoder=encoder, evolved=evolved, held_out=self.held_out[:0], origin=None
        )

    def for_new_rows(self) -> Self:
        """Without the training rows' ids and out-of-fold predictions, which a finished model must not hold."""
        for model in self._user_models():
            if model.was_left_out:
                raise model.storage_refusal()
        members = tuple(member.without_out_of_fold() for member in self.members)
        return replace(
            self,
            members=members,
            evolved=self.evolved.only(self.used_features),
            held_out=self.held_out[:0].copy(),
            origin=None,
            is_final=True,
        )

    def of_one_fold(self) -> Self:
        """With each member's first model alone."""
        members = [
            replace(member, models=member.models[:1], feature_sets=member.feature_sets[:1]) for member in self.members
        ]
        return replace(self, members=tuple(members))

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, members=tuple(self.members[position] for position in positions))

    def join(self, other: Self) -> Self:
        return replace(self, members=self.members + other.members)

    def content(self) -> dict[str, Any]:
        """A pool leaves out the models that cannot be stored. A finished model that has one is refused."""
        for model in self._user_models():
            if self.is_final and not model.can_be_stored:
                raise model.storage_refusal()
        content = {
            "members": [member.content() for member in self.members],
            "encoder": self.encoder.content(),
            "features": self.evolved.content(),
            "held_out": self.held_out,
            "vote": self.vote,
        }
        if self.origin:
            content["origin"] = self.origin
        return content

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        return cls(
            members=tuple(Member.from_content(member) for member in content["members"]),
            encoder=Encoder.from_content(content["encoder"]),
            evolved=FeatureEncoder.from_content(content["features"]),
            held_out=content["held_out"],
            vote=content["vote"],
            origin=content.get("origin"),
        )
