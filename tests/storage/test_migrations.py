"""Old content comes out of the migrations in the current format, and still says how its model behaves."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evoensemble import load
from evoensemble.analysis.tidy import COLUMNS, read_description, read_tidy
from evoensemble.data.sources import Reading
from evoensemble.data.targets import target_of
from evoensemble.storage.container import HEADER, Format
from evoensemble.storage.formats import MODEL, OUTCOME, POOL, ROWS
from evoensemble.utils.errors import UserError

SAMPLES = Path(__file__).parents[1] / "samples"


def header(path):
    with np.load(path) as archive:
        return json.loads(archive[HEADER].tobytes())


def each_sample(kind):
    paths = [path for path in sorted(SAMPLES.rglob("*.npz")) if header(path)["format"] == kind.name]
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(SAMPLES)))


def leaves(content, place=()):
    """Each plain value or array, by the keys that lead to it."""
    if place == ("classes",):  # they may be a list or an array
        return {place: list(content)}
    if not isinstance(content, dict | list) or not content:
        return {place: content}
    parts = content.items() if isinstance(content, dict) else enumerate(content)
    return {where: leaf for key, part in parts for where, leaf in leaves(part, (*place, key)).items()}


@each_sample(MODEL)
def test_an_upgraded_model_is_what_saving_it_again_writes(path, tmp_path):
    load(path).save(tmp_path / "again.npz")
    assert header(tmp_path / "again.npz")["version"] == MODEL.version
    upgraded = leaves(MODEL.load(path))
    saved = leaves(MODEL.load(tmp_path / "again.npz"))
    assert upgraded.keys() <= saved.keys()
    for place, value in upgraded.items():
        np.testing.assert_equal(saved[place], value, err_msg=str(place))
    # Saving also spells out the optional fields that an old file leaves at their defaults.
    added = saved.keys() - upgraded.keys()
    assert [place for place in added if not {"columns", "source"} & set(place)] == []


@each_sample(MODEL)
def test_every_model_exports(path, tmp_path):
    model = load(path)
    if getattr(model.members, "recurrent", False):
        with pytest.raises(UserError, match="Recurrent"):
            model.to_onnx(tmp_path / "model.onnx")
    else:
        model.to_onnx(tmp_path / "model.onnx")
        pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "model.onnx")


@each_sample(POOL)
def test_a_pool_names_its_task(path):
    description = POOL.load(path)["description"]
    telling_key = {"classification": "classes", "regression": "spread", "control": "arena"}[description["task"]]
    assert telling_key in description


@each_sample(OUTCOME)
def test_an_outcome_names_its_combiner_and_decodes_its_labels(path):
    outcome = OUTCOME.load(path)
    if "combiner" in outcome:
        assert "kind" in outcome["combiner"]
    if "labels" in outcome:
        assert target_of(outcome["target"]).decode(outcome["labels"]).shape == outcome["labels"].shape


@each_sample(ROWS)
def test_rows_name_their_task(path):
    rows = ROWS.load(path)
    assert rows["task"] == ("regression" if rows["labels"].dtype.kind == "f" else "classification")


@pytest.mark.parametrize(
    ("version", "task", "label", "greater_is_better"),
    [(1, "classification", "accuracy", True), (3, "regression", "RMSE", False), (4, "control", "reward", True)],
)
def test_old_results_describe_their_metric_and_have_every_column(version, task, label, greater_is_better):
    folder = SAMPLES / f"v{version}" / "results" / "sample"
    (experiment,) = read_description(folder)["experiments"]
    assert experiment["task"] == task
    assert experiment["metric_details"]["label"] == label
    assert experiment["metric_details"]["greater_is_better"] == greater_is_better
    for name, columns in COLUMNS.items():
        assert set(columns) <= set(read_tidy(folder, name))


def test_a_lost_tidy_file_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "study.json").write_bytes((SAMPLES / "v3/results/sample/study.json").read_bytes())
    with pytest.raises(UserError, match="missing or damaged"):
        read_tidy(tmp_path, "predictions")


@pytest.fixture(params=["as it was stored", "saved again"])
def first_format(request, tmp_path):
    """A model of the columns `size`, `colour` and `day`."""
    model = load(SAMPLES / "v1/neat.npz")
    if request.param == "as it was stored":
        return model
    model.save(tmp_path / "again.npz")
    return load(tmp_path / "again.npz")


@pytest.mark.parametrize(
    ("column", "text", "parsed"),
    [
        ("size", "45%", 45),
        ("size", "1,5", 1.5),  # it was trained on decimal points
        ("colour", "1.0", "1.0"),
        ("day", "1.2.71", (pd.Timestamp("2071-02-01") - pd.Timestamp("1970-01-01")).days),
    ],
)
def test_the_first_format_parses_as_it_did(first_format, column, text, parsed):
    cells = pd.DataFrame([{"size": "1", "colour": "red", "day": "2020-01-01"} | {column: text}])
    values = first_format.preprocessing.schema.parse(cells, Reading(), "rows")
    assert values[column].item() == parsed


def test_the_first_format_takes_numbered_columns_by_position(first_format):
    rows = pd.DataFrame(json.loads((SAMPLES / "v1/expected.json").read_text())["rows"])[["size", "colour", "day"]]
    numbered = rows.set_axis([7, 3, 5], axis=1)
    np.testing.assert_array_equal(first_format.predict_proba(numbered), first_format.predict_proba(rows))


def test_the_first_format_warns_of_drift(first_format):
    with pytest.warns(UserWarning, match="'size' is unlike the training rows"):
        first_format.predict(pd.DataFrame({"size": [1e9], "colour": ["red"], "day": ["2020-01-01"]}))


def test_old_content_that_no_step_fits_is_damage(tmp_path):
    Format("model", 2).save(tmp_path / "model.npz", {"members": None})
    with pytest.raises(UserError, match="damaged"):
        load(tmp_path / "model.npz")
