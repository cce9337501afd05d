"""Figures at the width of one column and of a page, with names that are long and methods that are many."""

import re
from itertools import combinations

import matplotlib.style
import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from scipy.spatial.distance import cdist

from evoensemble.analysis.figures import errors, learning, scores, writing
from evoensemble.analysis.figures.graphs import Graph, PanelSize, draw_graph
from evoensemble.analysis.figures.layout import DPI, lay_out, panels, wrap_lines
from evoensemble.analysis.figures.saving import StudyFigure
from evoensemble.analysis.wording import Names
from evoensemble.members.neat.genes import GENE
from evoensemble.reporting.style import FOR_PAPER
from evoensemble.tasks.control.kind import signal_names
from tests.analysis.planted import planted, trial

METHODS = ["control", "ensemble", "warmup", "island", "negative_correlation_learning_with_a_schedule"]
CLASSES = ["Iris-setosa", "no_recurrence_events_within_five_years", "no_recurrence_events_at_all", "McDonald's"]
COLUMN = 3.3


def crowded_study(folder, width):
    """Two data sets, of which only the first has more than scores."""
    rng = np.random.default_rng(0)
    runs = [(method, seed) for method in METHODS for seed in range(2)]
    trials = [trial(data, *run, test_score=rng.random()) for data in ("d", "e") for run in runs]
    histories = [
        trial("d", *run, generation=generation, best_fitness=1e7 * rng.random(), mean_fitness=0, species=3)
        for run in runs
        for generation in range(1, 30_000, 2_000)
    ]
    curves = [
        trial("d", *run, size=size, selection_score=rng.random(), test_score=rng.random())
        for run in runs
        for size in range(1, 20)
    ]
    confusion = [
        trial("d", *run) | {"true": true, "predicted": predicted, "rows": 1 + 6 * (true == predicted)}
        for run in runs
        for true in CLASSES
        for predicted in CLASSES
    ]
    predictions = [trial("d", *run, label=123_456 * row, prediction=rng.random()) for run in runs for row in (1, 2)]
    frames = {"histories": histories, "curves": curves, "confusion": confusion, "predictions": predictions}
    return planted(folder, "accuracy", {"width": width}, trials=trials, **frames)


def drawn_texts(drawing):
    """Each text that is drawn, with its box in pixels."""
    texts = {}
    draw = Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            texts[text] = text.get_window_extent(renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", note)
        drawing.draw_without_rendering()
    return texts


def assert_legible(drawing):
    texts = drawn_texts(drawing)
    for text, box in texts.items():
        assert text.get_fontsize() >= 6.5
        assert drawing.bbox.contains(*box.min) and drawing.bbox.contains(*box.max), f"{text} is clipped"
    for (first, first_box), (second, second_box) in combinations(texts.items(), 2):
        assert not first_box.padded(-1).overlaps(second_box.padded(-1)), f"{first} overlaps {second}"
    assert min(axes.bbox.width for axes in drawing.axes) > 0.7 * DPI


@pytest.mark.parametrize("width", [COLUMN, None])
def test_every_figure_has_its_width_and_no_text_is_clipped_or_overlaps(tmp_path, monkeypatch, width):
    save = StudyFigure.save

    def save_and_check(figure, folder, vector_format):
        save(figure, folder, vector_format)
        assert_legible(figure.drawing)

    monkeypatch.setattr(StudyFigure, "save", save_and_check)
    drawers = [scores.scores, errors.confusion, errors.predicted, learning.training, learning.species]
    monkeypatch.setattr(writing, "FOR_EACH_DATA_SET", drawers)
    writing.write_figures(crowded_study(tmp_path, width), tmp_path)
    files = list(tmp_path.glob("*.pdf"))
    assert len(files) == 7
    for file in files:
        points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", file.read_bytes())[1])
        assert round(points / 72, 6) in ([width] if width else [4.5, 7])
        assert Image.open(file.with_suffix(".png")).width == round(points / 72 * DPI)


def test_curves_differ_by_dashes_and_by_markers(tmp_path):
    figure = next(scores.sizes(crowded_study(tmp_path, COLUMN).experiments["d"], Names({})))
    lines = figure.drawing.axes[0].lines
    assert len(lines) == len(METHODS)
    assert len({line.get_marker() for line in lines}) == len(METHODS)
    assert len({str(line._unscaled_dash_pattern) for line in lines}) == len(METHODS)


@pytest.mark.parametrize(("width", "sign_in_cells"), [(COLUMN, ""), (None, "%")])  # narrow cells have no room for it
def test_a_confusion_matrix_says_its_unit_and_spells_its_classes_in_full(tmp_path, width, sign_in_cells):
    with matplotlib.style.context(FOR_PAPER):
        drawing = next(errors.confusion(crowded_study(tmp_path, width).experiments["d"], Names({}))).drawing
    assert {label.get_text().replace("\n", "") for label in drawing.axes[0].get_yticklabels()} == set(CLASSES)
    assert "%" in drawing.legends[0].get_title().get_text()
    cells = sorted(text.get_text() for text in drawing.axes[0].texts)
    assert cells == [f"10{sign_in_cells}"] * 12 + [f"70{sign_in_cells}"] * 4


def test_a_line_breaks_at_a_space_or_else_at_a_mark_or_else_anywhere():
    assert wrap_lines("ab cd_ef ghi_jklm nopqrstuv", 6, len) == ["ab", "cd_ef", "ghi_", "jklm n", "opqrst", "uv"]


def drawn_network(links, recurrent, inputs, outputs):
    genes = np.array([(source, target, (-1) ** source, True, 0) for source, target in links], GENE)
    graph = Graph(genes, recurrent, inputs, outputs)
    size = PanelSize(COLUMN, max(1.7, graph.height_for_names(COLUMN)))
    drawing, (axes,) = panels(1, width=size.width, height=size.height)
    axes.set(xticks=[], yticks=[])
    draw_graph(axes, graph, size)
    lay_out(drawing)
    return axes


def points_along(path, count=200):
    """(count, 2), at equal distances."""
    distances = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    even = np.linspace(0, distances[-1], count)
    return np.column_stack([np.interp(even, distances, coordinates) for coordinates in path.T])


@pytest.mark.parametrize(
    ("links", "recurrent"),
    [
        ([(1, 3), (1, 5), (5, 3), (2, 6), (6, 4), (2, 4)], False),  # each direct link would run through a node
        ([(1, 5), (5, 6), (6, 7), (7, 3), (1, 6), (1, 7), (5, 7), (5, 3), (6, 3), (1, 3), (2, 4)], False),
        ([(1, 5), (5, 6), (6, 5), (6, 6), (6, 3), (3, 5), (3, 6), (2, 4), (4, 3), (3, 4)], True),
    ],
)
def test_no_link_runs_through_a_node_or_along_another(links, recurrent):
    axes = drawn_network(links, recurrent, ["a", "b"], ["c", "d"])
    to_inches = axes.transData + axes.figure.dpi_scale_trans.inverted()
    paths = [points_along(to_inches.transform(path)) for path in axes.collections[0].get_segments()]
    nodes = to_inches.transform(axes.collections[-1].get_offsets())
    assert len(paths) == len(links)
    for path in paths:
        is_other_node = cdist(nodes, path[[0, -1]]).min(axis=1) > 1e-6
        assert cdist(nodes[is_other_node], path).min() > 0.04
    for first, second in combinations(paths, 2):
        assert np.mean(cdist(first, second).min(axis=1) < 0.01) < 1 / 3


def test_a_network_names_its_inputs_and_outputs_as_the_user_spelled_them():
    inputs = ["od280/od315_of_diluted_wines_after_the_second_pressing", "pH", "Mean_Radius", "price in $"]
    links = [(source, 5 + target) for source in range(1, 5) for target in range(len(CLASSES))]
    axes = drawn_network(links, False, inputs, CLASSES)
    assert {text.get_text().replace("\n", "") for text in axes.texts} == {*inputs, *CLASSES}
    assert_legible(axes.figure)


def test_a_dense_network_shows_its_strongest_links_and_says_so():
    links = [(source, target, source * 100 + target, True, 0) for source in range(1, 21) for target in range(21, 31)]
    graph = Graph(np.array(links, GENE), False, list(map(str, range(20))), list(map(str, range(10))))
    _, (axes,) = panels(1, width=COLUMN, height=2)
    assert draw_graph(axes, graph, PanelSize(COLUMN, 2)) == "the 60 strongest of 200 links"
    assert max(path[0, 1] for path in axes.collections[0].get_segments()) < 6 / 20  # from the last six inputs
    assert len(graph.named_links()) == 200


def test_a_policy_is_drawn_with_the_names_of_what_it_observes():
    axes = drawn_network([(1, 3), (2, 4)], False, *signal_names({"gym": "CartPole-v1", "observe": [0, 2]}, 2, 2))
    assert {text.get_text() for text in axes.texts} == {"position", "angle", "push left", "push right"}
    assert signal_names({"gym": "Own-v0", "observe": [7]}, 1, 1) == (["observation 7"], ["action 0"])
