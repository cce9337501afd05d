"""The workflow's configuration, checked and resolved."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from annotated_types import Ge, Le, MinLen

from evoensemble.config.claims import Claim
from evoensemble.config.entries import agent_entry, baseline_entry
from evoensemble.config.presentation import Presentation
from evoensemble.config.presets import PresetName
from evoensemble.config.recipes import ConfigExtras, Recipe, algorithms_for, preset_name, read_algorithms, read_recipe
from evoensemble.config.sweeps import Sweep, read_ranges
from evoensemble.data.sources import Split
from evoensemble.ensemble.combining import Algorithm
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
    data: Any
    """A built-in name, a table `{path, target}`, a task `{gym}`, or a list of them.

    As a mapping, each may have its own `label`, `split`, `metric` and `task`; a built-in set is then `{name}`.
    """
    seeds: Annotated[int, Ge(1), Le(SEARCH_SEEDS)] | Annotated[list[Seed], MinLen(1)] = 10
    """A count, or a list. A seed fixes the split and, through a separate stream, the evolution."""
    split: dict[str, Any] | None = None
    """How tables are split."""
    metric: str | dict[str, Any] | None = None
    """What selection goes by and the tables show. By default `accuracy` or `rmse`; a control task uses its reward.

    Also `balanced_accuracy`, `f1_macro`, `matthews_corrcoef`, `roc_auc`, `log_loss`, `mae`, `r2`, the name of a
    scikit-learn scorer, or [your own](extending.md#a-metric).
    """
    preset: PresetName = "classic"
    """The defaults of `configs`, `fitness` and `ensembling`. `accurate` is our most accurate recipe."""
    fitness: list[Any] | None = None
    """The heuristics and kinds of team evolution to compare. By default the preset's; `[]` evolves nothing."""
    agents: list[Any] = field(default_factory=list)
    """Sets of agents. They need validation rows."""
    configs: dict[Any, Any] = field(default_factory=dict)
    """Settings of evolution to compare, by name. With none there is one, `default`."""
    ensembling: list[Any] | None = None
    """The algorithms to apply to each pool. By default the preset's, and `best`, `uniform` and `even` for agents."""
    baselines: list[Any] | None = None
    """Competitors on the same splits. By default the majority class or the mean, a linear model and a forest."""
    sweep: dict[str, Any] | None = None
    """A search for better settings than the `default` config's."""
    show: Presentation = field(default_factory=Presentation)
    """How results are shown."""
    claims: list[Claim] = field(default_factory=list)
    """Claims to judge, stated before the study runs."""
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
        return [
            (name, method.label, algorithm)
            for config, recipe in self.recipes.items()
            for name in ([config, "winner"] if self.sweep else [config])
            for method in recipe.methods
            for algorithm in method.algorithms
        ]


@dataclass(frozen=True)
class Study:
    settings: StudySettings
    seeds: list[int]
    experiments: list[Experiment]


def read_study(check: Checker, raw: Any, where: str) -> Study | None:
    if not (settings := check.build(StudySettings, raw, where)):
        return None
    seeds = list(range(settings.seeds)) if isinstance(settings.seeds, int) else sorted(settings.seeds)
    if len(set(seeds)) < len(seeds):
        check.add(at(where, "seeds"), "a seed occurs twice. List each once.")
    listed = settings.data if isinstance(settings.data, list) else [settings.data]
    places = [
        at(where, f"data[{place}]" if isinstance(settings.data, list) else "data") for place in range(len(listed))
    ]
    if not listed:
        check.add(at(where, "data"), "name at least one data set.")
    experiments = [
        _experiment(check, settings, entry, place, where) for entry, place in zip(listed, places, strict=True)
    ]
    check.distinct([experiment.label for experiment in experiments], at(where, "data"))
    return Study(settings, seeds, experiments)


def _experiment(check: Checker, study: StudySettings, raw: Any, where: str, parent: str) -> Experiment:
    entry = dict(raw) if isinstance(raw, Mapping) else {"name": raw}
    place = at(where if "split" in entry else parent, "split")
    split = check.build(Split, entry.get("split", study.split), place) or Split()
    task = read_task(check, entry, where, split, place)
    metric_at = at(where if "metric" in entry else parent, "metric")
    metric = task.read_metric(check, entry.get("metric", study.metric), metric_at)

    configs = at(parent, "configs")
    # Configs are compared with each other, so all of them follow one that needs the preset `layered`.
    parts = (*(study.configs or {}).values(), (study.sweep or {}).get("ranges"))
    tuned = [name for part in parts if isinstance(part, Mapping) and "preset" not in part for name in part]
    preset = preset_name(check, study.preset, tuned, configs, task)
    inherited = ConfigExtras(preset=preset, fitness=study.fitness, ensembling=study.ensembling)
    recipes = {
        check.name(name, configs): read_recipe(check, config, at(configs, name), inherited, parent, metric, task)
        for name, config in (study.configs or {"default": {}}).items()
    }
    check.distinct(list(recipes), configs)
    task.reconcile(check, [recipe.settings for recipe in recipes.values()], bool(study.agents), configs)
    task.check_metric(check, metric, metric_at)
    task.admit(check, "a set of agents", [LABELLED_ROWS] * bool(study.agents), at(parent, "agents"))
    if study.agents and task.agent_sets and not split.validation:
        check.add(at(place, "validation"), "agents are never weighed on their own training rows. Set it, say to 0.2.")

    def entries(key: str, listed: Iterable[Any], read: Callable[..., Named | None]) -> list[Named]:
        found = (read(check, raw, at(parent, f"{key}[{number}]"), type(task)) for number, raw in enumerate(listed))
        return list(filter(None, found))

    agents = entries("agents", study.agents if task.agent_sets else [], agent_entry)
    baselines = entries(
        "baselines", task.usual_baselines if study.baselines is None else study.baselines, baseline_entry
    )
    listed = AGENT_ALGORITHMS if study.ensembling is None else study.ensembling
    agent_algorithms = read_algorithms(check, listed, at(parent, "ensembling"), task) if agents else []
    agent_algorithms = algorithms_for(check, "agents", None, agent_algorithms, at(parent, "ensembling"))

    sweep = check.build(Sweep, study.sweep, at(parent, "sweep")) if study.sweep is not None else None
    if sweep and (list(recipes) != ["default"] or not recipes["default"].methods):
        check.add(
            at(parent, "sweep"), "a sweep needs a heuristic, and varies one config, which must be named `default`."
        )
        sweep = None
    elif sweep:
        sweep = replace(sweep, ranges=read_ranges(check, sweep, recipes["default"], at(parent, "sweep")))
    label = check.name(entry.get("label", task.label), at(where, "label"))
    return Experiment(label, task, metric, recipes, agents, agent_algorithms, baselines, sweep)
