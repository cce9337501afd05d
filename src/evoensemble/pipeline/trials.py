"""The jobs that one data set needs in one study."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from evoensemble.config.recipes import Method, Recipe
from evoensemble.config.studies import Experiment
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.pipeline import estimates
from evoensemble.pipeline.digests import is_local, module_of
from evoensemble.pipeline.estimates import PoolCosts
from evoensemble.pipeline.units import Units, digest_of
from evoensemble.search.base import search_class
from evoensemble.storage.layout import BASELINE, ExpectedPool
from evoensemble.utils.catalogue import STAGES
from evoensemble.utils.entries import Named
from evoensemble.utils.files import checksum

FEWEST_AGENT_THREADS = 2


class Proposal(NamedTuple):
    """The file with which a sweep's round overrides a trial's settings."""

    path: Path
    digest: str


class Trials:
    """Adds the units of one experiment, which is one data set in one study.

    Call `prepare` first. The methods that add a pool return what `aggregate` expects to find of it: its names, and the
    digests that its results must have come from.
    """

    def __init__(self, units: Units, study: str, experiment: Experiment, *, seeds: list[int], threads: int) -> None:
        self.units = units
        self.study = study
        self.experiment = experiment
        self.seeds = seeds
        self.threads = threads
        self.data = experiment.label
        self.task = experiment.task
        self.metric = experiment.metric
        self.chain: list[str] = []
        """The digests that every pool of the experiment comes from."""

    def prepare(self, data_dir: str | None, set_aside: str | None) -> None:
        """Add the jobs that split the data."""
        settings, modules, downloads = self.task.preparation(data_dir, set_aside)
        file = self._define("prepare", "", settings, paths=[f"{module}:" for module in modules])
        key = ("prepare", self.study, self.data)
        batch = f"{self.study}/{self.data}/prepare"
        cost = estimates.preparing(self.task)
        self.units.add(key, file, cost, batch=batch, jobs=len(self.seeds), inputs=list(downloads))
        self.units.size_batch(batch, [cost])
        self.chain = [digest_of(file)]

    def evolution_settings(self, config: str, recipe: Recipe, method: Method) -> str:
        """Make the settings file of an evolution, which all the configs of a sweep share."""
        plugins = {"heuristic": method} | recipe.plugins
        settings = {
            "settings": recipe.settings_of(method),
            "search": method.search,
            "plugins": {role: {"path": plugin.path, "options": plugin.options} for role, plugin in plugins.items()},
        }
        search = search_class(method.search)
        paths = [method.search, *search.code, *search.plugin_code(recipe.settings)]
        paths += [plugin.path for plugin in plugins.values()]
        return self._define("evolve", f"{config}/{method.label}", settings, paths=paths)

    def evolved(
        self, config: str, recipe: Recipe, method: Method, *, file: str, batch: str, proposal: Proposal | None = None
    ) -> ExpectedPool:
        """Add the jobs that evolve a pool with the settings in `file`, and those that read the pool."""
        key = ("evolve", self.study, self.data, config, method.label)
        costs = estimates.evolving(self.task, recipe.settings, method)
        inputs = [str(proposal.path)] if proposal else []
        self.units.add(key, file, costs.making, batch=batch, jobs=len(self.seeds), inputs=inputs, threads=self.threads)
        chain = [proposal.digest, digest_of(file)] if proposal else [digest_of(file)]
        return self._add_readers(key, chain=chain, algorithms=method.algorithms, batch=batch, costs=costs)

    def agents(self, agents: Named) -> ExpectedPool:
        """Add the jobs that train a set of agents, and those that read their pool."""
        key = ("fit", self.study, self.data, "default", agents.label)
        file = self._learning_settings("fit", agents, {})
        batch = f"{self.study}/{self.data}/{agents.label}"
        costs = estimates.learning(self.task, agents)
        threads = max(FEWEST_AGENT_THREADS, self.threads)
        self.units.add(key, file, costs.making, batch=batch, jobs=len(self.seeds), threads=threads)
        algorithms = self.experiment.agent_algorithms
        return self._add_readers(key, chain=[digest_of(file)], algorithms=algorithms, batch=batch, costs=costs)

    def baseline(self, baseline: Named) -> ExpectedPool:
        """Add the jobs that train and score a baseline."""
        key = ("baseline", self.study, self.data, baseline.label)
        file = self._learning_settings("baseline", baseline, {"metric": self.metric.setting} | self.task.testing)
        batch = f"{self.study}/{self.data}/{BASELINE}"
        cost = estimates.learning(self.task, baseline).making._replace(stored=0)  # it keeps no pool
        self.units.add(key, file, cost, batch=batch, jobs=len(self.seeds))
        self.units.size_batch(batch, [cost])
        return ExpectedPool(
            data=self.data,
            config="default",
            method=BASELINE,
            chain=self.chain,
            survey=None,
            algorithms={baseline.label: digest_of(file)},
        )

    def _define(self, stage: str, name: str, settings: dict[str, Any], paths: Iterable[str] = ()) -> str:
        """The settings file of a unit whose code is its stage's, the task's part in that, and what `paths` name."""
        task_part = STAGES[self.task.name][stage]
        paths = [task_part, *paths]
        if "metric" in settings:
            paths += self.metric.code
        unit = "/".join(filter(None, [stage, self.data, name]))
        return self.units.define(self.study, unit, settings | {"task": task_part}, map(module_of, paths))

    def _learning_settings(self, stage: str, entry: Named, more_settings: dict[str, Any]) -> str:
        """Only a user's own classifier counts as code: a library's version is recorded, and not tracked."""
        paths = [classifier["path"] for classifier in entry.options.get("classifiers", [])] + [entry.path]
        tracked = [path for path in paths if path.startswith("evoensemble.") or is_local(module_of(path))]
        templates = entry.options["files"] if entry.path == "predictions" else []
        files = [
            template.replace("{data}", self.data).replace("{seed}", str(seed))
            for template in templates
            for seed in self.seeds
        ]
        settings = {"entry": entry, "files": {path: checksum(path) for path in files}}
        return self._define(stage, entry.label, settings | more_settings, paths=tracked)

    def _add_readers(
        self, key: tuple[str, ...], *, chain: list[str], algorithms: list[Algorithm], batch: str, costs: PoolCosts
    ) -> ExpectedPool:
        """Add the jobs that combine and survey the pool which the unit `key` makes."""
        maker, *wildcards = key
        _study, _data, config, method = wildcards
        jobs = len(self.seeds)

        digests = {}
        combining_costs = []
        for algorithm in algorithms:
            settings = {"metric": self.metric.setting, **self.task.testing, "algorithm": algorithm}
            file = self._define("ensemble", algorithm.label, settings, paths=[algorithm.path])
            cost = estimates.combining(self.task, self.metric, costs, algorithm)
            self.units.add(("ensemble", *wildcards, algorithm.label), file, cost, batch=batch, jobs=jobs)
            digests[algorithm.label] = digest_of(file)
            combining_costs.append(cost)

        survey_file = self._define("survey", "", {"metric": self.metric.setting})
        survey_cost = estimates.surveying(self.task, self.metric, costs)
        self.units.add(("pool", *wildcards), survey_file, survey_cost, batch=batch, jobs=jobs, maker=maker)
        self.units.size_batch(batch, [costs.making, survey_cost, *combining_costs])
        return ExpectedPool(
            data=self.data,
            config=config,
            method=method,
            chain=[*self.chain, *chain],
            survey=digest_of(survey_file),
            algorithms=digests,
        )
