"""No model file, ONNX export or pickled estimator gives its training rows away."""

import pickle

import numpy as np
import onnx
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.members.families.forest import Forest
from evoensemble.members.families.kernel_ridge import KernelRidge, draw_centres
from evoensemble.members.families.target_encoding import TargetMeans
from tests.members.fitting import fit_family

ROWS = 157
"""A prime, so that no array has this length by chance."""
WIDTH = 6
NEAR = 0.05
"""In standard deviations. A point in six dimensions is hardly ever so near to one of the rows by chance."""
X = pd.DataFrame(np.random.default_rng(0).normal(50, 10, (ROWS, WIDTH)), columns=list("abcdef"))
STANDARDISED = ((X - X.mean()) / X.std(ddof=0)).to_numpy()
Y = np.exp(-np.square(STANDARDISED[:, :3]).sum(axis=1) / 2)
KERNELS = {"settings": {"families": ["kernel"]}, "effort": 0.1}
SMALL = {"population": 12, "generations": 3}
RECIPES = {
    "accurate": {"effort": 0.05},
    "kernels": KERNELS,
    "no refit": KERNELS | {"ensembling": {"name": "caruana", "rounds": 2, "refit": False}},
    "compact": SMALL | {"preset": "compact"},
    "classic": SMALL | {"preset": "classic"},
    "layered": {"preset": "layered", "population": 3, "generations": 1, "settings": {"max_epochs": 2}},
}


def stored_arrays(model, folder):
    """For each of the three ways to keep a model, all of its arrays of numbers."""
    model.save(folder / "model.npz")
    with np.load(folder / "model.npz") as file:
        saved = [file[name] for name in file.files]
    model.to_onnx(folder / "model.onnx")
    graph = onnx.load(folder / "model.onnx").graph
    constants = [each.t for node in graph.node for each in node.attribute if each.HasField("t")]
    exported = [onnx.numpy_helper.to_array(tensor) for tensor in [*graph.initializer, *constants]]
    pickled = []

    class Collector(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, np.ndarray):
                pickled.append(value)
            return NotImplemented

    with (folder / "model.pickle").open("wb") as file:
        Collector(file).dump(model)
    forms = {"file": saved, "onnx": exported, "pickle": pickled}
    return {form: [array for array in arrays if array.dtype.kind in "fiu"] for form, arrays in forms.items()}


def rows_found(arrays, encodings):
    """How many rows lie near a stored point in one of their `encodings`, as it is or through a stored linear map."""
    matrices = [array.astype(float) for array in arrays if array.ndim == 2]
    matrices += [matrix.T for matrix in matrices]
    points = [matrix for matrix in matrices if matrix.shape[1] == WIDTH]
    maps = [matrix for matrix in points if len(matrix) == WIDTH]
    is_found = np.zeros(ROWS, bool)
    for undo in [np.eye(WIDTH), *maps, *map(np.linalg.pinv, maps)]:
        for stored in points:
            for rows in encodings:
                spreads = rows.std(axis=0)
                distances = cdist(rows / spreads, stored @ undo / spreads, "chebyshev")
                is_found |= (distances < NEAR).any(axis=1)
    return is_found.sum()


def encodings_of(model):
    """The rows as they were given, and as each part of the model reads them."""
    found = [X.to_numpy(), STANDARDISED]
    if encoder := getattr(model.members_, "encoder", None):
        columns = model._model._features_of(X)
        found += [encoder.encode(columns, encoder.target_inputs(columns), view) for view in ("standard", "normal")]
    return found


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("is_regression", [True, False], ids=["number", "classes"])
def test_no_stored_form_holds_a_row_or_a_value_for_each_row(recipe, is_regression, tmp_path):
    estimator = EvolvedEnsembleRegressor if is_regression else EvolvedEnsembleClassifier
    model = estimator(random_state=0, **RECIPES[recipe]).fit(X, Y if is_regression else np.median(Y) < Y)
    for form, arrays in stored_arrays(model, tmp_path).items():
        assert rows_found(arrays, encodings_of(model)) == 0, form
        # Prediction intervals keep the errors in rising order, which ties none of them to a row.
        per_row = [array for array in arrays if ROWS in array.shape]
        assert all(array.dtype.kind == "f" and (np.diff(array) >= 0).all() for array in per_row), form
    # The background of contributions is in the file's header, and is read as rows and as each column's sorted values.
    loaded = load(tmp_path / "model.npz")
    assert rows_found([loaded.background_.to_numpy(), np.array(loaded.background.strata)], [X.to_numpy()]) == 0


def test_the_search_finds_rows_where_they_are_stored(tmp_path):
    model = EvolvedEnsembleRegressor("classic", ensembling="knora", random_state=0, **SMALL).fit(X, Y)
    for form, arrays in stored_arrays(model, tmp_path).items():
        assert rows_found(arrays, encodings_of(model)) > 10, form
    stretch = np.random.default_rng(1).normal(size=(WIDTH, WIDTH))
    assert rows_found([stretch, (STANDARDISED[:20] + NEAR / 2) @ stretch], [STANDARDISED]) == 20


@pytest.mark.parametrize(
    "rows",
    [
        STANDARDISED[:2],
        STANDARDISED[:11],
        STANDARDISED[:8].repeat(40, axis=0),
        np.random.default_rng(0).normal(STANDARDISED[:8].repeat(40, axis=0), 1e-5),
        np.vstack([STANDARDISED, 8 * STANDARDISED[:2]]),
        np.random.default_rng(0).integers(3, size=(2000, WIDTH)),
    ],
    ids=["two", "eleven", "copies", "near copies", "outliers", "few values"],
)
def test_no_kernel_centre_is_a_row(rows):
    centres = draw_centres(rows.astype(np.float32), np.eye(WIDTH, dtype=np.float32), np.random.default_rng(0))
    spreads = rows.std(axis=0)
    assert cdist(rows / spreads, centres / spreads, "chebyshev").min() > 0.01


@pytest.mark.parametrize("smooth", [False, True])
def test_random_centres_predict_nearly_as_well_as_exact_kernel_ridge(smooth):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(900, 4)).astype(np.float32)
    labels = np.sin(2 * inputs[:, 0]) * inputs[:, 1] + rng.normal(0, 0.2, 900)
    model = fit_family(KernelRidge, inputs[:500], labels[:500], smooth=smooth, rounds=0, reach=1.0)
    matern = Matern(np.sqrt(3), nu=1.5) if smooth else Matern(nu=0.5)
    kernels = matern(inputs @ model.stretch)[:, :500]
    exact = kernels[500:] @ np.linalg.solve(kernels[:500] + 0.031 * np.eye(500), labels[:500])
    assert np.std(model.predict_raw(inputs[500:])[:, 0] - labels[500:]) < 1.1 * np.std(exact - labels[500:])


@pytest.mark.parametrize("width", [0, 1e-7, 1e-4, 1e-2])
@pytest.mark.parametrize("smooth", [False, True])
def test_kernels_fit_tight_clusters(width, smooth):
    rng = np.random.default_rng(0)
    cluster = rng.integers(3, size=300)
    inputs = rng.normal(np.array([[-1, 40], [0, 41], [2, 39]])[cluster], width).astype(np.float32)
    model = fit_family(KernelRidge, inputs, cluster, smooth=smooth, ridge=0.01, reach=0.25, rounds=4)
    np.testing.assert_array_equal(model.predict_raw(inputs).argmax(axis=1), cluster)


@pytest.mark.parametrize("copies", [1, 5])
def test_no_leaf_of_a_forest_is_one_rows(copies):
    inputs = STANDARDISED.astype(np.float32)
    genes = {"max_features": 0.8, "min_samples_leaf": min(Forest.search_space["min_samples_leaf"])}
    forest = fit_family(Forest, inputs.repeat(copies, axis=0), Y.repeat(copies), **genes)
    first_tree = slice(forest.roots[1])
    nodes = {name: getattr(forest, name)[first_tree] for name in ("columns", "thresholds", "children", "values")}
    tree = Forest().set_nodes(roots=forest.roots[:1], firsts=forest.firsts[:1], width=1, **nodes)
    rows_by_leaf = np.unique(tree.predict_raw(inputs), return_counts=True)[1]
    assert len(rows_by_leaf) > 10 and rows_by_leaf.min() >= 3


def test_target_means_forget_a_value_that_one_row_or_its_copies_have():
    keys = np.array([1, 2, 2, 2, 3, 3])
    folds = np.array([0, 1, 1, 1, 0, 2])
    means, _ = TargetMeans.fit(keys, np.arange(6.0)[:, None], False, folds)
    assert np.intersect1d(means.keys, keys).tolist() == [3]
    alone, copied, shared, unseen = means.inputs(np.array([1, 2, 3, 4])).tolist()
    assert alone == copied == unseen != shared
