"""The tables of EVEN's paper (Sylvester and Chawla, 2005), and the diversity of any pool."""

import numpy as np
import pandas as pd

from evoensemble.analysis.study import DataSetResults, Variant
from evoensemble.analysis.wording import NO_TEST, Names, file_name, number_text, score_text, seeds_text
from evoensemble.config.presentation import Published
from evoensemble.reporting.table import Table

WEIGHT_STATISTICS = {"Mean weight": "mean", "Min": "min", "Max": "max"}


def _published(data: DataSetResults, method: str) -> Published:
    for entry in data.study.show.published:
        if entry.data == data.label and entry.method == method:
            return entry
    return Published(data=data.label, method=method)


def votes_table(data: DataSetResults, names: Names) -> Table:
    """The average agent, the best one and each way of voting, as in the paper's Tables 2 to 4."""
    rows = []
    for headline in filter(data.has_agents, data.headlines):
        published = _published(data, headline.method).scores
        for key, (description, scores) in _ways_to_predict(data, headline, names).items():
            rows.append(
                {
                    "Agents": names.spell(headline.method),
                    "Prediction": description,
                    f"Test {data.metric.label}": score_text(data, scores.mean()),
                    "SD": score_text(data, scores.std()),
                    "Published": score_text(data, published.get(key, np.nan)),
                }
            )
    caption = (
        f"Means over {seeds_text(data)}. An agent is a scikit-learn model. Choosing one on the test rows is "
        f"optimistic, and is shown only because the paper does so. {NO_TEST} The table of algorithms has the "
        "paired tests."
    )
    title = names.on("Agents and their votes", data)
    return Table.from_records(title, rows, name=file_name("agents", data), caption=caption)


def _ways_to_predict(data: DataSetResults, headline: Variant, names: Names) -> dict[str, tuple[str, pd.Series]]:
    """By its key in `show.published`: each one's description, and its test score for each seed."""
    agent_scores = data.rows("members", method=headline.method).groupby("seed")["test_score"]
    best_scores = agent_scores.max() if data.metric.sign > 0 else agent_scores.min()
    ways = {
        "average": ("average agent", agent_scores.mean()),
        "best_on_test": ("best agent, chosen on test (optimistic)", best_scores),
    }
    for variant in data.variants:
        if variant.pool == headline.pool:
            is_best = variant.algorithm == "best"
            description = "best agent, chosen on validation" if is_best else names.spell(variant.algorithm)
            ways[variant.algorithm] = (description, data.trials(variant)["test_score"])
    return ways


def weights_table(data: DataSetResults, variant: Variant, names: Names) -> Table:
    """Each agent's own scores and its voting weight, as in the paper's Tables 5 to 8."""
    all_weights = data.rows("weights", method=variant.method, algorithm=variant.algorithm)
    members = data.rows("members", method=variant.method)
    published = _published(data, variant.method).agents
    rows = []
    for agent, weights in all_weights.groupby("name", sort=False):
        alone = members[members["name"] == agent]
        row = {
            "Agent": str(agent),
            "Validation": score_text(data, alone["selection_score"].mean()),
            "Test": score_text(data, alone["test_score"].mean()),
        }
        for heading, statistic in WEIGHT_STATISTICS.items():
            # Only EVEN repeats its search within a seed.
            by_seed = weights[f"{statistic}_weight"].fillna(weights["weight"])
            row[heading] = number_text(by_seed.agg(statistic), ".2f")
        for key, value in published.get(str(agent), {}).items():
            row[f"Published {key}"] = number_text(value, ".2f") if key == "weight" else score_text(data, value)
        rows.append(row)
    caption = (
        f"Each agent's {data.metric.label} alone, and its weight under {names.spell(variant.algorithm)} over all "
        f"repeats of {seeds_text(data)}. A wide range means that many weightings vote equally well, so a single weight "
        f"says little. A stand-in is not the algorithm that it is named after. {NO_TEST}"
    )
    title = names.on(f"Weights of {names.spell(variant.method)}", data)
    return Table.from_records(title, rows, name=file_name("weights", data, variant.method), caption=caption)


def diversity_table(data: DataSetResults, names: Names) -> Table:
    """How much the members of each pool differ from each other."""
    headings = data.task.diversity
    pools = data.rows("pools").dropna(subset=list(headings), how="all")
    rows = []
    for (config, method), trials in pools.groupby(["config", "method"], sort=False):
        row = {
            "Pool": names.of_pool(Variant(str(config), str(method), ""), data.headlines),
            "Members": number_text(trials["members"].median(), "g"),
        }
        row |= {heading: number_text(trials[measure].mean(), ".3f") for measure, heading in headings.items()}
        rows.append(row)
    caption = (
        f"Means over pairs of members and over {seeds_text(data)}, on the selection rows. {data.task.about_diversity} "
        f"{NO_TEST}"
    )
    return Table.from_records(names.on("Diversity", data), rows, name=file_name("diversity", data), caption=caption)
