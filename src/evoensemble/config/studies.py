"""The workflow's configuration, checked and resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from annotated_types import Ge, Le, MinLen

from evoensemble.config.claims import Claim
from evoensemble.config.entries import algorithms_for, read_agents, read_algorithms, read_baseline
from evoensemble.config.presentation import Presentation
from evoensemble.config.presets import PresetName
from evoensemble.config.recipes import ConfigExtras, Recipe, read_recipe
from evoensemble.config.sweeps import Sweep, read_ranges
from evoensemble.data.sources import Split
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.metrics.base import Metric
from evoensemble.tasks.base import TaskKind
from evoensemble.tasks.reading import read_task
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.entries import Named
from evoensemble.utils.settings import LABELLED_ROWS

SEARCH_SEEDS = 1_000_000
"""A sweep's seeds start here, beyond any that a study may use."""
Seed = Annotated[int, Ge(0), Le(SEARCH_SEEDS - 1)]
AGENT_ALGORITHMS = ["best", "uniform", "even"]


@dataclass(frozen=True, kw_only=True)
class Configuration:
    """The top level of `config.yaml`."""

    studies: Annotated[dict[Any, Any], MinLen(1)]
    """The studies, by name."""
    run: list[str | int] | str | None = None
    """The studies to run. By default all of them."""
    data_dir: str | None = None
    """A folder with local copies (`NAME.csv` or `NAME.csv.gz`) of the data sets that are otherwise downloaded."""
    checkpoint_seconds: Annotated[float, Ge(0)] = 60.0
    """How often an evolution saves its state. Changing it reruns nothing."""


@dataclass(frozen=True, kw_only=True)
class StudySettings:
    """One entry of `studies`, as it is written."""

    data: Any
    """A built-in name, a table `{path, target}`, a task `{gym}`, or a list of them.

    As a mapping, each may have its own `label`, `split`, `metric` and `task`; a built-in set is then `{name}`.
    """
    seeds: Annotated[int, Ge(1), Le(SEARCH_SEEDS)] | Annotated[list[Seed], MinLen(1)] = 10
    """A count, or a list. A seed fixes the split and, through a separate stream, the evolution."""
    split: dict[str, Any] | None = None
    """How tables are split."""
    metric: str | dict[str, Any] | None = None
    """What selection optimises and the tables show. By default `accuracy` or `rmse`; a control task uses its reward.

    Also `balanced_accuracy`, `f1_macro`, `matthews_corrcoef`, `roc_auc`, `log_loss`, `mae`, `r2`, the name of a
    scikit-learn scorer, or [your own](../how-to/extend.md#a-metric).
    """
    preset: PresetName = "classic"
    """The defaults of `configs`, `fitness` and `ensembling`. `accurate` is our most accurate recipe."""
    fitness: list[Any] | None = None
    """The heuristics and kinds of team evolution to compare. By default the preset's; `[]` evolves nothing."""
    agents: list[Any] = field(default_factory=list)
    """Sets of scikit-learn estimators to combine. They need validation rows."""
    configs: dict[Any, Any] = field(default_factory=dict)
    """Settings of evolution to compare, by name. With none there is one, `default`."""
    ensembling: list[Any] | None = None
    """The algorithms to apply to each pool. By default the preset's, and `best`, `uniform` and `even` for agents."""
    baselines: list[Any] | None = None
    """Competitors on the same splits. By default the majority class or the mean, a linear model and a forest."""
    sweep: dict[str, Any] | None = None
    """A hyperparameter search around the `default` config."""
    show: Presentation = field(default_factory=Presentation)
    """How results are shown."""
    claims: list[Claim] = field(default_factory=list)
    """Hypotheses to test, stated before the study runs."""
    threads: Annotated[int, Ge(1)] = 1
    """The threads of each evolution. Results do not depend on it."""


@dataclass(frozen=True)
class Experiment:
    """All that a study does with one data set."""

    label: str
    task: TaskKind
    metric: Metric
    recipes: dict[str, Recipe]
    agents: list[Named]
    agent_algorithms: list[Algorithm]
    baselines: list[Named]
    sweep: Sweep | None

    def evolved_rows(self) -> list[tuple[str, str, Algorithm]]:
        """The config, method and algorithm of each evolved row of the main table."""
        recipes = dict(self.recipes)
        if self.sweep:
            recipes["winner"] = recipes["default"]
        return [
            (config, method.label, algorithm)
            for config, recipe in recipes.items()
            for method in recipe.methods
            for algorithm in method.algorithms
        ]


@dataclass(frozen=True)
class Study:
    """A study that has been checked, with an experiment for each of its data sets."""

    settings: StudySettings
    seeds: list[int]
    experiments: list[Experiment]


def read_study(check: Checker, raw: Any, where: str) -> Study | None:
    """None if it lacks what any study needs. `check` collects the mistakes, and `where` is the study's dotted path."""
    settings = check.build(StudySettings, raw, where)
    if settings is None:
        return None
    seeds = list(range(settings.seeds)) if isinstance(settings.seeds, int) else sorted(settings.seeds)
    if len(set(seeds)) < len(seeds):
        check.add(at(where, "seeds"), "a seed occurs twice. List each once.")

    data_at = at(where, "data")
    if isinstance(settings.data, list):
        entries = {f"{data_at}[{number}]": entry for number, entry in enumerate(settings.data)}
    else:
        entries = {data_at: settings.data}
    if not entries:
        check.add(data_at, "name at least one data set.")
    experiments = [_read_experiment(check, settings, entry, entry_at, where) for entry_at, entry in entries.items()]
    check.distinct([experiment.label for experiment in experiments], data_at)
    return Study(settings, seeds, experiments)


def _read_experiment(check: Checker, study: StudySettings, raw: Any, where: str, study_at: str) -> Experiment:
    """`raw` is one entry of `data`. Its own `split` and `metric` take the place of the study's."""
    entry = dict(raw) if isinstance(raw, Mapping) else {"name": raw}
    split_at = at(where if "split" in entry else study_at, "split")
    split = check.build(Split, entry.get("split", study.split), split_at) or Split()
    task = read_task(check, entry, where, split, split_at)
    metric_at = at(where if "metric" in entry else study_at, "metric")
    metric = task.read_metric(check, entry.get("metric", study.metric), metric_at)

    recipes = _read_configs(check, study, study_at, metric, task)
    task.check_metric(check, metric, metric_at)

    if study.agents and task.agent_sets and not split.validation:
        check.add(at(split_at, "validation"), "agents need validation rows to be weighted on. Set it, say to 0.2.")
    agents = _read_agents(check, study, study_at, task)
    return Experiment(
        task=task,
        metric=metric,
        recipes=recipes,
        agents=agents,
        agent_algorithms=_read_agent_algorithms(check, study, study_at, task) if agents else [],
        baselines=_read_baselines(check, study, study_at, task),
        sweep=_read_sweep(check, study, study_at, recipes, task),
        label=check.name(entry.get("label", task.label), at(where, "label")),
    )


def _read_configs(
    check: Checker, study: StudySettings, where: str, metric: Metric, task: TaskKind
) -> dict[str, Recipe]:
    configs_at = at(where, "configs")
    inherited = ConfigExtras(preset=study.preset, fitness=study.fitness, ensembling=study.ensembling)
    recipes = {}
    for name, raw in (study.configs or {"default": {}}).items():
        label = check.name(name, configs_at)
        recipes[label] = read_recipe(
            check, raw, where=at(configs_at, name), inherited=inherited, parent=where, metric=metric, task=task
        )
    check.distinct(list(recipes), configs_at)
    task.reconcile(check, [recipe.settings for recipe in recipes.values()], bool(study.agents), configs_at)
    return recipes


def _read_agents(check: Checker, study: StudySettings, where: str, task: TaskKind) -> list[Named]:
    agents_at = at(where, "agents")
    if study.agents:
        task.check_needs(check, "a set of agents", [LABELLED_ROWS], agents_at)
    if not task.agent_sets:
        return []
    read = [read_agents(check, raw, f"{agents_at}[{number}]", task) for number, raw in enumerate(study.agents)]
    return [agents for agents in read if agents]


def _read_agent_algorithms(check: Checker, study: StudySettings, where: str, task: TaskKind) -> list[Algorithm]:
    ensembling_at = at(where, "ensembling")
    entries = AGENT_ALGORITHMS if study.ensembling is None else study.ensembling
    algorithms = read_algorithms(check, entries, ensembling_at, task)
    return algorithms_for(check, "agents", search=None, algorithms=algorithms, where=ensembling_at)


def _read_baselines(check: Checker, study: StudySettings, where: str, task: TaskKind) -> list[Named]:
    entries = task.usual_baselines if study.baselines is None else study.baselines
    read = [read_baseline(check, raw, at(where, f"baselines[{number}]"), task) for number, raw in enumerate(entries)]
    return [baseline for baseline in read if baseline]


def _read_sweep(
    check: Checker, study: StudySettings, where: str, recipes: dict[str, Recipe], task: TaskKind
) -> Sweep | None:
    sweep_at = at(where, "sweep")
    sweep = None if study.sweep is None else check.build(Sweep, study.sweep, sweep_at)
    if sweep is None:
        return None
    if list(recipes) != ["default"] or not recipes["default"].methods:
        check.add(sweep_at, "a sweep needs a heuristic, and varies one config, which must be named `default`.")
        return None
    return replace(sweep, ranges=read_ranges(check, sweep, recipes["default"], sweep_at, task))
