"""The settings that only layered genomes read."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from annotated_types import Ge, Gt, Le, Lt, MinLen

EncodingName = Literal["plain", "periodic", "pieces", "sine"]


@dataclass(frozen=True, kw_only=True)
class LayerSettings:
    layer_search: Literal["evolve", "random", "plain"] = "evolve"
    """`evolve` selects and breeds. The others are controls of equal cost that only train: `random` keeps its first,
    random genomes, and `plain` is a bag of identical two-layer networks."""
    generation_work: Annotated[float, Gt(0)] = 140.0
    """The training that one generation's networks share, in billions of multiply-adds.

    Above 200 inputs it grows in proportion, up to 1.7 times, and so does `refit_work`.
    """
    refit_work: Annotated[float, Ge(0)] = 360.0
    """The further training that the chosen networks share, on training and validation rows together. 0 is no refit."""
    max_epochs: Annotated[int, Ge(1)] = 45
    """The most passes over the rows for a network in one generation. It shrinks the work on small tables.

    A refit takes from a third as many, up to 1,000 rows, to four thirds as many, from 4,000 rows.
    """
    fitness_rows: Annotated[float, Gt(0), Lt(1)] = 0.2
    """The fraction of the training rows that is kept from the gradient, to give fitness."""
    cross_validate_rows: Annotated[int, Ge(0)] = 2000
    """Up to this many training rows, each genome is trained once for each fold, so that every row gives fitness.

    A fold is `fitness_rows` of them, within 2 to 10 folds. Rows that are split by `time` are never cross-validated.
    """
    inheritance_rate: Annotated[float, Ge(0), Le(1)] = 0.25
    """The chance that a child keeps a parent's shape and weights. The others cross shapes too, and start afresh."""
    encodings: Annotated[list[EncodingName], MinLen(1)] = field(default_factory=lambda: list(get_args(EncodingName)))
    """The input encodings that a genome may hold."""
