"""One config: how members evolve, under which heuristics, and how they are then combined."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from evoensemble.config.entries import algorithms_for, read_algorithms
from evoensemble.config.neat_config import read_neat_config
from evoensemble.config.presets import PresetName, check_preset, preset_for
from evoensemble.config.searches import KnownSettings, known_settings, read_search, search_reference
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.metrics.base import Metric, as_metric
from evoensemble.search.base import search_class
from evoensemble.search.sampling import TeamSettings
from evoensemble.tasks.base import TaskKind
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, SEARCHES, TEAM_METHODS
from evoensemble.utils.checking import Checker, at, hints_of
from evoensemble.utils.entries import Named, function_entry
from evoensemble.utils.plugins import Reference, find, name_of
from evoensemble.utils.settings import EPISODES, Settings, lacking, names_of

OTHER_PRESET = "Use preset: classic."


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

    search: Reference
    reads: list[str]
    """The settings that some part of its trials reads."""
    algorithms: list[Algorithm]

    @property
    def may_read_any_setting(self) -> bool:
        return _is_users(self)

    @property
    def evolves_neat(self) -> bool:
        return search_class(self.search).genome == "neat"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A config that has been checked, with its preset and its defaults filled in."""

    preset: PresetName
    settings: Settings
    """Every setting. One that no trial reads has its default."""
    methods: list[Method]
    algorithms: list[Algorithm]
    plugins: dict[str, Named] = field(default_factory=dict)
    """The task's own, such as a control task's reward shaping."""

    def pool_size(self, method: Method) -> int:
        """About how many members its trials select from."""
        champions = self.settings.archive * self.settings.archive_members
        return search_class(method.search).pool_size(self.settings) + champions

    def settings_of(self, method: Method) -> Settings:
        """Only the settings that the method's trials read, so that a change to another reruns none of them."""
        return Settings(**{name: getattr(self.settings, name) for name in method.reads})


def read_recipe(
    check: Checker, raw: Any, where: str, inherited: ConfigExtras, parent: str, metric: Metric | str, task: TaskKind
) -> Recipe:
    """Check one config, and resolve it.

    Parameters
    ----------
    check : Checker
        It collects the mistakes.
    raw : mapping
        The config as the user wrote it.
    where : str
        Its dotted path, for messages.
    inherited : ConfigExtras
        The study's preset, heuristics and algorithms.
    parent : str
        The study's dotted path.
    metric : Metric or str
    task : TaskKind
    """
    raw, known = read_search(check, raw, where, task)
    given = check.values(raw, known.hints | hints_of(ConfigExtras), where)
    extras = ConfigExtras(**{key: given.pop(key) for key in hints_of(ConfigExtras) if key in given})
    preset_name = extras.preset or inherited.preset or "classic"
    check_preset(check, task, preset_name, at(where if extras.preset else parent, "preset"))
    preset = preset_for(task, preset_name)

    # Each of these takes precedence over the one before.
    asked = {name: value for name, value in preset.settings.items() if name not in known.own}
    asked |= _read_stock_settings(check, extras.neat_config, where, task)
    asked |= given
    asked = task.implied(asked) | asked
    settings = _with_defaults(asked, known)
    if settings.recurrent:
        task.check_needs(check, "a recurrent network", [EPISODES], at(where, "recurrent"))
    for name in given:
        refuse_layered_setting(check, name, preset_name, settings, at(where, name))

    def entries_of(key: str) -> tuple[list[Any], str]:
        """The config's, the study's or else the preset's, and their dotted path."""
        if getattr(extras, key) is not None:
            return getattr(extras, key), at(where, key)
        source = preset if getattr(inherited, key) is None else inherited
        return getattr(source, key), at(parent, key)

    ensembling, ensembling_at = entries_of("ensembling")
    algorithms = read_algorithms(check, ensembling, ensembling_at, task)
    is_ensembling_given = extras.ensembling is not None or inherited.ensembling is not None
    fitness, fitness_at = entries_of("fitness")
    methods = []
    for number, entry in enumerate(fitness):
        heuristic = function_entry(check, entry, HEURISTICS, f"{fitness_at}[{number}]", TEAM_METHODS)
        if heuristic is None:
            continue
        search = _search_for(check, heuristic, settings, task, fitness_at)
        reads = _settings_read(check, heuristic, search, settings, task, where)
        if _is_users(heuristic):
            reads |= asked.keys()
        search_type = search_class(search)
        # A preset's algorithms are not meant for the parts of a growing ensemble.
        wanted = [] if search_type.grows_ensemble and not is_ensembling_given else algorithms
        own_algorithms = algorithms_for(check, heuristic.label, search_type, wanted, ensembling_at)
        methods.append(Method(**vars(heuristic), search=search, reads=sorted(reads), algorithms=own_algorithms))
    check.distinct([method.label for method in methods], fitness_at)

    read = {name for method in methods for name in method.reads}
    for name in given:
        check.note_use(at(where, name), name in read)
    settings = Settings(**known.defaults | {name: getattr(settings, name) for name in read})
    settings = task.resolve(settings, as_metric(metric))
    plugins = task.plugins(check, settings, where)
    return Recipe(preset=preset_name, settings=settings, methods=methods, algorithms=algorithms, plugins=plugins)


def single_recipe(
    task: TaskKind, preset: str, fitness: Any, ensembling: Any, metric: Any, settings: Mapping[str, Any]
) -> Recipe:
    """The recipe of one model, with one heuristic and one algorithm. Where those are None, they are the preset's.

    All mistakes are raised as one `UserError`.
    """
    check = Checker()
    preset_name = check.values({"preset": preset}, {"preset": PresetName}, "").get("preset", "classic")
    inherited = ConfigExtras(
        preset=preset_name,
        fitness=[fitness or preset_for(task, preset_name).fitness[-1]],
        ensembling=[ensembling] if ensembling else None,
    )
    metric = task.read_metric(check, metric, "metric")
    raw = {"snapshots": 0, **settings}
    recipe = read_recipe(check, raw, where="", inherited=inherited, parent="", metric=metric, task=task)
    if ensembling:
        _check_single_algorithm(check, recipe)
    for note in check.finish():
        warnings.warn(note, stacklevel=3)
    # The last algorithm is the one that was asked for, or else the preset's choice for one model.
    methods = [replace(method, algorithms=method.algorithms[-1:]) for method in recipe.methods]
    return replace(recipe, methods=methods, algorithms=recipe.algorithms[-1:])


def refuse_layered_setting(check: Checker, name: str, preset: PresetName, settings: Settings, where: str) -> None:
    """Whoever tunes layered networks under `accurate` means another preset, and must not get mixed families."""
    if preset != "accurate" or settings.search != "mixed":
        return
    is_layered_only = name in _read_by("layers") and name not in _read_by("mixed")
    if is_layered_only or name == "genome":
        check.add(where, "the preset `accurate` evolves mixed families, which ignore it. Set `preset: layered`.")


def _read_by(search: str) -> Iterable[str]:
    return names_of(search_class(SEARCHES[search]).reads)


def _is_users(heuristic: Named) -> bool:
    """Whether a heuristic is a user's own. Ours declare the settings that they read."""
    return not hasattr(find(heuristic.path), "reads")


def _read_stock_settings(check: Checker, path: str | None, where: str, task: TaskKind) -> dict[str, Any]:
    """The settings in a neat-python configuration file."""
    if not path:
        return {}
    with check.catching(at(where, "neat_config")):
        stock, note = read_neat_config(path)
        if note:
            check.notes.append(note)
        return check.values(stock, known_settings(None, task).hints, where)
    return {}


def _with_defaults(asked: dict[str, Any], known: KnownSettings) -> Settings:
    settings = dict(known.defaults)
    for name, value in asked.items():
        is_default = isinstance(value, int | float) and value == settings[name]
        if not is_default:  # 0 for 0.0 must not look like a change, which would rerun jobs
            settings[name] = value
    return Settings(**settings)


def _search_for(check: Checker, heuristic: Named, settings: Settings, task: TaskKind, where: str) -> Reference:
    """The search that runs under an entry of `fitness`, which the task and the config's genome must suit."""
    function = find(heuristic.path)
    task.check_needs(check, heuristic.label, getattr(function, "needs", ()), where)
    implied = getattr(function, "search", None)
    name = implied or settings.search or settings.genome
    if implied and settings.search not in (None, implied):
        remedy = "Use preset: compact." if search_reference(settings.search) in SEARCHES.values() else OTHER_PRESET
        check.add(where, f"{heuristic.label} needs search: {implied}, not {name_of(settings.search)}. {remedy}")

    configured = search_reference(name)
    search = heuristic.path if heuristic.path in TEAM_METHODS.values() else configured
    if not implied:
        key = "search" if settings.search else "genome"
        task.check_needs(check, f"{key}: {name_of(name)}", search_class(search).needs, where)
    genome = search_class(search).genome
    # `neat` is the setting's default, so it conflicts with nothing.
    conflicting = {settings.genome, search_class(configured).genome} - {"neat", genome}
    if conflicting:
        if genome == "own":
            check.add(where, f"{name_of(search)} makes its own members, not genome: {settings.genome}. {OTHER_PRESET}")
        else:
            remedy = "Remove it, or choose another preset."
            check.add(where, f"{heuristic.label} evolves {genome.upper()} genomes only. {remedy}")
    return search


def _settings_read(
    check: Checker, heuristic: Named, search: Reference, settings: Settings, task: TaskKind, where: str
) -> set[str]:
    """The names of the settings that a trial's search, task and heuristic declare. Each checks its own."""
    declared = [*search_class(search).reads, *task.reads, *getattr(find(heuristic.path), "reads", [TeamSettings])]
    models = [model for model in declared if not lacking(model, task.offers)]
    for model in models:
        if hasattr(model, "conflicts") and not lacking(search_class(search), task.offers):  # that is said elsewhere
            check.mistakes += [at(where, conflict) for conflict in settings.of(model).conflicts(settings)]
    check.mistakes += [at(where, mistake) for mistake in search_class(search).mistakes(settings, task.offers)]
    return set(names_of(models))


def _check_single_algorithm(check: Checker, recipe: Recipe) -> None:
    if len(recipe.algorithms) > 1:
        check.add("ensembling", "one model takes one algorithm. Give a single `threshold`.")
    asks_for_another = any(algorithm.path != ALGORITHMS["evolved_team"] for algorithm in recipe.algorithms)
    for method in recipe.methods:
        if asks_for_another and search_class(method.search).ensemble_size:
            check.add("ensembling", f"{method.label} evolves whole teams, and keeps the best. Leave `ensembling` out.")
