"""The whole run, from the workflow's configuration."""

import platform
import subprocess
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from evoensemble.config.configuration import read_configuration
from evoensemble.config.studies import SEARCH_SEEDS, Experiment, Study
from evoensemble.config.sweeps import ranking_algorithm
from evoensemble.pipeline import estimates
from evoensemble.pipeline.digests import module_of
from evoensemble.pipeline.sweeps import plan_sweep
from evoensemble.pipeline.trials import Trials
from evoensemble.pipeline.units import Units, digest_of
from evoensemble.storage.job import Run
from evoensemble.storage.layout import FINDINGS, RESULTS, SEARCH, ExpectedPool, TrialFiles
from evoensemble.storage.records import Content, Environment
from evoensemble.utils.catalogue import ALGORITHMS, POLICY
from evoensemble.utils.files import checksum

RECORDED_PACKAGES = (
    "evoensemble",
    "gymnasium",
    "lightgbm",
    "neat-python",
    "numba",
    "numpy",
    "optuna",
    "pandas",
    "scikit-learn",
    "scipy",
    "snakemake",
)
"""Results say which versions of these they came from."""


class Plan(Units):
    """Every unit of every study that a configuration asks for.

    Parameters
    ----------
    config : mapping
        As Snakemake has merged it. Its mistakes are raised as one `UserError`.

    Attributes
    ----------
    top
        The settings that stand outside any study.
    notes : list of str
        Warnings about the settings.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.top, studies, self.notes = read_configuration(config)
        for name, study in studies.items():
            expected = self._add_trials(name, study)
            self._add_analysis(name, study, expected)
            self._count_jobs(("settings", name), len(self.files[name]))  # before that of `export`, which `all` omits
            self._add_export(name, study)
        self.schedule.studies = list(studies)
        file = self.define(FINDINGS, "findings", {"studies": list(studies)})
        self.add(["findings"], file, estimates.FINDINGS)
        self._count_jobs(["settings"], 1)
        self._count_jobs(["download"], len(self._missing_downloads()))
        self._count_jobs(["all"], 1)

    def freeze(self, workflow: Path) -> None:
        """Write all that the jobs will read, as the run starts. `workflow` is the folder of the Snakefile."""
        versions = {name: metadata.version(name) for name in RECORDED_PACKAGES}
        versions["python"] = platform.python_version()
        environment = Environment(versions=versions, commit=_commit(workflow))
        run = Run(environment=environment, checkpoint_seconds=self.top.checkpoint_seconds)
        self.schedule.freeze(self.contents, run)

    def _count_jobs(self, key: Iterable[str], jobs: int) -> None:
        """For the forecast alone: jobs that read no settings, and cost only what Snakemake spends on any job."""
        self.add(key, "", estimates.BOOKKEEPING, jobs=jobs)

    def _missing_downloads(self) -> set[str]:
        preparing = [unit for key, unit in self.schedule.units.items() if key.startswith("prepare/")]
        return {file for unit in preparing for file in unit["inputs"] if not Path(file).exists()}

    def _add_trials(self, name: str, study: Study) -> Content:
        """Returns what `aggregate` expects to find."""
        threads = study.settings.threads
        pools: list[ExpectedPool] = []
        searched: list[ExpectedPool] = []
        search_seeds: list[int] = []
        sweeps = {}
        for experiment in study.experiments:
            sweep = experiment.sweep
            trials = Trials(self, name, experiment, seeds=study.seeds, threads=threads)
            trials.prepare(self.top.data_dir, set_aside="confirm" if sweep else None)
            for config, recipe in experiment.recipes.items():
                for method in recipe.methods:
                    file = trials.evolution_settings(config, recipe, method)
                    batch = f"{name}/{experiment.label}/{config}/{method.search.rpartition(':')[2]}"
                    pools.append(trials.evolved(config, recipe, method, file=file, batch=batch))
            if sweep:
                search_seeds = list(range(SEARCH_SEEDS, SEARCH_SEEDS + sweep.seeds))
                search = Trials(self, f"{name}/{SEARCH}", experiment, seeds=search_seeds, threads=threads)
                search.prepare(self.top.data_dir, set_aside="search")
                recipe = experiment.recipes["default"]
                sweeps[experiment.label] = {"ranges": sweep.ranges, "algorithm": ranking_algorithm(sweep, recipe)}
                for method in recipe.methods:
                    tried, winner = plan_sweep(trials, search, sweep=sweep, recipe=recipe, method=method)
                    searched += tried
                    pools.append(winner)
            pools += [trials.agents(agents) for agents in experiment.agents]
            pools += [trials.baseline(baseline) for baseline in experiment.baselines]
        return {
            "experiments": [_describe(experiment) for experiment in study.experiments],
            "sweeps": sweeps,
            "seeds": study.seeds,
            "pools": pools,
            "search_seeds": search_seeds,
            "searched": searched,
        }

    def _add_analysis(self, name: str, study: Study, expected: Content) -> None:
        """The jobs that gather a study's results, and make its tables and figures."""
        experiments = study.experiments
        trial_results = _result_files(RESULTS / name, expected["pools"], study.seeds)
        results = trial_results + _result_files(RESULTS / name / SEARCH, expected["searched"], expected["search_seeds"])
        aggregate_file = self.define(name, "aggregate", expected)
        # Asking for every settings file here is what makes a changed one count, even once `.snakemake` is deleted.
        self.schedule.targets[name] = [*self.files[name], *results]
        labels = [experiment.label for experiment in experiments]
        cost = estimates.aggregating(len(results))
        self.add(("aggregate", name), aggregate_file, cost, seeds=study.seeds, data=labels)

        show = study.settings.show
        shared = {"show": show, "aggregate": digest_of(aggregate_file)}
        tasks = [experiment.task for experiment in experiments]
        modules = [type(task).__module__ for task in tasks]
        further = [module_of(path) for task in tasks for metric in show.metrics_for(task.name) for path in metric.code]
        tables_file = self.define(name, "tables", shared | {"claims": study.settings.claims}, modules + further)
        cost = estimates.tabulating(len(experiments), len(results))
        outcomes = [file for file in trial_results if not file.endswith(".json")]  # only `aggregate` reads surveys
        self.add(("tables", name), tables_file, cost, inputs=outcomes)

        style = checksum(show.style) if show.style else None
        filming = [module_of(POLICY)] if any(task.is_animated for task in tasks) else []
        figures_file = self.define(name, "figures", shared | {"style": style}, modules + filming)
        cost = estimates.drawing(len(experiments), len(results))
        pools = self._evolved_pool_files(name, expected["pools"], study.seeds)
        self.add(("figures", name), figures_file, cost, inputs=outcomes + pools)

    def _evolved_pool_files(self, name: str, pools: list[ExpectedPool], seeds: list[int]) -> list[str]:
        """Figures draw the networks in these."""
        templates = [
            str(pool.trial(RESULTS / name, seed="{}").pool)
            for pool in pools
            if "/".join(("evolve", name, pool.data, pool.config, pool.method)) in self.schedule.units
        ]
        return [template.format(seed) for seed in seeds for template in templates]

    def _add_export(self, name: str, study: Study) -> None:
        file = self.define(name, "export", {})
        models = _model_files(RESULTS / name, study)
        self.add(("export", name), file, estimates.EXPORT, jobs=0, models=models)  # only `snakemake models` runs any


def _describe(experiment: Experiment) -> Content:
    """As study.json gives it."""
    task = experiment.task
    fields = {name: value for name, value in vars(experiment).items() if name != "task"}
    fields |= {"metric": experiment.metric.name, "metric_details": experiment.metric.details()}
    return fields | {"task": task.name, "source": task.source, "split": task.split}


def _result_files(folder: Path, pools: list[ExpectedPool], seeds: list[int]) -> list[str]:
    templates = []  # filling in each seed is far quicker than building each path
    for pool in pools:
        trial = pool.trial(folder, seed="{}")
        templates += [str(trial.outcome(label)) for label in pool.algorithms]
        if pool.survey:
            templates.append(str(trial.survey))
    return [template.format(seed) for seed in seeds for template in templates]


def _model_files(folder: Path, study: Study) -> list[str]:
    return [
        str(TrialFiles(folder, experiment.label, config, method, seed).model(algorithm.label))
        for experiment in study.experiments
        for config, method, algorithm in experiment.evolved_rows()
        if algorithm.path != ALGORITHMS["random"]  # it scores many ensembles, and chooses none
        for seed in study.seeds
    ]


def _commit(folder: Path) -> str | None:
    """Of the workflow folder, with `-dirty` if it has uncommitted changes."""
    command = ["git", "-C", str(folder), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
