"""Whether a team of policies beats the best one alone."""

from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.tables.scores import compare, count_text, p_text
from evoensemble.analysis.tables.table import Table
from evoensemble.storage.layout import BASELINE

MEASURES = {"test_score": "Mean reward", "worst_tenth": "Worst tenth"}


def against_best(study: StudyResults, data: str) -> Table:
    variants = [variant for variant in study.variants(data) if variant.method != BASELINE]
    played = [variant for variant in variants if study.trials(data, variant)["selection_steps"].notna().any()]
    pairs = [(team, best) for team in played if (best := team._replace(algorithm="best")) in played and team != best]
    found = {heading: compare(study, data, pairs, column) for column, heading in MEASURES.items()}
    rows, conclusions = [], []
    for place, (team, best) in enumerate(pairs):
        spent = [count_text(study.trials(data, variant)["selection_steps"].mean()) for variant in (team, best)]
        about = {"Team": study.label(team, variants, True), "Selection steps": spent[0], "Those of best": spent[1]}
        for heading, comparisons in found.items():
            difference = (comparison := comparisons[place]).difference
            if gain := study.number(data, difference.mean, "+"):
                judged = {"Gain": gain, "95% interval": study.interval(data, difference, "+")}
                judged |= {"p (Holm)": p_text(comparison.p), "Verdict": comparison.verdict}
                rows.append(about | {"In": heading.lower()} | judged)
                about = dict.fromkeys(about, "")
    for heading, comparisons in found.items():
        for verdict in ("better", "worse"):
            teams = [study.label(one.first, variants, True) for one in comparisons if one.verdict == verdict]
            conclusions += [f"{heading}, {verdict} than one policy: {', '.join(teams)}."] * bool(teams)
    caption = (
        "Each team's test reward less that of the best single policy of the same pool, as selection finds it, paired "
        "by seed: over all test episodes, and over the worst tenth of them. Both share the steps of training, and the "
        f"selection steps are what choosing cost besides. {study.how_tested(data)}{study.how_intervals(data)} "
        "P-values and verdicts allow for all the teams in this table, for each measure apart."
    )
    title = f"Teams against one policy on {study.display(data)}"
    conclusions = conclusions or ["No team differs detectably from one policy."]
    return Table(study.file_name("teams", data), title, rows, caption, conclusions)
