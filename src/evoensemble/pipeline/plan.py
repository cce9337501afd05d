"""The whole run, from the workflow's configuration."""

import platform
import subprocess
from collections.abc import Mapping
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from evoensemble.ensembling.catalogue import ALGORITHMS
from evoensemble.pipeline.costs import Cost
from evoensemble.pipeline.sweeps import plan_sweep
from evoensemble.pipeline.trials import Trials
from evoensemble.pipeline.units import Units, digest_of
from evoensemble.settings.configuration import read_configuration
from evoensemble.settings.recipes import is_team_method
from evoensemble.settings.studies import SEARCH_SEEDS, Study
from evoensemble.settings.sweeps import ranking_algorithm
from evoensemble.storage.files import checksum
from evoensemble.storage.layout import FINDINGS, RESULTS, SEARCH, TrialFiles
from evoensemble.tasks.control.source import GymSource

PACKAGES = (
    "evoensemble",
    "gymnasium",
    "neat-python",
    "numba",
    "numpy",
    "optuna",
    "pandas",
    "scikit-learn",
    "scipy",
    "snakemake",
)


class Plan(Units):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.top, studies, self.notes = read_configuration(config)
        for name, study in studies.items():
            self._study(name, study)
        self.schedule.studies = list(studies)
        self.add(["findings"], self.define(FINDINGS, "findings", {"studies": list(studies)}), Cost(2, 500))

    def _study(self, name: str, study: Study) -> None:
        pools, sweeps, threads = [], {}, study.settings.threads
        searched: list[dict[str, Any]] = []
        search_seeds: list[int] = []
        for experiment in study.experiments:
            trials, sweep = Trials(self, name, experiment, study.seeds, threads), experiment.sweep
            trials.prepare(self.top.data_dir, "confirm" if sweep else None)
            for config, recipe in experiment.recipes.items():
                for method in recipe.methods:
                    file, batch = (
                        trials.evolution_settings(config, recipe, method),
                        f"{name}/{experiment.label}/{config}/{is_team_method(method):d}",
                    )
                    pools.append(trials.evolved(config, recipe, method, file, batch))
            if sweep:
                search_seeds, recipe = (
                    list(range(SEARCH_SEEDS, SEARCH_SEEDS + sweep.seeds)),
                    experiment.recipes["default"],
                )
                search = Trials(self, f"{name}/{SEARCH}", experiment, search_seeds, threads)
                search.prepare(self.top.data_dir, "search")
                sweeps[experiment.label] = {"ranges": sweep.ranges, "algorithm": ranking_algorithm(sweep, recipe)}
                for method in recipe.methods:
                    tried, winner = plan_sweep(trials, search, sweep, recipe, method)
                    searched, pools = searched + tried, [*pools, winner]
            pools += [trials.agents(own) for own in experiment.agents] + [
                trials.baseline(own) for own in experiment.baselines
            ]

        resolved = [_resolved(asdict(experiment)) for experiment in study.experiments]
        expected = {
            "seeds": study.seeds,
            "pools": pools,
            "search_seeds": search_seeds,
            "searched": searched,
            "sweeps": sweeps,
        }
        file = self.define(name, "aggregate", {"experiments": resolved, **expected})
        results = _results(RESULTS / name, pools, study.seeds) + _results(
            RESULTS / name / SEARCH, searched, search_seeds
        )
        # Asking for every settings file here is what makes a changed one count, even once `.snakemake` is deleted.
        self.schedule.targets[name] = [*self.files[name], *results]
        self.add(
            ("aggregate", name),
            file,
            Cost(5 + len(results) / 50, 700 + len(results) / 10),
            seeds=study.seeds,
            data=[own.label for own in study.experiments],
        )

        show, cost = study.settings.show, Cost(5 + 10 * len(resolved) + len(results) / 100, 1000 + len(results) / 10)
        shown = {"show": show, "aggregate": digest_of(file)}
        self.add(("tables", name), self.define(name, "tables", shown | {"claims": study.settings.claims}), cost)
        plays = any(isinstance(own.source, GymSource) for own in study.experiments)
        style = {"style": checksum(show.style) if show.style else None}
        self.add(
            ("figures", name),
            self.define(name, "figures", shown | style, ["evoensemble.tasks.control.animation"] * plays),
            cost,
        )
        self.add(("export", name), self.define(name, "export", {}), Cost(2, 700), models=_models(RESULTS / name, study))

    def freeze(self, workflow: Path) -> None:
        run = {
            "versions": {name: metadata.version(name) for name in PACKAGES} | {"python": platform.python_version()},
            "commit": _commit(workflow),
        }
        self.schedule.freeze(self.contents, {"environment": run, "checkpoint_seconds": self.top.checkpoint_seconds})


def _resolved(experiment: dict[str, Any]) -> dict[str, Any]:
    if isinstance(source := experiment["source"], dict) and "types" in source:
        source["types"] = {str(name): kind for name, kind in source["types"].items()}
    return experiment


def _results(folder: Path, pools: list[dict[str, Any]], seeds: list[int]) -> list[str]:
    patterns = []
    for pool in pools:
        trial = TrialFiles(folder, pool["data"], pool["config"], pool["method"], "{}")
        patterns += [str(trial.outcome(label)) for label, _ in pool["algorithms"]] + [str(trial.survey)] * bool(
            pool["survey"]
        )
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
