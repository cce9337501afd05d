"""The records that pass between a trial's jobs. Scores are in the metric's own direction."""

from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:  # a job starts without NumPy
    import numpy as np

Content = dict[str, Any]
"""JSON-like values and arrays on their way to or from a file. Only the class that wrote them looks inside."""


class Environment(TypedDict):
    """The software that ran a job."""

    versions: dict[str, str]
    """By package."""
    commit: str | None


class Step(TypedDict):
    """One job, and what it cost."""

    stage: str
    digest: str
    """A hash of the job's settings and code."""
    environment: Environment
    cpu_seconds: float
    wall_seconds: float
    max_mb: float


class Facts(TypedDict, total=False):
    """What `prepare` found out about the data."""

    rows: dict[str, int]
    """The number of rows in each part of the split."""
    notes: list[str]
    """What the user should know about the table."""
    checksums: dict[str, str]
    """By file."""


class Record(Facts, total=False):
    """Where a result came from."""

    steps: list[Step]
    """Every job that led to it, in order."""
    overrides: dict[str, Any]
    """The settings that a sweep chose."""
    ensembling: dict[str, dict[str, Any]]
    """The options that a sweep chose for each algorithm, by its label."""


class Description(TypedDict, total=False):
    """All that a finished ensemble needs besides its members and its combiner. Each task fills in its own keys."""

    task: str
    """`classification`, `regression` or `control`."""

    # Tables
    preprocessing: Content
    target: str
    """The name of the target's column."""
    background: list[list[Any]]
    """Each column's equally likely values, which contributions are measured against. Formats 1 to 4 have none."""

    # Classification
    classes: "list[Any] | np.ndarray"
    positive: int
    """If there are two classes, the position of the positive one."""
    threshold: float
    """If one is set, the probability from which the positive class is predicted."""
    class_weight: str | dict[str, float]
    sets: Content | None
    """What gives prediction sets."""

    # Regression: the target's mean, standard deviation and floor, and what gives prediction intervals
    centre: float
    spread: float
    floor: float | None
    calibration: Content

    # Control
    arena: Content
    """The `EnvironmentSpec`, under the key that files have for it."""
    test_reward: Content
    """That of a policy from `evolve_policy`."""


class Outcome(TypedDict, total=False):
    """The result of one algorithm or baseline in one trial. What does not apply is left out."""

    size: int
    """The number of members whose weight is not 0."""
    test_score: float
    test_score_best_size: float | None
    """The best test score along the `curve`, which is optimistic."""
    selection_score: float
    curve: "np.ndarray"
    """(3, sizes): sizes, selection scores and test scores."""
    combiner: Content
    details: Content
    """Whatever else the algorithm reports."""
    refitted: Content
    """The chosen members, if they were trained again on all rows."""
    model: Description
    """What its model needs besides the pool's description."""
    model_bytes: int
    features: list[tuple[str, float]]
    """The formula and the gain of each evolved feature that the ensemble reads."""
    ambiguity: dict[str, float]
    """The squared error of the members' mean on the test rows, and the two terms of its ambiguity decomposition."""
    predictions: "np.ndarray | None"
    labels: "np.ndarray"
    """Both are (test rows,), encoded as `target` says."""
    target: Content
    jackknife: Content
    """The test score again, with each block of test rows left out."""
    test_votes: Content
    """The ensemble's votes on the test rows, from which further metrics are computed."""
    worst_tenth: float
    """The mean reward of the worst tenth of the test episodes."""
    context_scores: "np.ndarray"
    """The mean test reward for each entry of `test_vary`, or else of `vary`."""
    trained_score: float
    trained_context_scores: "np.ndarray"
    """With `test_vary`: the test score, and that for each entry of `vary`, in the environments of training."""
    steps: int
    selection_steps: int
    """The environment steps that training took, and those that the selection and any trial episodes took."""


class Survey(TypedDict):
    """What the figures show of one pool."""

    snapshots: list[dict[str, float]]
    """The scores of each saved generation."""
    members: "dict[str, np.ndarray]"
    """Each member's own scores, as arrays of shape (members,)."""
    diversity: dict[str, float]
