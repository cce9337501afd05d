"""Results whose answers are planted, for tables and figures to show."""

import pandas as pd

from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.tidy import COLUMNS
from evoensemble.config.presentation import Presentation
from evoensemble.utils.files import write_json

SEEDS = range(6)


def planted(folder, metric, show=None, **frames):
    for name, columns in COLUMNS.items():
        pd.DataFrame(frames.get(name, {column: [] for column in columns})).to_csv(folder / f"{name}.csv", index=False)
    parts = {"metric": metric, "source": {"gym": "x"}, "split": None, "sweep": None, "recipes": {}, "rows": {}}
    parts |= {"agents": [], "agent_algorithms": [], "baselines": [], "checksums": {"table.csv": "ba5e" * 16}}
    experiments = [{"label": data} | parts for data in dict.fromkeys(row["data"] for row in frames["trials"])]
    about = {"version": 2, "study": "my_study", "seeds": list(SEEDS), "sweeps": {}, "environments": [], "missing": []}
    write_json(folder / "study.json", about | {"experiments": experiments})
    return StudyResults(folder, Presentation(**show or {}))


def trial(data, method, seed, algorithm="greedy2", **values):
    names = {"data": data, "config": "default", "method": method, "algorithm": algorithm, "seed": seed}
    return names | {"size": 3, "cpu_seconds": 1.0 + seed} | values
