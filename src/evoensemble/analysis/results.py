"""A results folder, for a notebook."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from evoensemble.analysis.tidy import POOL, StudyDescription, read_description, read_tidy
from evoensemble.analysis.trial import Trial
from evoensemble.storage.layout import TrialFiles
from evoensemble.utils.errors import UserError, suggest
from evoensemble.utils.files import PathLike


def load_results(path: PathLike = "results") -> "Results":
    """Open what a run has written, with this release or any earlier one.

    Parameters
    ----------
    path : str or Path
        A results folder, or one study's folder in it. It may have been moved or copied.

    Returns
    -------
    Results
    """
    root = Path(path).expanduser()
    if (root / "study.json").exists():
        return Results([root])
    folders = sorted(file.parent for file in root.glob("*/study.json"))
    if not folders:
        raise UserError(f"{path} holds no finished study. Name the `results` folder of a run that has made its tables.")
    return Results(folders)


class Results:
    """Finished studies as tidy data frames, each with the study's name in its first column."""

    def __init__(self, folders: list[Path]) -> None:
        self._folders: dict[str, Path] = {}
        self._descriptions: dict[str, StudyDescription] = {}
        for folder in folders:
            description = read_description(folder)
            self._folders[description["study"]] = folder
            self._descriptions[description["study"]] = description

    def _frame(self, name: str) -> pd.DataFrame:
        """One tidy file, of all studies together."""
        frames = {study: read_tidy(folder, name) for study, folder in self._folders.items()}
        with_rows = {study: frame for study, frame in frames.items() if len(frame)}  # others would change the dtypes
        joined = pd.concat(with_rows or frames, names=["study", None])
        return joined.reset_index("study").reset_index(drop=True)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial and algorithm, with its scores, CPU time and settings of evolution.

        `steps` are those that were used, and `steps_setting` is their budget.
        """
        trials = self._frame("trials")
        settings = [row for description in self._descriptions.values() for row in _settings_of_pools(description)]
        if not settings:
            return trials
        return trials.merge(pd.DataFrame(settings), on=["study", *POOL], how="left", suffixes=("", "_setting"))

    @cached_property
    def histories(self) -> pd.DataFrame:
        """A row for each generation of each evolution."""
        return self._frame("histories")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each size that an algorithm gives an ensemble of."""
        return self._frame("curves")

    @cached_property
    def weights(self) -> pd.DataFrame:
        """A row for each member of each chosen ensemble."""
        return self._frame("weights")

    def trial(self, study: str, method: str, seed: int, *, config: str = "default", data: str | None = None) -> Trial:
        """Open one trial, for its pool, predictions and models.

        The parameters are values of the columns of `trials`. `data` may be left out if the study has one data set.
        """
        wanted = {"study": study, "data": data, "method": method, "config": config, "seed": seed}
        rows = self.trials
        for column, value in wanted.items():
            if value is None:
                continue
            matching = rows[rows[column] == value]
            if matching.empty:
                known = rows[column].astype(str).unique()
                raise UserError(f"There is no trial with {column} {value!r}. {suggest(str(value), known)}")
            rows = matching
        data_sets = rows["data"].unique()
        if len(data_sets) > 1:
            raise UserError(f"The study {study} has several data sets. Pass data= one of: {', '.join(data_sets)}.")
        return Trial(TrialFiles(study=self._folders[study], data=data_sets[0], config=config, method=method, seed=seed))


def _settings_of_pools(description: StudyDescription) -> Iterator[dict[str, Any]]:
    """For each pool that was evolved, its names and its settings. A sweep's winner is a config of its own."""
    for experiment in description["experiments"]:
        winners = experiment.get("winners", {})
        for config, recipe in experiment["recipes"].items():
            for entry in recipe["methods"]:
                method = entry["label"]
                names = {"study": description["study"], "data": experiment["label"], "config": config, "method": method}
                row = names | recipe["settings"]
                yield row
                if method in winners:
                    yield row | {"config": "winner"} | winners[method]
