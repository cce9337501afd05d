"""A results folder, for a notebook."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from evoensemble.analysis.tidy import read_description, read_tidy
from evoensemble.analysis.trial import Trial
from evoensemble.storage.layout import TrialFiles
from evoensemble.utils.errors import UserError, suggest
from evoensemble.utils.files import PathLike


def load_results(path: PathLike = "results") -> "Results":
    """The studies in a results folder, or the one in a study's folder. The folder may have been moved."""
    root = Path(path).expanduser()
    folders = [root] if (root / "study.json").exists() else sorted(file.parent for file in root.glob("*/study.json"))
    if not folders:
        raise UserError(f"{path} holds no finished study. Name the `results` folder of a run that has made its tables.")
    return Results(folders)


class Results:
    """Tidy data frames, each with the study's name in its first column."""

    def __init__(self, folders: list[Path]) -> None:
        described = [(folder, read_description(folder)) for folder in folders]
        self._studies = {description["study"]: (folder, description) for folder, description in described}

    def _frame(self, name: str) -> pd.DataFrame:
        frames = {study: read_tidy(folder, name) for study, (folder, _) in self._studies.items()}
        filled = {study: frame for study, frame in frames.items() if len(frame)} or frames
        return pd.concat(filled, names=["study", None]).reset_index("study").reset_index(drop=True)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial and algorithm, with its scores, CPU time and settings of evolution.

        `steps` are those that were used, and `steps_setting` is their budget.
        """
        keys, rows = ["study", "data", "config", "method"], list[dict[str, Any]]()
        for study, (_, description) in self._studies.items():
            for experiment in description["experiments"]:
                for config, recipe in experiment["recipes"].items():
                    for method in (entry["label"] for entry in recipe["methods"]):
                        names = study, experiment["label"], config, method
                        row = dict(zip(keys, names, strict=True)) | recipe["settings"]
                        winner = experiment.get("winners", {}).get(method)
                        rows += [row] if winner is None else [row, row | {"config": "winner"} | winner]
        trials = self._frame("trials")
        return trials.merge(pd.DataFrame(rows), on=keys, how="left", suffixes=("", "_setting")) if rows else trials

    @cached_property
    def histories(self) -> pd.DataFrame:
        """A row for each generation of each evolution."""
        return self._frame("histories")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each size that an algorithm gives a team for."""
        return self._frame("curves")

    @cached_property
    def weights(self) -> pd.DataFrame:
        """A row for each member of each chosen ensemble."""
        return self._frame("weights")

    def trial(self, study: str, method: str, seed: int, *, config: str = "default", data: str | None = None) -> Trial:
        """One trial's pool, predictions and models. `data` may be left out where the study has one data set."""
        rows = self.trials
        for column, value in {"study": study, "data": data, "method": method, "config": config, "seed": seed}.items():
            if value is not None and not (rows[column] == value).any():
                raise UserError(
                    f"There is no trial with {column} {value!r}. "
                    f"{suggest(str(value), rows[column].astype(str).unique())}"
                )
            rows = rows if value is None else rows[rows[column] == value]
        if rows["data"].nunique() > 1:
            raise UserError(
                f"The study {study} has several data sets. Pass data= one of: {', '.join(rows['data'].unique())}."
            )
        return Trial(TrialFiles(self._studies[study][0], rows["data"].iloc[0], config, method, seed))
