"""The whole run, from the workflow's configuration."""

import platform
import subprocess
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from evoensemble.config.configuration import read_configuration
from evoensemble.config.studies import SEARCH_SEEDS, Experiment, Study
from evoensemble.config.sweeps import ranking_algorithm
from evoensemble.pipeline.digests import module_of
from evoensemble.pipeline.sweeps import plan_sweep
from evoensemble.pipeline.trials import Trials
from evoensemble.pipeline.units import Units, digest_of
from evoensemble.storage.job import Run
from evoensemble.storage.layout import FINDINGS, RESULTS, SEARCH, ExpectedPool, TrialFiles
from evoensemble.storage.records import Content, Environment
from evoensemble.utils.catalogue import ALGORITHMS, ANIMATIONS, METRICS
from evoensemble.utils.costs import Cost
from evoensemble.utils.files import checksum

PACKAGES = (
    *("evoensemble", "gymnasium", "lightgbm", "neat-python", "numba", "numpy"),
    *("optuna", "pandas", "scikit-learn", "scipy", "snakemake"),
)


class Plan(Units):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.top, studies, self.notes = read_configuration(config)
        for name, study in studies.items():
            self._study(name, study)
        self.schedule.studies = list(studies)
        self.add(["findings"], self.define(FINDINGS, "findings", {"studies": list(studies)}), Cost(0.05, 500))

    def _study(self, name: str, study: Study) -> None:
        pools, searched, sweeps, threads = list[ExpectedPool](), list[ExpectedPool](), {}, study.settings.threads
        search_seeds: list[int] = []
        for experiment in study.experiments:
            trials, sweep = Trials(self, name, experiment, study.seeds, threads), experiment.sweep
            trials.prepare(self.top.data_dir, "confirm" if sweep else None)
            for config, recipe in experiment.recipes.items():
                for method in recipe.methods:
                    file = trials.evolution_settings(config, recipe, method)
                    batch = f"{name}/{experiment.label}/{config}/{method.search.rpartition(':')[2]}"
                    pools.append(trials.evolved(config, recipe, method, file, batch))
            if sweep:
                search_seeds = list(range(SEARCH_SEEDS, SEARCH_SEEDS + sweep.seeds))
                search = Trials(self, f"{name}/{SEARCH}", experiment, search_seeds, threads)
                recipe = experiment.recipes["default"]
                search.prepare(self.top.data_dir, "search")
                sweeps[experiment.label] = {"ranges": sweep.ranges, "algorithm": ranking_algorithm(sweep, recipe)}
                for method in recipe.methods:
                    tried, winner = plan_sweep(trials, search, sweep, recipe, method)
                    searched, pools = searched + tried, [*pools, winner]
            pools += [*map(trials.agents, experiment.agents), *map(trials.baseline, experiment.baselines)]

        resolved = [_resolved(experiment) for experiment in study.experiments]
        expected = {"seeds": study.seeds, "pools": pools, "search_seeds": search_seeds, "searched": searched}
        file = self.define(name, "aggregate", {"experiments": resolved, "sweeps": sweeps, **expected})
        results = _results(RESULTS / name, pools, study.seeds)
        results += _results(RESULTS / name / SEARCH, searched, search_seeds)
        # Asking for every settings file here is what makes a changed one count, even once `.snakemake` is deleted.
        self.schedule.targets[name] = [*self.files[name], *results]
        cost = Cost(0.2 + len(results) / 250, 700 + len(results) / 10, 4000 * len(results))
        data = [entry["label"] for entry in resolved]
        self.add(("aggregate", name), file, cost, seeds=study.seeds, data=data)

        show, cost = (
            study.settings.show,
            Cost(len(resolved) + len(results) / 2000, 1000 + len(results) / 10, 2e5 * len(resolved)),
        )
        shown = {"show": show, "aggregate": digest_of(file)}
        tasks = [experiment.task for experiment in study.experiments]
        code = [type(task).__module__ for task in tasks] + [module_of(METRICS[entry["metric"]]) for entry in resolved]
        self.add(("tables", name), self.define(name, "tables", shown | {"claims": study.settings.claims}, code), cost)
        style = {"style": checksum(show.style) if show.style else None}
        code += [module_of(ANIMATIONS[task.name]) for task in tasks if task.name in ANIMATIONS]
        cost = Cost(7 * cost.seconds, cost.megabytes, 7 * cost.stored)
        self.add(("figures", name), self.define(name, "figures", shown | style, code), cost)
        self.add(
            ("export", name),
            self.define(name, "export", {}),
            Cost(0.1, 700),
            jobs=0,
            models=_models(RESULTS / name, study),
        )

    def freeze(self, workflow: Path) -> None:
        versions = {name: metadata.version(name) for name in PACKAGES} | {"python": platform.python_version()}
        environment = Environment(versions=versions, commit=_commit(workflow))
        self.schedule.freeze(
            self.contents, Run(environment=environment, checkpoint_seconds=self.top.checkpoint_seconds)
        )


def _resolved(experiment: Experiment) -> Content:
    """As study.json gives it."""
    about = {name: value for name, value in vars(experiment).items() if name != "task"}
    return about | {"task": experiment.task.name, "source": experiment.task.source, "split": experiment.task.split}


def _results(folder: Path, pools: list[ExpectedPool], seeds: list[int]) -> list[str]:
    patterns = []
    for pool in pools:
        trial = pool.trial(folder, "{}")
        patterns += [str(trial.outcome(label)) for label in pool.algorithms] + [str(trial.survey)] * bool(pool.survey)
    return [pattern.format(seed) for seed in seeds for pattern in patterns]


def _models(folder: Path, study: Study) -> list[str]:
    return [
        str(TrialFiles(folder, experiment.label, config, method, seed).model(algorithm.label))
        for experiment in study.experiments
        for config, method, algorithm in experiment.evolved_rows()
        if algorithm.path != ALGORITHMS["random"]
        for seed in study.seeds
    ]


def _commit(folder: Path) -> str | None:
    """Of the workflow folder, with `-dirty` if it has uncommitted changes."""
    command = ["git", "-C", str(folder), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
