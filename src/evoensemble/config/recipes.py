"""One config: how members evolve, under which heuristics, and how they are then combined."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from evoensemble.config.entries import algorithm_entries
from evoensemble.config.neat_config import read_neat_config
from evoensemble.config.presets import PresetName, preset_for
from evoensemble.ensemble.combining import Algorithm
from evoensemble.metrics.base import Metric, as_metric
from evoensemble.search.sampling import TeamSettings
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, SEARCHES, TEAM_METHODS
from evoensemble.utils.checking import Checker, at, hints_of
from evoensemble.utils.entries import Named, function_entry
from evoensemble.utils.plugins import find
from evoensemble.utils.settings import EPISODES, Settings, all_models, lacking, names_of

EVOLVED_TEAM = ALGORITHMS["evolved_team"]
NEED_WHOLE_PREDICTIONS = (ALGORITHMS["knora"], ALGORITHMS["cma"])
"""The algorithms that mean nothing for parts of a sum: one asks which member is right, and one shares out votes."""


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


@dataclass(frozen=True, kw_only=True)
class Method(Named):
    """An entry of `fitness`, with all that its trials need."""

    search: str
    reads: list[str]
    """The settings that some part of its trials reads."""
    algorithms: list[Algorithm]

    @property
    def is_foreign(self) -> bool:
        return not hasattr(find(self.path), "reads")


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    """Every setting. One that no trial reads has its default."""
    methods: list[Method]
    algorithms: list[Algorithm]
    plugins: dict[str, Named] = field(default_factory=dict)

    @property
    def pool_size(self) -> int:
        return self.settings.population + self.settings.archive * self.settings.archive_members

    def settings_of(self, method: Method) -> Settings:
        return Settings(**{name: getattr(self.settings, name) for name in method.reads})


def setting_hints() -> dict[str, Any]:
    return {name: hints_of(model)[name] for model in all_models() for name in names_of([model])}


def read_algorithms(check: Checker, listed: list[Any], where: str, task: TaskKind) -> list[Algorithm]:
    entries = (algorithm_entries(check, raw, f"{where}[{place}]", type(task)) for place, raw in enumerate(listed))
    found = [algorithm for entry in entries for algorithm in entry]
    check.distinct([algorithm.label for algorithm in found], where)
    return found


def read_recipe(
    check: Checker, raw: Any, where: str, inherited: ConfigExtras, parent: str, metric: Metric | str, task: TaskKind
) -> Recipe:
    """`inherited` holds the preset, heuristics and algorithms of the study at `parent`."""
    given = check.values(raw, setting_hints() | hints_of(ConfigExtras), where)
    extras = ConfigExtras(**{key: given.pop(key) for key in hints_of(ConfigExtras) if key in given})
    preset, stock = (
        preset_for(task, preset_name(check, extras.preset or inherited.preset, given, where, task)),
        dict[str, Any](),
    )
    if extras.neat_config:
        with check.catching(at(where, "neat_config")):
            stock, note = read_neat_config(extras.neat_config)
            check.notes += filter(None, [note])
    defaults = {name: value for model in all_models() for name, value in vars(model()).items()}
    asked = preset.settings | check.values(stock, setting_hints(), where) | given
    asked = task.implied(asked) | asked
    task.admit(check, "a recurrent network", [EPISODES] * asked.get("recurrent", False), at(where, "recurrent"))
    settings = Settings(**defaults | {name: value for name, value in asked.items() if value != defaults[name]})

    def listed(key: str) -> tuple[list[Any], str]:
        sources = (getattr(extras, key), where), (getattr(inherited, key), parent), (getattr(preset, key), parent)
        return next((entries, at(place, key)) for entries, place in sources if entries is not None)

    algorithms, methods = read_algorithms(check, *listed("ensembling"), task), []
    names_ensembling = extras.ensembling is not None or inherited.ensembling is not None
    entries, place = listed("fitness")
    for number, entry in enumerate(entries):
        if named := function_entry(check, entry, HEURISTICS, f"{place}[{number}]", TEAM_METHODS):
            search, models = _parts(check, named, settings, task, place)
            conflicts = (settings.of(model).conflicts(settings) for model in models if hasattr(model, "conflicts"))
            check.mistakes += [at(where, conflict) for found in conflicts for conflict in found]
            # A user's heuristic may read any setting.
            reads = names_of(models) + [*asked] * (not hasattr(find(named.path), "reads"))
            team = find(search).team
            # Another preset's algorithms are not meant for an evolved team.
            wanted = algorithms if names_ensembling or team is None else []
            combined = algorithms_for(check, named.label, team, wanted, listed("ensembling")[1])
            methods.append(Method(**vars(named), search=search, reads=sorted(set(reads)), algorithms=combined))
    check.distinct([method.label for method in methods], place)
    read = {name for method in methods for name in method.reads}
    for name in given:
        check.note_use(at(where, name), name in read)
    settings = Settings(**defaults | {name: getattr(settings, name) for name in read})
    return Recipe(task.resolve(settings, as_metric(metric)), methods, algorithms, task.plugins(check, settings, where))


def algorithms_for(
    check: Checker, method: str, team: dict[str, int] | None, algorithms: list[Algorithm], where: str
) -> list[Algorithm]:
    """Those of `algorithms` that run on a method's pool. A search that evolves a `team` always has `evolved_team`.

    `team` is that search's options for `evolved_team`. A growing team has none, and takes other algorithms too.
    """
    others = [algorithm for algorithm in algorithms if algorithm.path != EVOLVED_TEAM]
    if team is None:
        if algorithms and not others:
            check.add(where, f"evolved_team has no team under {method}. Name another algorithm too.")
        return others
    own = [Algorithm("evolved_team", EVOLVED_TEAM, team)]
    if team:
        return own
    for algorithm in algorithms:
        _check_for_summed_members(check, algorithm, where)
    named = [algorithm for algorithm in algorithms if algorithm.path == EVOLVED_TEAM]
    for algorithm in named:
        if algorithm.options.get("members") is not None:
            check.add(where, "a growing team has no fixed number of `members`. Give evolved_team a `size`.")
    return algorithms if named else own + algorithms


def _check_for_summed_members(check: Checker, algorithm: Algorithm, where: str) -> None:
    """Each member of a growing team corrects those before it, so its outputs are no prediction by themselves."""
    if algorithm.path in NEED_WHOLE_PREDICTIONS:
        refused = algorithm.label
    elif algorithm.votes != "auto":
        refused = f"`votes: {algorithm.votes}`"
    else:
        return
    check.add(
        where,
        f"{refused} needs members that each predict alone, and those of a growing team are parts of a sum. "
        "Use evolved_team, greedy1, caruana or stacking for it, or choose another preset.",
    )


def preset_name(
    check: Checker, asked: PresetName | None, given: Iterable[str], where: str, task: TaskKind
) -> PresetName:
    """Configs that tune layered genomes under `accurate` date from when it had no others, and keep their meaning."""
    layered, mixed = (names_of(find(SEARCHES[name]).reads) for name in ("layers", "mixed"))
    tuned = [name for name in given if name == "genome" or (name in layered and name not in mixed)]
    if asked == "accurate" and tuned and EPISODES not in task.offers:
        check.notes.append(f"{at(where, tuned[0])}: it is not for mixed families, so this runs the preset `layered`.")
        return "layered"
    return asked or "classic"


def _parts(check: Checker, method: Named, settings: Settings, task: TaskKind, where: str) -> tuple[str, list[Any]]:
    """A method's search, and the models of the settings that its trials read."""
    heuristic = find(method.path)
    implied = getattr(heuristic, "search", None)
    if implied and settings.search not in (None, implied):
        check.add(where, f"{method.label} needs search: {implied}, not {settings.search}. Use preset: compact.")
    name = implied or settings.search or settings.genome
    search = method.path if method.path in TEAM_METHODS.values() else SEARCHES[name]
    task.admit(check, method.label, getattr(heuristic, "needs", ()), where)
    if not implied:
        task.admit(check, f"{'search' if settings.search else 'genome'}: {name}", find(search).needs, where)
    if {settings.genome, find(SEARCHES[name]).genome} - {"neat", genome := find(search).genome}:
        check.add(where, f"{method.label} evolves {genome.upper()} genomes only. Remove it, or choose another preset.")
    models = [*find(search).reads, *task.reads, *getattr(heuristic, "reads", [TeamSettings])]
    return search, [model for model in models if not lacking(model, task.offers)]


def single_recipe(
    task: TaskKind, preset: str, fitness: Any, ensembling: Any, metric: Any, settings: Mapping[str, Any]
) -> Recipe:
    """For one model: one heuristic and one algorithm, by default the preset's."""
    check = Checker()
    given = check.values({"preset": preset}, {"preset": PresetName}, "")
    given["preset"] = preset_name(check, given.get("preset"), settings, "", task)
    metric = task.read_metric(check, metric, "metric")
    defaults = preset_for(task, given["preset"])
    given |= {"fitness": [fitness or defaults.fitness[-1]], "ensembling": [ensembling] if ensembling else None}
    recipe = read_recipe(check, {"snapshots": 0, **settings}, "", ConfigExtras(**given), "", metric, task)
    if ensembling and len(recipe.algorithms) > 1:
        check.add("ensembling", "one model takes one algorithm. Give a single `threshold`.")
    # The last is the one that was asked for, or else the preset's choice for one model.
    methods = [replace(method, algorithms=method.algorithms[-1:]) for method in recipe.methods]
    recipe = replace(recipe, methods=methods, algorithms=recipe.algorithms[-1:])
    for method in methods:
        if ensembling and find(method.search).team and any(asked.path != EVOLVED_TEAM for asked in recipe.algorithms):
            check.add("ensembling", f"{method.label} evolves whole teams, and keeps the best. Leave `ensembling` out.")
    for note in check.finish():
        warnings.warn(note, stacklevel=3)
    return recipe
