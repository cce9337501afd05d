"""Reading the whole configuration, with the checks that span a study's parts."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evoensemble.config.studies import Configuration, Experiment, Study, read_study
from evoensemble.ensemble.algorithms.brute_force import largest_pool
from evoensemble.ensemble.selection.run import Algorithm
from evoensemble.storage.layout import BASELINE
from evoensemble.utils.catalogue import ALGORITHMS
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.errors import suggest

USUAL_SHORTLIST = 12


class TableRow(NamedTuple):
    """A row of a study's main table."""

    config: str
    method: str
    algorithm: str


class PlannedPool(NamedTuple):
    """What is known of a pool before it is made."""

    algorithms: list[Algorithm]
    members: int
    has_genes: bool


def read_configuration(raw: Mapping[str, Any]) -> tuple[Configuration, dict[str, Study], list[str]]:
    """The top-level settings, the studies that are to run, and notes for the user. All mistakes raise as one."""
    check = Checker()
    top = check.build(Configuration, raw, "")
    studies = _read_studies(check, top) if top else {}
    notes = check.finish()
    assert top is not None  # or `finish` would have raised
    return top, studies, notes


def _read_studies(check: Checker, top: Configuration) -> dict[str, Study]:
    defined = {str(name): entry for name, entry in top.studies.items()}
    asked = top.run.split(",") if isinstance(top.run, str) else top.run
    chosen = list(defined) if asked is None else [str(name) for name in asked]
    check.distinct(chosen, "run")
    if not chosen:
        check.add("run", "name at least one study.")
    if top.data_dir and not Path(top.data_dir).expanduser().is_dir():
        check.add("data_dir", f"there is no folder {top.data_dir!r}. Paths start from the working directory.")

    studies = {}
    for name in chosen:
        where = at("studies", name)
        if name not in defined:
            check.add("run", f"there is no study {name!r}. {suggest(name, defined)}")
        elif study := read_study(check, defined[name], where):
            studies[check.name(name, "studies")] = study
            for experiment in study.experiments:
                _check_labels(check, experiment, where)
                _check_pools(check, experiment, where)
            if not check.mistakes:  # a name that was refused above would be reported twice
                _check_names_shown(check, study, where)
                _check_style(check, study.settings.show.style, at(where, "show.style"))
    return studies


def _check_labels(check: Checker, experiment: Experiment, where: str) -> None:
    """Heuristics, sets of agents and the baselines have their folders side by side."""
    heuristics = dict.fromkeys(method.label for recipe in experiment.recipes.values() for method in recipe.methods)
    agents = [entry.label for entry in experiment.agents]
    check.distinct([*heuristics, *agents, BASELINE], at(where, "fitness and agents"))
    check.distinct([baseline.label for baseline in experiment.baselines], at(where, "baselines"))


def _check_pools(check: Checker, experiment: Experiment, where: str) -> None:
    pools = [
        PlannedPool(method.algorithms, members=recipe.pool_size(method), has_genes=method.evolves_neat)
        for recipe in experiment.recipes.values()
        for method in recipe.methods
    ]
    pools += [
        PlannedPool(experiment.agent_algorithms, members=agents.options.get("members", 0), has_genes=False)
        for agents in experiment.agents
    ]
    if not pools and not experiment.baselines and not check.mistakes:
        check.add(where, "there is nothing to run. Name some `fitness`, `agents` or `baselines`.")

    ensembling_at = at(where, "ensembling")
    brute_force_limit = largest_pool(experiment.task.team_budget)
    by_label: dict[str, Algorithm] = {}
    for pool in pools:
        if not pool.algorithms and not check.mistakes:
            check.add(ensembling_at, "name at least one algorithm.")
        for algorithm in pool.algorithms:
            if by_label.setdefault(algorithm.label, algorithm) != algorithm:
                remedy = "Give each a `label` of its own, or give the study one `ensembling` in place of its presets'."
                check.add(ensembling_at, f"{algorithm.label!r} has different options in different places. {remedy}")
            _check_algorithm_suits(check, algorithm, pool, brute_force_limit, ensembling_at)


def _check_algorithm_suits(check: Checker, algorithm: Algorithm, pool: PlannedPool, limit: int, where: str) -> None:
    """`limit` is the most members that `brute_force` takes."""
    shortlist = algorithm.options.get("shortlist") or pool.members
    if algorithm.path == ALGORITHMS["brute_force"] and min(pool.members, shortlist) > limit:
        remedy = f"Give it `shortlist: {min(limit, USUAL_SHORTLIST)}`."
        check.add(where, f"brute_force takes at most {limit} members, and a pool has {pool.members}. {remedy}")
    if algorithm.options.get("distance") == "genes" and not pool.has_genes:
        remedy = "Set distance: predictions."
        check.add(where, f"{algorithm.label} compares genes, which only NEAT networks have. {remedy}")


def _rows_of(experiment: Experiment) -> list[TableRow]:
    rows = [TableRow(config, method, algorithm.label) for config, method, algorithm in experiment.evolved_rows()]
    for agents in experiment.agents:
        rows += [TableRow("default", agents.label, algorithm.label) for algorithm in experiment.agent_algorithms]
    return rows + [TableRow("default", BASELINE, baseline.label) for baseline in experiment.baselines]


def _check_names_shown(check: Checker, study: Study, where: str) -> None:
    """`show` and `claims` may name only what the study has."""

    def require(key: str, names: Iterable[str | None], valid: list[str]) -> None:
        for name in names:
            if name is not None and name not in valid:
                check.add(at(where, key), f"the study has no {name!r}. {suggest(name, dict.fromkeys(valid))}")

    rows = [row for experiment in study.experiments for row in _rows_of(experiment)]
    data = [experiment.label for experiment in study.experiments]
    # A baseline is shown as a method of its own.
    methods = [row.algorithm if row.method == BASELINE else row.method for row in rows]
    algorithms = [row.algorithm for row in rows if row.method != BASELINE]

    show = study.settings.show
    show.check_metrics(check, [experiment.task for experiment in study.experiments], at(where, "show.metrics"))
    require("show.methods", [*(show.methods or []), show.reference], methods)
    require("show.algorithms", [*(show.algorithms or []), show.reference_algorithm], algorithms)
    require("show.names", show.names, data + [name for row in rows for name in row])
    for number, claim in enumerate(study.settings.claims):
        sides = [f"{side.config}/{side.method}/{side.algorithm}" for side in (claim.first, claim.second)]
        require(f"claims[{number}]", sides, ["/".join(row) for row in rows])
        require(f"claims[{number}].data", claim.data or [], data)


def _check_style(check: Checker, style: str | None, where: str) -> None:
    if not style or Path(style).is_file():
        return
    import matplotlib.style  # it is slow to import, and most studies name no style

    if style not in ["default", *matplotlib.style.available]:
        check.add(where, f"{style!r} is neither a style nor a file. {suggest(style, matplotlib.style.available)}")
