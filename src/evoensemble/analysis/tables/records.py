"""What a study was, and what it cost."""

import json
from typing import Any

from evoensemble.analysis.descriptions import Entry
from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.tables.scores import names_of
from evoensemble.analysis.tables.table import Table


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(item)}" for key, item in value.items() if item not in (None, {}, []))
    if isinstance(value, float):
        return str(float(f"{value:.4g}"))  # with its point: a `team_size` of 1.0 is not one of 1
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _entries(entries: list[Entry]) -> str:
    options = [entry["options"] | {"size": entry.get("size")} for entry in entries]
    return "; ".join(
        entry["label"] + (f" ({_text(given)})" if _text(given) else "")
        for entry, given in zip(entries, options, strict=True)
    )


def settings(study: StudyResults) -> Table:
    seeds = study.description["seeds"]
    rows = [("seeds", f"0 to {seeds[-1]}" if seeds == list(range(len(seeds))) else _text(seeds))]
    for data, experiment in study.experiments.items():
        found: dict[str, object] = {
            "source": experiment["source"],
            "task": study.task(data).name,
            "metric": experiment["metric"],
            "rows in the first split": experiment.get("rows"),
            "SHA-256": experiment.get("checksums"),
        }
        found |= {"split": experiment["split"], "notes": " ".join(experiment.get("notes", []))}
        found["sweep"] = experiment["sweep"]
        found |= {f"winner for {method}": winner for method, winner in experiment.get("winners", {}).items()}
        found |= {
            "agents": _entries(experiment["agents"]),
            "ensembling of agents": _entries(experiment["agent_algorithms"]),
            "baselines": _entries(experiment["baselines"]),
        }
        rows += [(f"{data}: {name}", _text(value)) for name, value in found.items() if value]
    first: dict[str, Any] = {}
    for config, recipe in next(iter(study.experiments.values()))["recipes"].items():
        if recipe["methods"]:
            read = {name: recipe["settings"][name] for method in recipe["methods"] for name in method["reads"]}
            differing = {name: value for name, value in read.items() if name not in first or first[name] != value}
            rows += [(f"config {config}" + (", where it differs from the first" if first else ""), _text(differing))]
            rows += [
                (f"config {config}: fitness", _entries(recipe["methods"])),
                (f"config {config}: ensembling", _entries(recipe["algorithms"])),
            ]
            first = first or read
    rows += [
        ("made with", _text(environment["versions"] | {"commit": environment["commit"]}))
        for environment in study.description["environments"]
    ]
    caption = "The settings as they were resolved. study.json, beside the results, holds them in full."
    return Table("settings", "Settings", [{"Setting": name, "Value": value} for name, value in rows], caption)


def costs(study: StudyResults) -> Table:
    jobs = study.frame("costs")
    rows = [
        {"Stage": str(stage), "Jobs": str(len(runs)), "CPU minutes": f"{runs['cpu_seconds'].sum() / 60:.1f}"}
        | {"Median CPU seconds": f"{runs['cpu_seconds'].median():.2f}", "Peak MB": f"{runs['max_mb'].max():.0f}"}
        for stage, runs in jobs.groupby("stage", sort=False)
    ]
    caption = (
        "As each job measured itself, any compiling included. Snakemake's own work is not counted. Peak memory "
        "includes the libraries."
    )
    total = f"{jobs['cpu_seconds'].sum() / 60:.1f} CPU minutes in all."
    return Table("costs", "What it cost to run", rows, caption, [total])


def model_costs(study: StudyResults, data: str) -> Table:
    variants, rows = study.headlines(data), []
    for variant in variants:
        trials = study.trials(data, variant)
        size = f"{trials['model_bytes'].mean() / 1000:,.0f}" if trials["model_bytes"].notna().all() else ""
        cost = {"CPU seconds": f"{trials['cpu_seconds'].mean():.1f}", "Stored kB": size}
        rows.append(names_of(study, variant, variants) | cost)
    caption = (
        "Means over seeds: the CPU time of making the pool and combining it, and the size of the model file, or of a "
        "baseline's pickle."
    )
    return Table(study.file_name("models", data), f"The cost of one model on {study.display(data)}", rows, caption)


def sweep(study: StudyResults, data: str) -> Table:
    if data not in study.description["sweeps"]:
        return Table("sweep", "", [], "")
    tried, rows = study.rows("sweep", data=data), []
    names = [name for name in tried if name.startswith("setting.")]
    tried = tried[tried["algorithm"].isin([study.description["sweeps"][data]["algorithm"], "evolved_team"])]
    for method, attempts in tried.groupby("method", sort=False):
        means = attempts.groupby("config", sort=False)["ranking_score"].mean()
        for config in (study.sign(data) * means).nlargest(5).index:
            chosen = attempts[attempts["config"] == config].iloc[0][names].dropna()
            values = {
                name.removeprefix("setting."): getattr(value, "item", lambda plain=value: plain)()
                for name, value in chosen.items()
            }
            row = {"Method": study.display(str(method)), "Config": config}
            rows.append(row | {"Ranking score": study.number(data, means[config]), "Settings": _text(values)})
    caption = (
        "The five best configs of each heuristic, on rows that chose neither members nor size. The best of many is "
        "partly lucky, so these scores are optimistic: the table of scores shows the winner and the default on test "
        "rows that the sweep never met."
    )
    return Table(study.file_name("sweep", data), f"The sweep on {study.display(data)}", rows, caption)
