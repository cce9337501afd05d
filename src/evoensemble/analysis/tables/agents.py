"""The tables of EVEN's paper."""

import numpy as np

from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.analysis.tables.table import Table
from evoensemble.config.presentation import Published


def _published(study: StudyResults, data: str, method: str) -> Published:
    matching = (entry for entry in study.show.published if (entry.data, entry.method) == (data, method))
    return next(matching, Published(data=data, method=method))


def votes(study: StudyResults, data: str) -> Table:
    """The paper's Tables 2 to 4."""
    rows, sign = [], study.sign(data)
    for pool in (variant for variant in study.headlines(data) if study.is_agents(data, variant)):
        members = study.rows("members", data=data, method=pool.method)
        published = _published(study, data, pool.method).scores
        by_seed = members.assign(higher=sign * members["test_score"]).groupby("seed")
        found = {
            "average": ("average agent", by_seed["test_score"].mean()),
            "best_on_test": ("best agent, chosen on test (optimistic)", sign * by_seed["higher"].max()),
        }
        for variant in study.variants(data):
            if variant[:2] == pool[:2]:
                is_best = variant.algorithm == "best"
                name = "best agent, chosen on validation" if is_best else study.display(variant.algorithm)
                found[variant.algorithm] = name, study.trials(data, variant)["test_score"]
        for key, (name, scores) in found.items():
            figures = {
                f"Test {study.metric(data)}": scores.mean(),
                "SD": scores.std(),
                "Published": published.get(key, np.nan),
            }
            rows.append(
                {"Agents": study.display(pool.method), "Prediction": name}
                | {column: study.number(data, value) for column, value in figures.items()}
            )
    caption = (
        "Means over seeds. No one can choose an agent on the test rows, so that row only shows what hindsight gives. "
        "The table of algorithms has the paired tests."
    )
    return Table(study.file_name("agents", data), f"Agents and their votes on {study.display(data)}", rows, caption)


def weights(study: StudyResults, data: str, variant: Variant) -> Table:
    """The paper's Tables 5 to 8."""
    given = study.rows("weights", data=data, method=variant.method, algorithm=variant.algorithm)
    members = study.rows("members", data=data, method=variant.method)
    published = _published(study, data, variant.method).agents
    rows = []
    for name, shares in given.groupby("name", sort=False):
        alone, theirs = members[members["name"] == name], published.get(str(name), {})
        row = {
            "Agent": str(name),
            "Validation": study.number(data, alone["selection_score"].mean()),
            "Test": study.number(data, alone["test_score"].mean()),
        }
        for heading, statistic in {"Mean weight": "mean", "Min": "min", "Max": "max"}.items():
            row[heading] = f"{shares[f'{statistic}_weight'].fillna(shares['weight']).agg(statistic):.2f}"
        for key, value in theirs.items():
            row[f"Published {key}"] = f"{value:.2f}" if key == "weight" else study.number(data, value)
        rows.append(row)
    caption = (
        f"Each agent's {study.metric(data)} alone, and its weight under {study.display(variant.algorithm)} over all "
        "seeds and repeats. A wide range means that many weightings vote equally well, so a single weight says "
        "little. A stand-in is not the algorithm that it is named after."
    )
    title = f"Weights of {study.display(variant.method)} on {study.display(data)}"
    return Table(study.file_name("weights", data, variant.method), title, rows, caption)


def diversity(study: StudyResults, data: str) -> Table:
    measures, variants, rows = study.task(data).diversity, study.headlines(data), []
    pools = study.rows("pools", data=data).dropna(subset=list(measures), how="all")
    for (config, method), trials in pools.groupby(["config", "method"], sort=False):
        label = study.label(Variant(str(config), str(method), ""), variants)
        rows.append(
            {"Pool": label, "Members": f"{trials['members'].median():g}"}
            | {name: f"{trials[key].mean():.3f}" for key, name in measures.items()}
        )
    caption = (
        f"Means over pairs of members and over seeds, on the selection rows. {study.task(data).about_diversity} These "
        "describe; they test nothing."
    )
    return Table(study.file_name("diversity", data), f"Diversity on {study.display(data)}", rows, caption)
