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

WAVEFORM_REPEATS, IMAGES_PER_DIGIT = 10, 500


def waveform(rows: int) -> pd.DataFrame:
    """Breiman, Friedman, Olshen and Stone's three classes: a random mix of two of three triangles, plus noise."""
    rng = stream(0, "waveform")
    triangles = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[7], [15], [11]])), 0)
    labels, share = rng.integers(3, size=rows), rng.random((rows, 1))
    first, second = np.array([[0, 1], [0, 2], [1, 2]])[labels].T
    features = share * triangles[first] + (1 - share) * triangles[second] + rng.standard_normal((rows, 21))
    return pd.DataFrame(features.round(2)).add_prefix("x").assign(label=labels)


def load_builtin(
    name: str, path: PathLike | None = None, split: Split | None = None, task: TaskName | None = None
) -> Dataset:
    """`path` is the copy of a set that has to be downloaded."""
    if name.startswith("waveform"):
        repeats = WAVEFORM_REPEATS if name.endswith("repeated") else 1
        frame = pd.concat([waveform(BUILT_IN[name].rows // repeats)] * repeats)
    elif name == "heart" or path:
        try:
            frame = pd.read_csv(path or HEART)
        except (OSError, ValueError, EOFError) as error:
            raise UserError(f"Cannot read {path}: {error}. Replace it with a whole copy of {name}.") from None
    elif name == "diabetes":
        frame = datasets.load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "progression"})
    else:
        bunch = getattr(datasets, f"load_{name}")(as_frame=True)
        frame = bunch.data.assign(label=bunch.target_names[bunch.target])
    _check_shape(frame, name, str(path))
    numeric = Reading(types=dict.fromkeys(frame.columns[:-1], "number"))
    frame, task = frame.reset_index(drop=True), task or BUILT_IN[name].task
    return from_frame(frame, frame.columns[-1], numeric, name, split or Split(), task=task, follows_protocol=True)


def download(name: str, path: PathLike) -> None:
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
    _check_shape(frame, name, "The download")
    with atomic(path) as partial:
        frame.to_csv(partial, index=False)


def _check_shape(frame: pd.DataFrame, name: str, origin: str) -> None:
    found = len(frame), frame.shape[1] - 1, frame.iloc[:, -1].nunique() if BUILT_IN[name].outputs > 1 else 1
    if found != BUILT_IN[name][:3]:
        shapes = ["{} rows, {} features and {} classes".format(*shape) for shape in (found, BUILT_IN[name])]
        raise UserError(f"{origin} has {shapes[0]}, but {name} has {shapes[1]}. Put the right file in data_dir.")
