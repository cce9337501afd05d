"""The built-in data sets: bundled, generated, or downloaded."""

import numpy as np
import pandas as pd
from sklearn import datasets

from evoensemble.data.catalogue import BUILT_IN, HEART
from evoensemble.data.dataset import Dataset, from_frame
from evoensemble.data.sources import Reading, Split, TaskName
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike, atomic
from evoensemble.utils.seeds import stream

WAVEFORM_FEATURES = 21
TRIANGLE_HEIGHT = 6
TRIANGLE_PEAKS = (7, 15, 11)
"""The feature, from 1, at which each triangular wave is highest."""
TRIANGLES_OF_CLASS = ((0, 1), (0, 2), (1, 2))
WAVEFORM_REPEATS = 10
IMAGES_PER_DIGIT = 500


def waveform(rows: int) -> pd.DataFrame:
    """The waveform data of Breiman, Friedman, Olshen and Stone (1984), with the column `label` last.

    Each of three classes is a random mix of two of three triangular waves, plus standard normal noise.
    """
    rng = stream(0, "waveform")
    positions = np.arange(1, WAVEFORM_FEATURES + 1)
    peaks = np.array(TRIANGLE_PEAKS)[:, None]
    triangles = np.maximum(TRIANGLE_HEIGHT - np.abs(positions - peaks), 0)
    labels = rng.integers(len(TRIANGLES_OF_CLASS), size=rows)
    share = rng.random((rows, 1))
    noise = rng.standard_normal((rows, WAVEFORM_FEATURES))
    first, second = np.array(TRIANGLES_OF_CLASS)[labels].T
    features = share * triangles[first] + (1 - share) * triangles[second] + noise
    return pd.DataFrame(features.round(2)).add_prefix("x").assign(label=labels)


def load_builtin(
    name: str, path: PathLike | None = None, split: Split | None = None, task: TaskName | None = None
) -> Dataset:
    """A built-in data set.

    Parameters
    ----------
    name : str
        A key of `BUILT_IN`.
    path : path-like, optional
        The local copy of a set that has to be downloaded.
    split : Split, optional
        It may name a group or a time column.
    task : {"classification", "regression"}, optional
        By default, the one that the set is known for.
    """
    frame = _load_frame(name, path)
    _check_shape(frame, name, origin=str(path))
    *features, target = frame.columns
    return from_frame(
        frame.reset_index(drop=True),
        target=target,
        reading=Reading(types=dict.fromkeys(features, "number")),
        source=name,
        split=split or Split(),
        task=task or BUILT_IN[name].task,
        follows_protocol=True,
    )


def _load_frame(name: str, path: PathLike | None) -> pd.DataFrame:
    """With the target in the last column."""
    if name.startswith("waveform"):
        repeats = WAVEFORM_REPEATS if name.endswith("repeated") else 1
        return pd.concat([waveform(BUILT_IN[name].rows // repeats)] * repeats)
    if name == "heart" or path:
        try:
            return pd.read_csv(path or HEART)
        except (OSError, ValueError, EOFError) as error:
            raise UserError(f"Cannot read {path}: {error}. Replace it with a whole copy of {name}.") from None
    if name == "diabetes":
        return datasets.load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "progression"})
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    return bunch.data.assign(label=bunch.target_names[bunch.target])


def download(name: str, path: PathLike) -> None:
    """Fetch a data set from OpenML, and save it at `path` as CSV."""
    try:
        bunch = datasets.fetch_openml(data_id=BUILT_IN[name].openml, as_frame=True, n_retries=1)
    except Exception as error:
        raise UserError(
            f"Cannot download {name} from OpenML ({error}). Put {name}.csv or {name}.csv.gz, with a header and the "
            "label in the last column, in a folder, and name that folder with `--config data_dir=FOLDER`."
        ) from None
    frame = bunch.data.astype(float).assign(label=bunch.target)
    if name == "mnist-5k":
        frame = frame.groupby("label", observed=True).head(IMAGES_PER_DIGIT)
    _check_shape(frame, name, origin="The download")
    with atomic(path) as partial:
        frame.to_csv(partial, index=False)


def _check_shape(frame: pd.DataFrame, name: str, origin: str) -> None:
    known = BUILT_IN[name]
    outputs = frame.iloc[:, -1].nunique() if known.outputs > 1 else 1
    found = _describe_shape(rows=len(frame), features=frame.shape[1] - 1, outputs=outputs)
    expected = _describe_shape(rows=known.rows, features=known.features, outputs=known.outputs)
    if found != expected:
        raise UserError(f"{origin} has {found}, but {name} has {expected}. Put the right file in data_dir.")


def _describe_shape(rows: int, features: int, outputs: int) -> str:
    return f"{rows} rows, {features} features and {outputs} classes"
