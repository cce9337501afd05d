"""A task on a table, as the rest of the package sees it."""

from dataclasses import asdict
from pathlib import Path
from typing import ClassVar

from evoensemble.core.costs import Cost, Size, job_cost
from evoensemble.core.metrics import Metric
from evoensemble.core.parts import Settings
from evoensemble.core.tasks import Preparation, TaskKind
from evoensemble.data.catalogue import BUILT_IN, HEART, local_copy
from evoensemble.data.sources import Split, TableSource
from evoensemble.storage.files import checksum
from evoensemble.storage.layout import RESULTS


class TableKind(TaskKind):
    cases = "rows"
    stages: ClassVar = {
        "prepare": "evoensemble.tasks.tables.prepare:run",
        "evolve": "evoensemble.tasks.tables.training:TableTask",
        "fit": "evoensemble.tasks.tables.learners:agents",
        "ensemble": "evoensemble.tasks.tables.combining:outcome",
        "survey": "evoensemble.tasks.tables.survey:survey",
        "baseline": "evoensemble.tasks.tables.learners:baseline",
    }

    def __init__(self, label: str = "", source: str | TableSource = "", split: Split | None = None) -> None:
        self.label, self.source, self.split = label, source, split or Split()
        if isinstance(source, TableSource):  # the file is not parsed yet, so assume a usual shape
            packing = 1 if Path(source.path).suffix.lower() in (".csv", ".tsv", ".txt", ".data", ".arff") else 4
            self.size = Size(packing * Path(source.path).stat().st_size / (6 * 30), 30, 5)
        elif source:
            self.size = Size(*BUILT_IN[source][:3])

    def preparation(self, data_dir: str | None, set_aside: str | None) -> Preparation:
        source, settings = self.source, {"split": self.split, "set_aside": set_aside, "kind": self.name}
        if isinstance(source, TableSource):
            files = {path: checksum(path) for path in (source.path, self.split.test_file) if path}
            return Preparation(settings | {"table": asdict(source), "files": files})
        settings |= {"builtin": source, "path": None, "files": {}}
        if not BUILT_IN[source].openml:
            return Preparation(settings | {"bundled": checksum(HEART) if source == "heart" else None})
        if copy := local_copy(source, data_dir):
            return Preparation(settings | {"path": str(copy), "files": {str(copy): checksum(copy)}})
        download = f"{RESULTS}/_downloads/{source}.csv.gz"
        return Preparation(settings | {"path": download}, downloads=(download,))

    def judging_seconds(self, settings: Settings, teams: float) -> float:
        rows, features, outputs = self.size
        return min(rows, settings.rows_per_generation or rows) * outputs * (0.1 * features + 4 * teams) * 1e-9

    def ensemble_cost(self, members: int, metric: Metric) -> Cost:
        rows, features, outputs = self.size
        return job_cost(members * rows * outputs * metric.seconds, rows * (12 * features + 24 * members * outputs))
