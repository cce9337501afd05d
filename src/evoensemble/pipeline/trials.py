"""The jobs that one data set needs in one study."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evoensemble.config.recipes import Method, Recipe
from evoensemble.config.studies import Experiment
from evoensemble.ensemble.combining import Algorithm
from evoensemble.metrics.base import metric_named
from evoensemble.pipeline import estimates
from evoensemble.pipeline.digests import is_local, module_of
from evoensemble.pipeline.estimates import PoolCosts
from evoensemble.pipeline.units import Units, digest_of
from evoensemble.storage.layout import BASELINE, ExpectedPool
from evoensemble.utils.catalogue import METRICS
from evoensemble.utils.entries import Named
from evoensemble.utils.files import checksum
from evoensemble.utils.plugins import find


class Trials:
    """Each method returns what `aggregate` expects to find: names, and the digests that results must have come from."""

    def __init__(self, units: Units, study: str, experiment: Experiment, seeds: list[int], threads: int) -> None:
        self.units, self.study, self.experiment, self.seeds, self.threads = units, study, experiment, seeds, threads
        self.data, self.task, self.metric = experiment.label, experiment.task, experiment.metric
        self.chain: list[str] = []

    def _define(self, stage: str, name: str, settings: dict[str, Any], paths: Iterable[str] = ()) -> str:
        """A unit whose code is its stage's, the task's part in that stage, and whatever `paths` name."""
        part, paths = self.task.stages[stage], [*paths, *([METRICS[self.metric]] if "metric" in settings else [])]
        unit = "/".join(filter(None, [stage, self.data, name]))
        return self.units.define(self.study, unit, settings | {"task": part}, map(module_of, [part, *paths]))

    def prepare(self, data_dir: str | None, set_aside: str | None) -> None:
        settings, modules, downloads = self.task.preparation(data_dir, set_aside)
        file = self._define("prepare", "", settings, (f"{module}:" for module in modules))
        batch, cost = f"{self.study}/{self.data}/prepare", estimates.preparing(self.task)
        self.units.add(("prepare", self.study, self.data), file, cost, batch, len(self.seeds), inputs=list(downloads))
        self.units.size_batch(batch, [cost])
        self.chain = [digest_of(file)]

    def evolution_settings(self, config: str, recipe: Recipe, method: Method) -> str:
        plugins = {"heuristic": method} | recipe.plugins
        named = {role: {"path": plugin.path, "options": plugin.options} for role, plugin in plugins.items()}
        settings = {"settings": recipe.settings_of(method), "search": method.search, "plugins": named}
        paths = [method.search, *find(method.search).code, *(plugin.path for plugin in plugins.values())]
        return self._define("evolve", f"{config}/{method.label}", settings, paths)

    def evolved(
        self,
        config: str,
        recipe: Recipe,
        method: Method,
        file: str,
        batch: str,
        proposal: tuple[Path, str] | None = None,
    ) -> ExpectedPool:
        """A `proposal` is the file that overrides the settings in `file`, and its digest."""
        costs = estimates.evolving(self.task, recipe.settings, method)
        inputs, chain = ([str(proposal[0])], [proposal[1]]) if proposal else ([], [])
        key = "evolve", self.study, self.data, config, method.label
        self.units.add(key, file, costs.making, batch, len(self.seeds), inputs=inputs, threads=self.threads)
        return self._pool(key, [*chain, digest_of(file)], method.algorithms, batch, costs)

    def agents(self, agents: Named) -> ExpectedPool:
        key, costs = ("fit", self.study, self.data, "default", agents.label), estimates.learning(self.task, agents)
        file, batch = self._fitting_settings("fit", agents, {}), f"{self.study}/{self.data}/{agents.label}"
        self.units.add(key, file, costs.making, batch, len(self.seeds), threads=max(2, self.threads))
        return self._pool(key, [digest_of(file)], self.experiment.agent_algorithms, batch, costs)

    def baseline(self, baseline: Named) -> ExpectedPool:
        file = self._fitting_settings("baseline", baseline, {"metric": self.metric} | self.task.testing)
        batch, cost = (
            f"{self.study}/{self.data}/{BASELINE}",
            estimates.learning(self.task, baseline).making._replace(stored=0),
        )
        self.units.add(("baseline", self.study, self.data, baseline.label), file, cost, batch, len(self.seeds))
        self.units.size_batch(batch, [cost])
        return ExpectedPool(self.data, "default", BASELINE, self.chain, None, {baseline.label: digest_of(file)})

    def _fitting_settings(self, stage: str, entry: Named, more: dict[str, str]) -> str:
        """Only a user's own classifier counts as code: a library's version is recorded, and not tracked."""
        paths = [classifier["path"] for classifier in entry.options.get("classifiers", [])] + [entry.path]
        tracked = [path for path in paths if path.startswith("evoensemble.") or is_local(module_of(path))]
        patterns = entry.options["files"] if entry.path == "predictions" else []
        names = [pattern.replace("{data}", self.data) for pattern in patterns]
        files = [name.replace("{seed}", str(seed)) for name in names for seed in self.seeds]
        settings = {"entry": entry, "files": {path: checksum(path) for path in files}}
        return self._define(stage, entry.label, settings | more, tracked)

    def _pool(
        self, key: tuple[str, ...], chain: list[str], algorithms: list[Algorithm], batch: str, costs: PoolCosts
    ) -> ExpectedPool:
        """`key` is that of the unit which makes it."""
        (maker, _, data, config, method), metric = key, {"metric": self.metric}
        files, measure, each, jobs = {}, metric_named(self.metric), [], len(self.seeds)
        for algorithm in algorithms:
            settings = metric | self.task.testing | {"algorithm": algorithm}
            files[algorithm.label] = self._define("ensemble", algorithm.label, settings, [algorithm.path])
            each.append(estimates.combining(self.task, measure, costs, algorithm))
            self.units.add(("ensemble", *key[1:], algorithm.label), files[algorithm.label], each[-1], batch, jobs)
        survey, surveying = self._define("survey", "", metric), estimates.surveying(self.task, measure, costs)
        self.units.add(("pool", *key[1:]), survey, surveying, batch, jobs, maker=maker)
        self.units.size_batch(batch, [costs.making, surveying, *each])
        digests = {label: digest_of(file) for label, file in files.items()}
        return ExpectedPool(data, config, method, [*self.chain, *chain], digest_of(survey), digests)
