"""Where a study keeps each file. The rules in workflow/rules/ spell out the same paths."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

RESULTS = Path("results")
"""Snakemake puts a module's `prefix` before it, so a job goes by `Job.results`."""
SPARE = "_spare"
"""The folder of spare links to the outputs of a cluster's grouped jobs."""
CHECKPOINT = "checkpoint.npz"
FINDINGS = "_findings"
"""The folder of all studies' findings. No study can have this name."""
BASELINE = "baseline"
"""What stands in a baseline's path in place of a method."""
SEARCH = "search"
"""The folder of a study's sweep, which is laid out as a study of its own."""
TIDY = (
    "trials",
    "summary",
    "histories",
    "curves",
    "snapshots",
    "weights",
    "members",
    "pools",
    "progress",
    "confusion",
    "predictions",
    "ambiguity",
    "jackknife",
    "costs",
    "sweep",
    "sweep_snapshots",
)
"""The names of a study's CSV files, which are tidy: each has one row for each observation."""


@dataclass(frozen=True)
class SplitFiles:
    """One data set under one seed."""

    study: Path
    data: str
    seed: int | str

    @property
    def folder(self) -> Path:
        return self.study / "splits" / self.data / f"seed-{self.seed}"

    @property
    def description(self) -> Path:
        """JSON: the fitted preprocessing and the row counts, or a control task's spaces and scaling."""
        return self.folder / "split.json"

    @property
    def listing(self) -> Path:
        """CSV: each row's number, and the part that it is in."""
        return self.folder / "rows.csv"

    def rows(self, part: str) -> Path:
        """The `train`, `validation` or `test` rows, each in a file of its own so that a job opens only what it may."""
        return self.folder / f"{part}.npz"


@dataclass(frozen=True)
class TrialFiles:
    """One pool, and all that is made from it."""

    study: Path
    data: str
    config: str
    method: str
    seed: int | str

    @property
    def split(self) -> SplitFiles:
        return SplitFiles(self.study, self.data, self.seed)

    @property
    def folder(self) -> Path:
        return self.study / "trials" / self.data / self.config / self.method / f"seed-{self.seed}"

    @property
    def pool(self) -> Path:
        """The members that evolution left."""
        return self.folder / "pool.npz"

    @property
    def agents(self) -> Path:
        """The pool of an agent set, which another rule makes."""
        return self.folder / "agents.npz"

    @property
    def history(self) -> Path:
        """An evolution's history and snapshots."""
        return self.folder / "history.npz"

    @property
    def checkpoint(self) -> Path:
        """The state from which an evolution resumes."""
        return self.folder / CHECKPOINT

    @property
    def survey(self) -> Path:
        """JSON: each member's scores, their diversity, and the snapshots' scores."""
        return self.folder / "survey.json"

    def outcome(self, algorithm: str) -> Path:
        """What one algorithm chose, and its scores."""
        return self.folder / ("baselines" if self.method == BASELINE else "ensembles") / f"{algorithm}.npz"

    def model(self, algorithm: str) -> Path:
        """One algorithm's ensemble, as a file that `evoensemble.load` opens."""
        return self.folder / "models" / f"{algorithm}.npz"


class ExpectedPool(NamedTuple):
    """One pool's trials under every seed, and the digests that their results must have come from."""

    data: str
    config: str
    method: str
    chain: list[str]
    """The digests of the jobs that lead to the pool, in order."""
    survey: str | None
    """The digest of its survey. A baseline has none."""
    algorithms: dict[str, str]
    """The digest of each algorithm, by its label."""

    def trial(self, study: Path, seed: int | str) -> TrialFiles:
        """The files of its trial under one seed."""
        return TrialFiles(study=study, data=self.data, config=self.config, method=self.method, seed=seed)


def proposal(study: Path, data: str, method: str, name: str) -> Path:
    """JSON: the settings that one round of `study`'s sweep tries or, under the name `winner`, the best of them."""
    return study / SEARCH / "proposals" / data / method / f"{name}.json"
