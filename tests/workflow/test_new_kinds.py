"""A new kind of member, search or metric is one module, and one line in the catalogue."""

import pytest

from evoensemble.data.rows import Rows
from tests.workflow.lab import Lab

MEMBERS = """
from dataclasses import dataclass
import numpy as np

@dataclass(frozen=True)
class Planes:
    slopes: np.ndarray
    kind, vote = "planes", "sum"
    shape = property(lambda self: self.slopes.shape[:0:-1])

    def __len__(self): return len(self.slopes)
    def outputs(self, features, numbers=None, threads=1): return (self.slopes @ features.T).astype(np.float32)
    def take(self, positions): return Planes(self.slopes[positions])
    def join(self, other): return Planes(np.concatenate([self.slopes, other.slopes]))
    def content(self): return {"slopes": self.slopes}
    @classmethod
    def from_content(cls, content): return cls(content["slopes"])
"""
SEARCH = """
from dataclasses import dataclass
import numpy as np
from evoensemble.utils.seeds import stream
from evoensemble.search.base import Search
from evoensemble.members.planes import Planes
from evoensemble.search.settings import RunSettings

@dataclass(frozen=True)
class ClimbSettings:
    stride: float = 0.0

class Climb(Search):
    genome, reads = "planes", (RunSettings, ClimbSettings)

    def __init__(self, task, settings, seed, start=None):
        super().__init__(task, settings, seed)
        self.settings, self.best = settings, np.zeros((task.outputs, task.inputs))

    def ask(self, generation):
        steps = stream(self.seed, generation).normal(size=(self.settings.population, *self.best.shape))
        self.tried = self.best + self.settings.stride * steps
        return Planes(self.tried)

    def tell(self, fitness):
        self.best = self.tried[fitness.argmax()]
        return {}

    def state(self): return {"best": self.best}
    def restore(self, state): self.best = state["best"]
"""
METRIC = """
from evoensemble.metrics.base import Metric

def count(teams, rows):
    return teams.decisions(rows.labels, rows.counts)[:, 0].sum(axis=1)

errors = Metric("classification", "wrong rows", count, sign=-1)
"""
KINDS = {
    "MEMBERS": ("members/planes", MEMBERS, "planes", "Planes"),
    "SEARCHES": ("search/climb", SEARCH, "climb", "Climb"),
    "METRICS": ("tasks/classification/errors", METRIC, "errors", "errors"),
}
OLD = {"data": "iris", "seeds": 1, "fitness": ["control"], "configs": {"x": {"generations": 1}}, "ensembling": ["best"]}


def test_a_toy_member_search_and_metric_run_through_a_study_and_rerun_nothing_else(tmp_path):
    studies = {"old": OLD | {"baselines": []}}
    lab = Lab(tmp_path, {"studies": studies}, own_source=True)
    lab.run("results/old/trials.csv")
    package = tmp_path / "src/evoensemble"
    for table, (module, source, name, attribute) in KINDS.items():
        (package / f"{module}.py").write_text(source)
        line = f'{table}["{name}"] = "evoensemble.{module.replace("/", ".")}:{attribute}"\n'
        text = (package / "utils/catalogue.py").read_text()
        (package / "utils/catalogue.py").write_text(text.replace("if TYPE_CHECKING:", line + "if TYPE_CHECKING:"))
    config = {"search": "climb", "stride": 0.3, "population": 20, "generations": 20}
    new = OLD | {"metric": "errors", "configs": {"x": config}, "ensembling": ["greedy1"], "baselines": ["majority"]}
    lab.configure({"studies": studies | {"new": new}})
    pool = tmp_path / "results/old/trials/iris/x/control/seed-0/pool.npz"
    made = pool.stat().st_mtime_ns

    assert "test wrong rows" in lab.run("all", "models").lower() and pool.stat().st_mtime_ns == made
    wrong = lab.table("new").set_index("algorithm")["test_score"]
    assert wrong["majority"] == pytest.approx(
        len(Rows.load(tmp_path / "results/new/splits/iris/seed-0/test.npz")) * 2 / 3
    )
    assert wrong["greedy1"] < 8 and (tmp_path / "results/new/trials/iris/x/control/seed-0/models/greedy1.npz").exists()
