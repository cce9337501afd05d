"""The records that pass between a trial's jobs. Scores are in the metric's own direction."""

from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:  # a job starts without NumPy
    import numpy as np

Content = dict[str, Any]
"""JSON-like values and arrays on their way to or from a file. Only the class that wrote them looks inside."""


class Environment(TypedDict):
    versions: dict[str, str]
    commit: str | None


class Step(TypedDict):
    """One job."""

    stage: str
    digest: str
    environment: Environment
    cpu_seconds: float
    wall_seconds: float
    max_mb: float


class Facts(TypedDict, total=False):
    """What `prepare` found of the data."""

    rows: dict[str, int]
    notes: list[str]
    checksums: dict[str, str]


class Record(Facts, total=False):
    """What a result came from."""

    steps: list[Step]
    overrides: dict[str, Any]
    """The settings that a sweep chose."""
    ensembling: dict[str, dict[str, Any]]
    """Those of them that are for an algorithm, by its label."""


class Description(TypedDict, total=False):
    """Of a split: all that a finished ensemble needs besides members and a combiner. Each task fills its part."""

    preprocessing: Content
    target: str
    classes: "list[Any] | np.ndarray"
    positive: int
    """Of two classes, the position of the positive one. Files of formats 1 to 4 lack it, and mean the second."""
    centre: float
    spread: float
    floor: float | None
    calibration: Content
    arena: Content
    class_weight: str | dict[str, float]


class Outcome(TypedDict, total=False):
    """Of one algorithm or baseline. What does not apply is left out."""

    size: int
    test_score: float
    test_score_best_size: float | None
    selection_score: float
    curve: "np.ndarray"
    """(3, sizes): sizes, selection scores and test scores."""
    combiner: Content
    details: Content
    refitted: Content
    model: Description
    """What its model needs besides the pool's description."""
    model_bytes: int
    ambiguity: dict[str, float]
    """A mean's squared error on the test rows, and its two parts."""
    predictions: "np.ndarray | None"
    labels: "np.ndarray"
    target: Content
    jackknife: Content
    test_votes: Content
    worst_tenth: float
    """The mean reward of the worst tenth of the test episodes."""
    steps: int
    selection_steps: int


class Survey(TypedDict):
    """Of one pool."""

    snapshots: list[dict[str, float]]
    members: "dict[str, np.ndarray]"
    diversity: dict[str, float]
