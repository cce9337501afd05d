"""The jobs that one data set needs in one study."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from evoensemble.data.catalogue import BUILT_IN, HEART, local_copy
from evoensemble.data.sources import TableSource
from evoensemble.ensembling.combining import Algorithm
from evoensemble.pipeline.costs import Cost, Estimates
from evoensemble.pipeline.digests import is_local, module_of
from evoensemble.pipeline.units import Units, digest_of
from evoensemble.settings.entries import Named
from evoensemble.settings.recipes import Recipe
from evoensemble.settings.studies import Experiment
from evoensemble.storage.files import checksum
from evoensemble.storage.layout import BASELINE, RESULTS
from evoensemble.tasks.control.source import GymSource

DOWNLOADS = RESULTS / "_downloads"
CONTROL, TABLES = "evoensemble.tasks.control.combining", "evoensemble.tasks.tables.combining"


class Trials:
    """Each method returns what `aggregate` expects to find: names, and the digests that results must have come from."""

    def __init__(self, units: Units, study: str, experiment: Experiment, seeds: list[int], threads: int) -> None:
        self.units, self.study, self.experiment, self.seeds, self.threads = units, study, experiment, seeds, threads
        self.data, self.estimates = experiment.label, Estimates(experiment)
        self.gym = experiment.source if isinstance(experiment.source, GymSource) else None
        self.kind = CONTROL if self.gym else TABLES
        self.chain: list[str] = []

    def prepare(self, data_dir: str | None, set_aside: str | None) -> None:
        source, split, inputs = self.experiment.source, self.experiment.split, []
        settings: dict[str, Any] = {"split": split, "set_aside": set_aside}
        if isinstance(source, GymSource):
            settings = {"gym": source, "files": {}, "reader": "evoensemble.tasks.control.prepare:run"}
        elif isinstance(source, TableSource):
            table = asdict(source) | {"types": {str(name): kind for name, kind in source.types.items()}}
            settings |= {
                "table": table,
                "files": {path: checksum(path) for path in (source.path, split.test_file) if path},
            }
        elif BUILT_IN[source].openml and not (local_copy(source, data_dir)):
            inputs = [f"{DOWNLOADS}/{source}.csv.gz"]
            settings |= {"builtin": source, "path": inputs[0], "files": {}}
        else:
            path = str(local_copy(source, data_dir)) if BUILT_IN[source].openml else None
            bundled = checksum(HEART) if source == "heart" else None
            settings |= {
                "builtin": source,
                "path": path,
                "files": {path: checksum(path)} if path else {},
                "bundled": bundled,
            }
        settings.setdefault("reader", "evoensemble.tasks.tables.prepare:run")
        own_environment = [module_of(self.gym.gym)] if self.gym and ":" in self.gym.gym else []
        file = self.units.define(
            self.study, f"prepare/{self.data}", settings, [module_of(settings["reader"]), *own_environment]
        )
        batch, cost = f"{self.study}/{self.data}/prepare", self.estimates.prepare()
        self.units.add(("prepare", self.study, self.data), file, cost, batch, inputs=inputs)
        self.units.size_batch(batch, [cost])
        self.chain = [digest_of(file)]

    def evolution_settings(self, config: str, recipe: Recipe, method: Named) -> str:
        settings = {
            "settings": recipe.settings,
            "method": method,
            "engine": recipe.engine(method),
            "shaping": recipe.shaping,
            "kind": self.kind,
        }
        paths = [recipe.engine(method), method.path, *([recipe.shaping.path] if recipe.shaping else [])]
        task = "evoensemble.tasks.control.task" if self.gym else "evoensemble.tasks.tables.training"
        return self.units.define(
            self.study,
            f"evolve/{self.data}/{config}/{method.label}",
            settings,
            [self.kind, task, *map(module_of, paths)],
        )

    def evolved(
        self,
        config: str,
        recipe: Recipe,
        method: Named,
        file: str,
        batch: str,
        proposal: tuple[Path, str] | None = None,
    ) -> dict[str, Any]:
        """A `proposal` is the file that overrides the settings in `file`, and its digest."""
        cost = self.estimates.evolve(recipe.settings)
        inputs, chain = ([str(proposal[0])], [proposal[1]]) if proposal else ([], [])
        self.units.add(
            ("evolve", self.study, self.data, config, method.label),
            file,
            cost,
            batch,
            inputs=inputs,
            threads=self.threads,
        )
        each = self.estimates.ensemble(recipe.settings.population, recipe.settings)
        return self._pool(
            "evolve", config, method.label, [*chain, digest_of(file)], recipe.algorithms_for(method), batch, cost, each
        )

    def agents(self, agents: Named) -> dict[str, Any]:
        members = agents.options.get("members", 10)
        file, batch = self._fitting_settings("fit", agents), f"{self.study}/{self.data}/{agents.label}"
        cost = self.estimates.fit(members)
        self.units.add(
            ("fit", self.study, self.data, "default", agents.label), file, cost, batch, threads=max(2, self.threads)
        )
        algorithms = self.experiment.agent_algorithms
        return self._pool(
            "fit", "default", agents.label, [digest_of(file)], algorithms, batch, cost, self.estimates.ensemble(members)
        )

    def baseline(self, baseline: Named) -> dict[str, Any]:
        file, batch = self._fitting_settings("baseline", baseline), f"{self.study}/{self.data}/{BASELINE}"
        self.units.add(("baseline", self.study, self.data, baseline.label), file, self.estimates.fit(), batch)
        self.units.size_batch(batch, [self.estimates.fit()])
        names = {"data": self.data, "config": "default", "method": BASELINE}
        return names | {"chain": self.chain, "survey": None, "algorithms": [[baseline.label, digest_of(file)]]}

    def _fitting_settings(self, stage: str, entry: Named) -> str:
        """Only a user's own classifier counts as code: a library's version is recorded, and not tracked."""
        paths = [own["path"] for own in entry.options.get("classifiers", [])] + [entry.path]
        modules = [own for own in map(module_of, paths) if own.startswith("evoensemble.") or (own and is_local(own))]
        templates = entry.options["files"] if entry.path == "predictions" else []
        files = [
            own.replace("{seed}", str(seed)).replace("{data}", self.data) for own in templates for seed in self.seeds
        ]
        settings = {"entry": entry, "files": {path: checksum(path) for path in files}}
        if stage == "baseline":
            settings["metric"] = self.experiment.metric
        modules += [CONTROL] if self.gym else ["evoensemble.tasks.tables.learners"]
        return self.units.define(self.study, f"{stage}/{self.data}/{entry.label}", settings, modules)

    def _pool(
        self,
        rule: str,
        config: str,
        method: str,
        chain: list[str],
        algorithms: list[Algorithm],
        batch: str,
        cost: Cost,
        each: Cost,
    ) -> dict[str, Any]:
        common, files = {"metric": self.experiment.metric, "kind": self.kind}, {}
        for own in algorithms:
            unit = f"ensemble/{self.data}/{own.label}"
            files[own.label] = self.units.define(
                self.study, unit, common | {"algorithm": own}, [self.kind, module_of(own.path)]
            )
        survey = self.units.define(self.study, f"survey/{self.data}", common, [self.kind])
        self.units.add(
            ("pool", self.study, self.data, config, method), survey, each, batch, maker=rule, algorithms=files
        )
        self.units.size_batch(batch, [cost, *[each] * (len(algorithms) + 1)])
        names = {"data": self.data, "config": config, "method": method, "chain": [*self.chain, *chain]}
        return names | {
            "survey": digest_of(survey),
            "algorithms": [[label, digest_of(file)] for label, file in files.items()],
        }
