"""The workflow's configuration, checked and resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Le, MinLen

from evoensemble.core.checking import Checker, at
from evoensemble.core.errors import suggest
from evoensemble.data.catalogue import BUILT_IN
from evoensemble.data.sources import Split, TableSource
from evoensemble.ensembling.combining import Algorithm
from evoensemble.ensembling.metrics import Metric
from evoensemble.members.agents.catalogue import RANDOM_POLICY
from evoensemble.settings.claims import Claim
from evoensemble.settings.entries import Named, agent_entry, baseline_entry
from evoensemble.settings.presentation import Presentation
from evoensemble.settings.presets import PresetName
from evoensemble.settings.recipes import ConfigExtras, Recipe, read_algorithms, read_recipe
from evoensemble.settings.sweeps import Sweep, read_ranges
from evoensemble.tasks.control.source import GymSource

SEARCH_SEEDS = 1_000_000
"""A sweep's seeds start here, beyond any that a study may use."""
Seed = Annotated[int, Ge(0), Le(SEARCH_SEEDS - 1)]
TABLE_BASELINES = ["majority", "logistic_regression", "random_forest"]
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

    As a mapping, each may have its own `label`, `split` and `metric`; a built-in set is then `{name}`.
    """
    seeds: Annotated[int, Ge(1), Le(SEARCH_SEEDS)] | Annotated[list[Seed], MinLen(1)] = 10
    """A count, or a list. A seed fixes the split and, through a separate stream, the evolution."""
    split: dict[str, Any] | None = None
    """How tables are split."""
    metric: Metric = "accuracy"
    """What selection maximises and the tables show. A control task uses its reward."""
    preset: PresetName = "classic"
    """The defaults of `configs`, `fitness` and `ensembling`: the report's algorithm, or our most accurate recipe."""
    fitness: list[Any] | None = None
    """The heuristics and kinds of team evolution to compare. By default the preset's; `[]` evolves nothing."""
    agents: list[Any] = field(default_factory=list)
    """Sets of agents. They need validation rows."""
    configs: dict[Any, Any] = field(default_factory=dict)
    """Settings of evolution to compare, by name. With none there is one, `default`."""
    ensembling: list[Any] | None = None
    """The algorithms to apply to each pool. By default the preset's, and `best`, `uniform` and `even` for agents."""
    baselines: list[Any] | None = None
    """Competitors on the same splits. By default the majority class, logistic regression and a random forest."""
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
    source: str | TableSource | GymSource
    split: Split
    metric: str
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
            for algorithm in recipe.algorithms_for(method)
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
    experiments = [_experiment(check, settings, own, place, where) for own, place in zip(listed, places, strict=True)]
    check.distinct([own.label for own in experiments], at(where, "data"))
    return Study(settings, seeds, experiments)


def _source(check: Checker, entry: dict[str, Any], where: str) -> tuple[str, str | TableSource | GymSource]:
    """The default label, and the source. After a mistake, a stand-in lets checking go on."""
    shared = ("label", "split", "metric")
    if "gym" in entry:
        if not (gym := check.build(GymSource, entry, where, others=("label",))):
            return "gym", GymSource(gym="")
        from evoensemble.tasks.control.arena import check_spaces  # Gymnasium is loaded only for a control task

        with check.catching(where):
            check_spaces(gym)
        return gym.gym.rpartition(":")[2].replace("/", "-"), gym
    if "name" not in entry:
        if table := check.build(TableSource, entry, where, others=shared):
            if not Path(table.path).is_file():
                check.add(
                    at(where, "path"), f"there is no file {table.path!r}. Paths start from the working directory."
                )
            stem = "".join(
                own if (own.isascii() and own.isalnum()) or own == "-" else "_"
                for own in Path(table.path).name.split(".")[0]
            )
            return stem.strip("_-")[:60] or "table", table
        return "table", "heart"
    name = str(check.values(entry, dict.fromkeys(("name", *shared), Any), where)["name"])
    if name not in BUILT_IN:
        hint = f"For a file, write {{path: {name}, target: COLUMN}}." if "." in name else suggest(name, BUILT_IN)
        check.add(where, f"{name!r} is not a built-in data set. {hint}")
        return "unknown", "heart"
    return name, name


def _experiment(check: Checker, study: StudySettings, raw: Any, where: str, parent: str) -> Experiment:
    entry = dict(raw) if isinstance(raw, Mapping) else {"name": raw}
    label, source = _source(check, entry, where)
    gym = source if isinstance(source, GymSource) else None
    metric = check.values({"metric": entry.get("metric", study.metric)}, {"metric": Metric}, where).get(
        "metric", "accuracy"
    )
    place = at(where if "split" in entry else parent, "split")
    split = check.build(Split, entry.get("split", study.split), place) or Split()
    if split.test_file and not Path(split.test_file).is_file():
        check.add(
            at(place, "test_file"), f"there is no file {split.test_file!r}. Paths start from the working directory."
        )
    if split.test_file and isinstance(source, str):
        check.add(at(place, "test_file"), "it needs a table of your own as `data`. Remove it.")

    inherited = ConfigExtras(preset=study.preset, fitness=study.fitness, ensembling=study.ensembling)
    recipes = {
        check.name(name, at(parent, "configs")): read_recipe(
            check, own, at(parent, f"configs.{name}"), inherited, parent, metric, gym
        )
        for name, own in (study.configs or {"default": {}}).items()
    }
    check.distinct(list(recipes), at(parent, "configs"))
    agents = [
        own
        for number, raw in enumerate(study.agents)
        if (own := agent_entry(check, raw, at(parent, f"agents[{number}]")))
    ]
    if agents and gym:
        check.add(at(parent, "agents"), "agents need labelled rows, which a control task lacks. Remove them.")
    elif agents and not split.validation:
        check.add(
            at(place, "validation"), "agents are never weighed on their own training rows. Set it, for example to 0.2."
        )
    listed = AGENT_ALGORITHMS if study.ensembling is None else study.ensembling
    agent_algorithms = read_algorithms(check, listed, at(parent, "ensembling")) if agents else []
    listed = ([RANDOM_POLICY] if gym else TABLE_BASELINES) if study.baselines is None else study.baselines
    read = [
        baseline_entry(check, raw, at(parent, f"baselines[{number}]"), bool(gym)) for number, raw in enumerate(listed)
    ]

    sweep = check.build(Sweep, study.sweep, at(parent, "sweep")) if study.sweep is not None else None
    if sweep and (list(recipes) != ["default"] or not recipes["default"].methods):
        check.add(
            at(parent, "sweep"), "a sweep needs a heuristic, and varies one config, which must be named `default`."
        )
        sweep = None
    elif sweep:
        sweep = replace(sweep, ranges=read_ranges(check, sweep, recipes["default"], at(parent, "sweep")))
    label, baselines = check.name(entry.get("label", label), at(where, "label")), [own for own in read if own]
    return Experiment(
        label, source, split, "reward" if gym else metric, recipes, agents, agent_algorithms, baselines, sweep
    )
