"""The manual's recipe for feeding a data frame to an exported model, run as it is printed."""

import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest

from evoensemble import EvolvedEnsembleRegressor

PAGE = Path(__file__).parents[2] / "docs" / "how-to/export.md"
STEPS = pd.Series(np.random.default_rng(0).integers(12, size=120))
"""Every column tells these, in its own way."""
MOMENTS = pd.Timestamp("2024-01-02 03:04:05.678") + STEPS * pd.Timedelta(days=3, minutes=97)
DURATIONS = (STEPS - 4) * pd.Timedelta(hours=11, seconds=0.5)
COLUMNS = {
    "float32": (STEPS / 10).astype("float32"),
    "long numbers": 10**12 + STEPS,
    "nullable integers": STEPS.astype("Int64"),
    "arrow floats": (STEPS / 10).astype("double[pyarrow]"),
    "decimals": STEPS.map(lambda step: Decimal(step) / 10),
    "booleans": STEPS > 5,
    "nullable booleans": (STEPS > 5).astype("boolean"),
    "text": "Shop " + STEPS.astype(str),
    "numeric categories": STEPS.astype("category"),
    "intervals": pd.cut(STEPS, 4),
    "dates as categories": MOMENTS.astype("category"),
    "timestamps": MOMENTS,
    "time zones": MOMENTS.dt.tz_localize("Asia/Kolkata"),
    "date objects": MOMENTS.dt.date,
    "arrow dates": MOMENTS.dt.date.astype(pd.ArrowDtype(pa.date32())),
    "periods": MOMENTS.dt.to_period("D"),
    "year first": MOMENTS.dt.strftime("%Y-%m-%d"),
    "day first": MOMENTS.dt.strftime("%d/%m/%Y"),
    "month first": MOMENTS.dt.strftime("%m/%d/%Y"),
    "times of day": MOMENTS.dt.time,
    "durations": DURATIONS,
    "arrow durations": DURATIONS.astype(pd.ArrowDtype(pa.duration("us"))),
}


def by_the_manual(model, frame, path):
    (recipe,) = [code for code in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S) if "frame" in code]
    model.to_onnx(path)
    names = {"session": onnxruntime.InferenceSession(path), "frame": frame}
    exec(recipe, names)
    return names["answers"][0]


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column_with_and_without_missing_values(kind, tmp_path):
    complete = COLUMNS[kind].to_frame("column")
    with_missing = complete.mask(np.arange(len(complete))[:, None] % 10 == 0)
    model = EvolvedEnsembleRegressor(generations=1, random_state=0, settings={"families": ["linear"]})
    model.fit(with_missing, STEPS)
    assert model.score(complete, STEPS) > 0.5
    for frame in complete, with_missing, with_missing[:1]:
        found = by_the_manual(model, frame, tmp_path / "model.onnx")
        np.testing.assert_allclose(found, model.predict(frame), atol=1e-4 * STEPS.std())
