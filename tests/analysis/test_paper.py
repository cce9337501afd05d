"""Tables and figures, from results whose answers are planted."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from sklearn.metrics import log_loss, roc_auc_score

from evoensemble.analysis.figures import errors, learning, scores, tradeoffs, writing
from evoensemble.analysis.figures.drawing import panels
from evoensemble.analysis.figures.graphs import draw_graph
from evoensemble.analysis.study import StudyResults
from evoensemble.analysis.tables.paired import against_one_policy_table
from evoensemble.analysis.tables.writing import write_tables
from evoensemble.analysis.tidy import COLUMNS
from evoensemble.analysis.wording import Names
from evoensemble.config.presentation import Presentation
from evoensemble.ensemble.stored_votes import StoredVotes
from evoensemble.members.neat.genes import GENE
from evoensemble.reporting.style import PALETTE
from evoensemble.storage.formats import OUTCOME
from evoensemble.tasks.control.kind import signal_names
from evoensemble.utils.files import write_json
from tests.workflow.lab import need

SEEDS = range(6)
METHODS = ["control", "ensemble", "warmup", "my_idea"]
AWKWARD = "[a] 100% $x_1^2$ & \\input{#~} <é>"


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


def losses(folder, sets):
    """`ensemble` is always worse than `control`, and `my_idea` is better on the first data set alone."""
    rng, shifts = np.random.default_rng(0), {"control": 0, "ensemble": 0.3, "warmup": 0, "my_idea": 0}
    trials = [
        trial(data, method, seed, test_score=1 + shift + (-1) ** seed * place / 100 + rng.normal(0, 0.001))
        for data in sets
        for place, (method, shift) in enumerate((shifts | {"my_idea": -0.3 * (data == sets[0])}).items())
        for seed in SEEDS
    ]
    write_tables(planted(folder, "log_loss", {"names": {"warmup": AWKWARD}}, trials=trials), [], folder / "tables")
    return (folder / "tables/overview.tex").read_text()


def test_the_overview_counts_from_the_references_side_and_marks_the_best(tmp_path):
    text = losses(tmp_path, ["breast_cancer", "wine"])
    rows = {cells[0]: cells[1:] for cells in (line.removesuffix(r" \\").split(" & ") for line in text.splitlines())}
    worse, better = rows["Ensemble / Greedy 2"], rows["My idea / Greedy 2"]
    assert r"\label{tab:my_study-overview}" in text and rows["Method"][:2] == ["Breast cancer", "Wine"]
    assert worse[-1] == "2 / 0 / 0" and all("bullet" in cell and "textbf" not in cell for cell in worse[:2])
    assert better[-1] == "0 / 1 / 1" and "circ" in better[0] and "rlap" not in better[1]
    assert [name for name, cells in rows.items() if "textbf" in "".join(cells[:1])] == ["My idea / Greedy 2"]
    plain = pd.read_csv(tmp_path / "tables/overview.csv").set_index("Method").loc["ensemble / greedy2"]
    assert plain["Wins / ties / losses"] == "0 / 0 / 2" and plain["breast_cancer"].endswith("0.011")


@pytest.mark.parametrize(("sets", "packages"), [(1, "booktabs"), (5, "booktabs,graphicx")])
def test_every_table_compiles_and_fits_the_page(tmp_path, sets, packages):
    need(shutil.which("pdflatex"), "LaTeX is not installed")
    losses(tmp_path, [f"data_{number}" for number in range(sets)])
    inputs = "".join(rf"\input{{tables/{path.name}}}\clearpage" for path in tmp_path.glob("tables/*.tex"))
    page = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{inputs}\end{{document}}"
    (tmp_path / "paper.tex").write_text(page)
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "tab:my_study-overview" in (tmp_path / "paper.aux").read_text()
    assert "graphicx" not in packages or "Overfull \\hbox" not in done.stdout


@pytest.fixture
def study(tmp_path):
    """Four methods, whose fitness scales are far apart, and a baseline."""
    pools = [(method, seed, 10**place) for place, method in enumerate(METHODS) for seed in SEEDS]
    trials = [trial("d", method, seed, test_score=0.5 + seed / 50) for method, seed, _ in pools]
    trials += [trial("d", "baseline", seed, "majority", test_score=0.3) for seed in SEEDS]
    histories = [
        trial("d", method, seed, generation=step, best_fitness=scale * step, mean_fitness=scale)
        for method, seed, scale in pools
        for step in (1, 2)
    ]
    curves = [
        trial("d", method, seed, size=size, selection_score=0.5, test_score=np.log10(scale) + seed / 20)
        for method, seed, scale in pools
        for size in (1, 2)
    ]
    confusion = [row | {"true": "a", "predicted": "b", "rows": 1} for row in trials]
    diversity = [trial("d", method, seed, disagreement=1 / scale) for method, seed, scale in pools]
    frames = {"histories": histories, "curves": curves, "confusion": confusion, "pools": diversity}
    return planted(tmp_path, "accuracy", trials=trials, **frames)


@pytest.mark.parametrize(
    "make", [errors.confusion, learning.training, scores.sizes, tradeoffs.diversity, tradeoffs.cost]
)
def test_a_figure_shows_each_method_or_says_that_it_does_not(study, make):
    figure = next(make(study.experiments["d"], Names({})))
    shown = [text.get_text() for legend in figure.drawing.legends for text in legend.get_texts()]
    shown = " ".join(shown + [axes.get_title() for axes in figure.drawing.axes])
    assert all(method in shown for method in METHODS)
    assert ("majority" in shown) != ("majority" in figure.caption.partition("Left out")[2])


def test_counts_start_at_zero(tmp_path):
    histories = [trial("d", "control", seed, generation=1, species=1 + 9 * (seed == 0)) for seed in SEEDS]
    study = planted(tmp_path, "accuracy", trials=histories, histories=histories)
    assert next(learning.species(study.experiments["d"], Names({}))).drawing.axes[0].get_ylim()[0] == 0


def test_fitness_scales_share_no_axis(study):
    tops = [axes.get_ylim()[1] for axes in next(learning.training(study.experiments["d"], Names({}))).drawing.axes]
    np.testing.assert_allclose(tops, [2, 20, 200, 2000], rtol=0.1)


def test_a_pdf_has_no_title_or_type_3_font_and_a_png_keeps_its_bands(study, tmp_path, monkeypatch):
    need(shutil.which("pdffonts"), "Poppler is not installed")
    monkeypatch.setattr(writing, "FOR_EACH_DATA_SET", [scores.sizes])
    writing.write_figures(study, tmp_path)
    fonts = subprocess.check_output(["pdffonts", tmp_path / "size_test.pdf"], text=True)
    words = subprocess.check_output(["pdftotext", tmp_path / "size_test.pdf", "-"], text=True)
    assert "TrueType" in fonts and "Type 3" not in fonts and "My idea" in words and "against" not in words
    assert (tmp_path / "size_test.txt").read_text().startswith("Score against size on D: test rows. The teams")
    pixels = np.asarray(Image.open(tmp_path / "size_test.png")).reshape(-1, 3)
    for colour in PALETTE[:4]:
        assert (np.abs(pixels - 255 * (0.85 + 0.15 * np.array(to_rgb(colour)))).max(axis=1) < 2).sum() > 1000


def test_teams_are_paired_with_one_policy_and_curves_meet_on_one_grid_of_steps(tmp_path):
    trials = [
        trial("d", "control", seed, name, test_score=100 * seed + gain, worst_tenth=-gain, selection_steps=steps)
        for seed in SEEDS
        for name, gain, steps in (("best", 0, 1000), ("gate", 5 + seed / 5, 4000))
    ]
    histories = [  # the reward is the steps so far, at a different pace for each seed
        trial("d", "control", seed, generation=step, steps=step * pace, best_reward=step * pace)
        | dict.fromkeys(["mean_reward", "best_fitness"], 1)
        for seed, pace in ((0, 2), (1, 3))
        for step in range(1, 3001)
    ]
    study = planted(tmp_path, "reward", trials=trials, histories=histories)
    table = against_one_policy_table(study.experiments["d"], Names({})).frame
    assert table[["Gain", "Verdict"]].to_numpy().tolist() == [["+5.5", "better"], ["-5.5", "worse"]]
    assert table.loc[0, ["Selection steps", "Those of best"]].tolist() == ["4,000", "1,000"]
    line = next(learning.against_steps(study.experiments["d"], Names({}))).data.query("quantity == 'best_reward'")
    assert len(line) == 100 and line["steps"].max() == 6000 and (line["trials"] == 2).all()
    np.testing.assert_allclose(line["mean"], line["steps"] - 30, atol=2)
    thinned = next(learning.training(study.experiments["d"], Names({}))).data.query("quantity == 'best_reward'")
    np.testing.assert_allclose(thinned["mean"], 2.5 * (np.arange(8, 3001, 8) - 3.5))


def test_a_recurrent_network_is_drawn_with_its_loops_and_the_names_of_what_it_observes():
    links = [(1, 5), (5, 6), (6, 5), (6, 6), (6, 3), (3, 5), (2, 4), (4, 3)]
    genes = np.array([(source, target, 1.0, True, 0) for source, target in links], GENE)
    _, (axes,) = panels(1)
    draw_graph(axes, genes, True, *signal_names({"gym": "CartPole-v1", "observe": [0, 2]}, 2, 2))
    assert len(axes.collections[0].get_segments()) == len(links)
    assert {text.get_text().strip() for text in axes.texts} == {"position", "angle", "push left", "push right"}
    assert signal_names({"gym": "Own-v0", "observe": [7]}, 1, 1) == (["observation 7"], ["action 0"])


def test_version_4_votes_give_any_metric_with_the_rows_weights(samples):
    outcome = OUTCOME.load(samples / "v4" / "outcome.npz")
    votes, labels = StoredVotes(**outcome["test_votes"]), outcome["labels"]
    chances, weighed = votes.votes[0].T.astype(float).round(6), {"sample_weight": votes.row_weights}
    assert votes.score(labels, "accuracy") == pytest.approx(outcome["test_score"]) and np.ptp(votes.row_weights)
    assert votes.score(labels, "roc_auc") == pytest.approx(roc_auc_score(labels, chances[:, 1], **weighed))
    assert votes.score(labels, "log_loss") == pytest.approx(-log_loss(labels, chances, **weighed), rel=1e-4)
