"""One config: how members evolve, under which heuristics, and how they are then combined."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from evoensemble.core.checking import Checker, at, hints_of
from evoensemble.ensembling.catalogue import EVOLVED_TEAM
from evoensemble.ensembling.combining import Algorithm
from evoensemble.ensembling.metrics import BALANCED, Metric
from evoensemble.search import catalogue
from evoensemble.search import sampling as teams
from evoensemble.search.settings import EvolutionSettings
from evoensemble.settings.entries import Named, algorithm_entries, function_entry
from evoensemble.settings.neat_config import read_neat_config
from evoensemble.settings.presets import PRESETS, PresetName
from evoensemble.tasks.control.source import SHAPINGS, GymSource


@dataclass(frozen=True, kw_only=True)
class ConfigExtras:
    """What a config takes besides the settings of evolution."""

    preset: PresetName | None = None
    """The preset that this config starts from. By default the study's."""
    neat_config: str | None = None
    """A stock neat-python configuration file to take settings from. Its keys that have no counterpart are named."""
    fitness: list[Any] | None = None
    """This config's heuristics, in place of the study's."""
    ensembling: list[Any] | None = None
    """This config's algorithms, in place of the study's."""


@dataclass(frozen=True)
class Recipe:
    settings: EvolutionSettings
    methods: list[Named]
    algorithms: list[Algorithm]
    shaping: Named | None = None

    def engine(self, method: Named) -> str:
        return catalogue.ENGINES["teams" if is_team_method(method) else self.settings.genome]

    def algorithms_for(self, method: Named) -> list[Algorithm]:
        if is_team_method(method):
            return [Algorithm("evolved_team", EVOLVED_TEAM, {"members": teams.EVOLVED_TEAM})]
        return self.algorithms


def is_team_method(method: Named) -> bool:
    return method.path in catalogue.TEAM_METHODS.values()


def read_algorithms(check: Checker, listed: list[Any], where: str, is_control: bool = False) -> list[Algorithm]:
    found = [
        own
        for place, raw in enumerate(listed)
        for own in algorithm_entries(check, raw, f"{where}[{place}]", is_control)
    ]
    check.distinct([own.label for own in found], where)
    return found


def read_recipe(
    check: Checker,
    raw: Any,
    where: str,
    inherited: ConfigExtras,
    parent: str,
    metric: str,
    gym: GymSource | None = None,
) -> Recipe:
    """`inherited` holds the preset, heuristics and algorithms of the study at `parent`."""
    given = check.values(raw, dict.fromkeys(hints_of(EvolutionSettings) | hints_of(ConfigExtras), Any), where)
    own = check.build(ConfigExtras, {key: given.pop(key) for key in hints_of(ConfigExtras) if key in given}, where)
    assert own is not None
    preset, stock = PRESETS[own.preset or inherited.preset or "classic"], dict[str, Any]()
    if own.neat_config:
        with check.catching(at(where, "neat_config")):
            stock, note = read_neat_config(own.neat_config)
            check.notes += filter(None, [note])
    settings = check.build(EvolutionSettings, preset.settings | stock | given, where) or EvolutionSettings()

    def listed(key: str) -> tuple[list[Any], str]:
        sources = (getattr(own, key), where), (getattr(inherited, key), parent), (getattr(preset, key), parent)
        return next((entries, at(place, key)) for entries, place in sources if entries is not None)

    entries, place = listed("fitness")
    read = [
        function_entry(check, entry, catalogue.HEURISTICS, f"{place}[{number}]", catalogue.TEAM_METHODS)
        for number, entry in enumerate(entries)
    ]
    methods = [method for method in read if method]
    check.distinct([method.label for method in methods], place)
    for method in methods:
        if gym and method.path in map(catalogue.HEURISTICS.get, catalogue.NEED_LABELS):
            check.add(place, f"{method.label} needs labelled rows, which a control task lacks. Remove it.")
        if is_team_method(method) and settings.genome == "layers":
            check.add(place, f"{method.label} evolves NEAT genomes only. Remove it, or set genome: neat.")
    algorithms = read_algorithms(check, *listed("ensembling"), is_control=gym is not None)
    if gym is None:
        weight = (
            settings.class_weight if settings.class_weight != "auto" else "balanced" if metric in BALANCED else "none"
        )
        return Recipe(replace(settings, class_weight=weight), methods, algorithms)
    check.mistakes += [at(where, problem) for problem in settings.control_problems()]
    is_acrobot = "Acrobot" in gym.gym
    shaping = ("height" if is_acrobot else "plain") if settings.shaping == "auto" else settings.shaping
    if shaping == "height" and not is_acrobot:
        check.add(at(where, "shaping"), f"height is Acrobot's, and means nothing in {gym.gym}. Choose another.")
    return Recipe(
        replace(settings, shaping="auto"),
        methods,
        algorithms,
        function_entry(check, shaping, SHAPINGS, at(where, "shaping")),
    )


def single_recipe(preset: str, fitness: Any, ensembling: Any, metric: str, settings: Mapping[str, Any]) -> Recipe:
    """For one model: one heuristic and one algorithm, by default the preset's."""
    check = Checker()
    given = check.values({"preset": preset}, {"preset": PresetName}, "")
    check.value(metric, Metric, "metric")
    defaults = PRESETS[given.get("preset", "classic")]
    given |= {"fitness": [fitness or defaults.fitness[-1]], "ensembling": [ensembling or defaults.ensembling[-1]]}
    recipe = read_recipe(check, {"snapshots": 0, **settings}, "", ConfigExtras(**given), "", metric)
    if len(recipe.algorithms) > 1:
        check.add("ensembling", "one model takes one algorithm. Give a single `threshold`.")
    check.finish()
    for note in check.notes:
        warnings.warn(note, stacklevel=3)
    return recipe
