"""Reading the whole configuration, with the checks that span a study's parts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evoensemble.config.studies import Configuration, Experiment, Study, read_study
from evoensemble.ensemble.algorithms.brute_force import largest_pool
from evoensemble.ensemble.combining import Algorithm
from evoensemble.storage.layout import BASELINE
from evoensemble.utils.catalogue import ALGORITHMS
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.errors import suggest
from evoensemble.utils.plugins import find


def read_configuration(raw: Mapping[str, Any]) -> tuple[Configuration, dict[str, Study], list[str]]:
    """The top-level settings, the studies that are to run, and notes for the user. All mistakes raise as one."""
    check, studies = Checker(), {}
    top = check.build(Configuration, raw, "")
    if top is not None:
        defined = {str(name): entry for name, entry in top.studies.items()}
        asked = top.run.split(",") if isinstance(top.run, str) else top.run
        chosen = list(map(str, defined if asked is None else asked))
        check.distinct(chosen, "run")
        if not chosen:
            check.add("run", "name at least one study.")
        if top.data_dir and not Path(top.data_dir).expanduser().is_dir():
            check.add("data_dir", f"there is no folder {top.data_dir!r}. Paths start from the working directory.")
        for name in chosen:
            where = at("studies", name)
            if name not in defined:
                check.add("run", f"there is no study {name!r}. {suggest(name, defined)}")
            elif study := read_study(check, defined[name], where):
                studies[check.name(name, "studies")] = study
                for experiment in study.experiments:
                    _check_pools(check, experiment, where)
                if not check.mistakes:  # a name that was refused above would be reported twice
                    _check_names_shown(check, study, where)
    notes = check.finish()
    assert top is not None
    return top, studies, notes


def rows_of(experiment: Experiment) -> list[tuple[str, str, str]]:
    """The config, method and algorithm of each row of the main table."""
    evolved = [(config, method, algorithm.label) for config, method, algorithm in experiment.evolved_rows()]
    agents = [
        ("default", agents.label, algorithm.label)
        for agents in experiment.agents
        for algorithm in experiment.agent_algorithms
    ]
    return evolved + agents + [("default", BASELINE, baseline.label) for baseline in experiment.baselines]


def _check_pools(check: Checker, experiment: Experiment, where: str) -> None:
    pools: list[tuple[str, list[Algorithm], int, bool]] = [
        (method.label, method.algorithms, recipe.pool_size, find(method.search).genome == "neat")
        for recipe in experiment.recipes.values()
        for method in recipe.methods
    ]
    heuristics = {label for label, *_ in pools}
    pools += [
        (agents.label, experiment.agent_algorithms, agents.options.get("members", 0), False)
        for agents in experiment.agents
    ]
    check.distinct(
        [*heuristics, *(agents.label for agents in experiment.agents), BASELINE], at(where, "fitness and agents")
    )
    check.distinct([baseline.label for baseline in experiment.baselines], at(where, "baselines"))
    limit = largest_pool(experiment.task.team_budget)
    seen: dict[str, Algorithm] = {}
    place = at(where, "ensembling")
    for _, algorithms, members, has_genes in pools:
        if not algorithms and not check.mistakes:
            check.add(place, "name at least one algorithm.")
        for algorithm in algorithms:
            if seen.setdefault(algorithm.label, algorithm) != algorithm:
                remedy = "Give each a `label` of its own, or give the study one `ensembling` in place of its presets'."
                check.add(place, f"{algorithm.label!r} has different options in different places. {remedy}")
            if (
                algorithm.path == ALGORITHMS["brute_force"]
                and min(members, algorithm.options.get("shortlist") or members) > limit
            ):
                remedy = f"Give it `shortlist: {min(limit, 12)}`."
                check.add(place, f"brute_force takes at most {limit} members, and a pool has {members}. {remedy}")
            if algorithm.options.get("distance") == "genes" and not has_genes:
                remedy = "Set distance: predictions."
                check.add(place, f"{algorithm.label} compares genes, which only NEAT networks have. {remedy}")
    if not pools and not experiment.baselines and not check.mistakes:
        check.add(where, "there is nothing to run. Name some `fitness`, `agents` or `baselines`.")


def _check_names_shown(check: Checker, study: Study, where: str) -> None:
    rows = [row for experiment in study.experiments for row in rows_of(experiment)]
    show, data = study.settings.show, [experiment.label for experiment in study.experiments]
    methods = [algorithm if method == BASELINE else method for _, method, algorithm in rows]
    algorithms = [algorithm for _, method, algorithm in rows if method != BASELINE]
    show.check_metrics(check, [experiment.task for experiment in study.experiments], at(where, "show.metrics"))
    wanted: list[tuple[str, Any, list[str]]] = [
        ("show.methods", [*(show.methods or []), show.reference], methods),
        ("show.algorithms", [*(show.algorithms or []), show.reference_algorithm], algorithms),
        ("show.names", show.names, data + [name for row in rows for name in row]),
    ]
    for place, claim in enumerate(study.settings.claims):
        sides = [f"{side.config}/{side.method}/{side.algorithm}" for side in (claim.first, claim.second)]
        wanted += [
            (f"claims[{place}]", sides, ["/".join(row) for row in rows]),
            (f"claims[{place}].data", claim.data or [], data),
        ]
    for key, names, valid in wanted:
        for name in names:
            if name is not None and name not in valid:
                check.add(at(where, key), f"the study has no {name!r}. {suggest(name, dict.fromkeys(valid))}")
    if show.style and not Path(show.style).is_file():
        import matplotlib.style

        if show.style not in ["default", *matplotlib.style.available]:
            hint = suggest(show.style, matplotlib.style.available)
            check.add(at(where, "show.style"), f"{show.style!r} is no style or file. {hint}")
