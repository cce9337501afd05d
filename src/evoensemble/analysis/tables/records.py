"""What a study was, what it cost, and what its sweep found."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from evoensemble.analysis.study import DataSetResults, StudyResults, Variant
from evoensemble.analysis.tidy import SETTING_PREFIX, Entry
from evoensemble.analysis.wording import (
    NO_TEST,
    Names,
    count_text,
    counted_seeds,
    file_name,
    number_text,
    score_text,
    seeds_text,
)
from evoensemble.evaluation.evolved_features import ABOUT_GAINS, MOST_SHOWN
from evoensemble.reporting.table import Formatted, Table

BEST_CONFIGS = 5


def settings_table(study: StudyResults) -> Table:
    """The study's resolved settings, and the software that ran it."""
    seeds = study.description["seeds"]
    rows = [("seeds", f"0 to {seeds[-1]}" if seeds == list(range(len(seeds))) else _text(seeds))]
    for data in study.experiments.values():
        rows += [(f"{data.label}: {name}", _text(value)) for name, value in _data_settings(data).items() if value]
    rows += _config_settings(study)
    for environment in study.description["environments"]:
        rows.append(("made with", _text(environment["versions"] | {"commit": environment["commit"]})))
    caption = (
        f"The settings of the study's {counted_seeds([len(seeds)])}, as they were resolved. study.json, beside the "
        "results, holds them in full."
    )
    return Table("Settings", ["Setting", "Value"], rows, caption, name="settings")


def _data_settings(data: DataSetResults) -> dict[str, Any]:
    description = data.description
    winners = description.get("winners", {})
    return {
        "source": description["source"],
        "task": data.task.name,
        "metric": description["metric"],
        "rows in the first split": description.get("rows"),
        "SHA-256": description.get("checksums"),
        "split": description["split"],
        "notes": " ".join(description.get("notes", [])),
        "sweep": description["sweep"],
        **{f"winner for {method}": winner for method, winner in winners.items()},
        "agents": _entries_text(description["agents"]),
        "ensembling of agents": _entries_text(description["agent_algorithms"]),
        "baselines": _entries_text(description["baselines"]),
    }


def _config_settings(study: StudyResults) -> Iterator[tuple[str, str]]:
    """The settings that each config's trials read: all of them for the first, and then only those that differ."""
    first: dict[str, Any] = {}
    for config, recipe in study.description["experiments"][0]["recipes"].items():
        if not recipe["methods"]:
            continue
        read = {name: recipe["settings"][name] for method in recipe["methods"] for name in method["reads"]}
        if first:
            differing = {name: value for name, value in read.items() if name not in first or first[name] != value}
            yield f"config {config}, where it differs from the first", _text(differing)
        else:
            first = read
            yield f"config {config}", _text(read)
        yield f"config {config}: fitness", _entries_text(recipe["methods"])
        yield f"config {config}: ensembling", _entries_text(recipe["algorithms"])


def _text(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(item)}" for key, item in value.items() if item not in (None, {}, []))
    if isinstance(value, float):
        return str(float(f"{value:.4g}"))  # with its point: a `team_size` of 1.0 is not one of 1
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _entries_text(entries: list[Entry]) -> str:
    texts = []
    for entry in entries:
        options = _text(entry["options"] | {"size": entry.get("size")})
        texts.append(f"{entry['label']} ({options})" if options else entry["label"])
    return "; ".join(texts)


def costs_table(study: StudyResults) -> Table:
    """The CPU time and memory of the study's jobs, by rule."""
    all_jobs = study.files["costs"]
    rows = [
        {
            "Stage": str(stage),
            "Jobs": number_text(len(jobs), "d"),
            "CPU minutes": number_text(jobs["cpu_seconds"].sum() / 60, ".1f"),
            "Median CPU seconds": number_text(jobs["cpu_seconds"].median(), ".2f"),
            "Peak MB": number_text(jobs["max_mb"].max(), ".0f"),
        }
        for stage, jobs in all_jobs.groupby("stage", sort=False)
    ]
    seeds = counted_seeds([len(study.description["seeds"])])
    caption = (
        f"The jobs of {seeds}, as each measured itself, any compiling included. Snakemake's own work is not counted. "
        f"Peak memory includes the libraries. {NO_TEST}"
    )
    total = f"{all_jobs['cpu_seconds'].sum() / 60:.1f} CPU minutes in all."
    return Table.from_records("What it cost to run", rows, name="costs", caption=caption, conclusions=[total])


def model_costs_table(data: DataSetResults, names: Names) -> Table:
    """The CPU time and the stored size of one model of each method."""
    rows = []
    for variant in data.headlines:
        trials = data.trials(variant)
        row = names.cells(variant, data.headlines)
        row["CPU seconds"] = number_text(trials["cpu_seconds"].mean(), ".1f")
        row["Stored kB"] = count_text(trials["model_bytes"].mean(skipna=False) / 1000)
        rows.append(row)
    caption = (
        f"Means over {seeds_text(data)}: the CPU time of making the pool and combining it, and the size of the model "
        f"file, or of a baseline's pickle. {NO_TEST}"
    )
    title = names.on("The cost of one model", data)
    return Table.from_records(title, rows, name=file_name("models", data), caption=caption)


def features_table(data: DataSetResults, names: Names) -> Table:
    """The evolved features with the highest gains, in each method's first trial."""
    rows = []
    for variant in data.headlines:
        its_own = [
            feature
            for feature in data.description.get("features", [])
            if Variant(feature["config"], feature["method"], feature["algorithm"]) == variant
        ]
        for feature in its_own[:MOST_SHOWN]:
            cells = {"Formula": feature["formula"], "Gain": number_text(feature["gain"], ".2%")}
            rows.append(names.cells(variant, data.headlines) | cells)
    caption = f"Up to {MOST_SHOWN} for each method, from the first seed. {ABOUT_GAINS} {NO_TEST}"
    title = names.on("Evolved features", data)
    return Table.from_records(title, rows, name=file_name("features", data), caption=caption)


def sweep_table(data: DataSetResults, names: Names) -> Table:
    """The best configs of a hyperparameter sweep. It is empty for a study without one."""
    sweep = data.study.description["sweeps"].get(data.label)
    if sweep is None:
        return Table("The sweep")
    tried = data.rows("sweep")
    tried = tried[tried["algorithm"].isin([sweep["algorithm"], "evolved_team"])]
    swept = [column for column in tried if column.startswith(SETTING_PREFIX)]
    rows = []
    for method, trials in tried.groupby("method", sort=False):
        means = trials.groupby("config", sort=False)["ranking_score"].mean()
        for config in (data.metric.sign * means).nlargest(BEST_CONFIGS).index:
            values = trials[trials["config"] == config].iloc[0][swept].dropna()
            settings = {column.removeprefix(SETTING_PREFIX): value for column, value in values.items()}
            rows.append(
                {
                    "Method": names.spell(str(method)),
                    "Config": config,
                    "Ranking score": score_text(data, means[config]),
                    "Settings": Formatted(_text({name: _text(value) for name, value in settings.items()}), settings),
                }
            )
    seeds = counted_seeds(list(tried.groupby(["method", "config"])["seed"].nunique()))
    caption = (
        f"The five best configs of each heuristic, as means over {seeds}, on rows that selection never used. "
        f"{NO_TEST} The best of many is partly lucky, so these scores are optimistic: the table of scores shows the "
        "winner and the default on test rows that the sweep never met."
    )
    return Table.from_records(names.on("The sweep", data), rows, name=file_name("sweep", data), caption=caption)
