"""Tables and figures, from results whose answers are planted."""

import re
import shutil
import subprocess
from base64 import b64encode
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from sklearn.metrics import log_loss, roc_auc_score

from evoensemble.analysis.figures import errors, learning, ranks, scores, tradeoffs, writing
from evoensemble.analysis.tables.paired import against_one_policy_table
from evoensemble.analysis.tables.writing import write_tables
from evoensemble.analysis.wording import Names
from evoensemble.config.claims import Claim, Side
from evoensemble.ensemble.scoring.rescoring import StoredVotes
from evoensemble.pipeline.stages import findings
from evoensemble.reporting.style import PALETTE
from evoensemble.storage.formats import OUTCOME
from tests.analysis.planted import SEEDS, planted, trial
from tests.workflow.lab import need

METHODS = ["control", "ensemble", "warmup", "my_idea"]
AWKWARD = "[a] 100% $x_1^2$ & \\input{#~} <é>"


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
    assert plain[["Wins", "Ties", "Losses"]].tolist() == [0, 0, 2]
    assert plain[["Reference's wins", "Reference's ties", "Reference's losses"]].tolist() == [2, 0, 0]


def test_a_csv_holds_unrounded_numbers_and_a_caption_gives_the_seeds_and_the_test(tmp_path):
    losses(tmp_path, ["breast_cancer", "wine"])
    scores = pd.read_csv(tmp_path / "trials.csv").query("data == 'wine'").pivot_table("test_score", "seed", "method")
    overview = pd.read_csv(tmp_path / "tables/overview.csv").set_index("Method").loc["ensemble / greedy2"]
    assert overview[["wine", "wine SD"]].tolist() == pytest.approx(
        [scores["ensemble"].mean(), scores["ensemble"].std()]
    )
    paired = pd.read_csv(tmp_path / "tables/methods-wine.csv").set_index("This").loc["ensemble / greedy2"]
    difference = (scores["ensemble"] - scores["control"]).mean()
    assert paired["Difference"] == pytest.approx(difference, rel=1e-12)
    assert paired["95% CI low"] < difference < paired["95% CI high"]
    assert 0 < paired["p (Holm)"] < 0.05

    words = {"Method", "Algorithm", "This", "Against", "Verdict", "Setting", "Value"}
    for file in (tmp_path / "tables").glob("*.csv"):
        assert set(pd.read_csv(file).select_dtypes(exclude="number")) <= words, file.name
        caption = (tmp_path / f"tables/captions/{file.stem}.txt").read_text()
        assert "6 seeds" in caption
        assert file.stem == "settings" or "bootstrap-t test" in caption or "No statistical test" in caption


def test_the_report_opens_on_the_verdicts_and_then_shows_the_main_figure(tmp_path):
    folder = tmp_path / "my_study"
    (folder / "figures").mkdir(parents=True)
    gains = {"up": 0.2, "down": -0.2}
    trials = [
        trial(data, method, seed, test_score=0.5 + (gain + seed / 1000 if method == "warmup" else 0))
        for data, gain in gains.items()
        for method in ("control", "warmup")
        for seed in SEEDS
    ]
    study = planted(folder, "accuracy", {"names": {"up": "</script>{up}"}}, trials=trials)
    sides = {"first": Side(method="warmup", algorithm="greedy2"), "second": Side(method="control", algorithm="greedy2")}
    write_tables(study, [Claim(text="A warm-up <helps>", **sides)], folder / "tables")
    next(ranks.critical_difference(study, Names({}))).save(folder / "figures", "svg")
    outputs = [tmp_path / name for name in ("findings.md", "findings.html", "screen.txt")]
    findings.run(SimpleNamespace(inputs=[folder / "tables"], outputs=outputs))

    page = outputs[1].read_text()
    answer = "<b>A warm-up &lt;helps&gt;</b><ul><li>Holds on &lt;/script&gt;{up}: the advantage in accuracy is +0.20"
    assert re.search(r"Does not hold on down: .* -0\.19\d \[-0\.\d+, -0\.19\d\]; the opposite is true", page)
    picture = b64encode((folder / "figures/critical_difference.png").read_bytes()).decode()
    assert page.index(answer) < page.index(picture) < page.index("<table")
    assert pd.read_csv(folder / "tables/claims.csv")["Claim"].tolist() == ["A warm-up <helps>"] * 3
    assert (folder / "figures/captions/critical_difference.title").read_text() == "Ranks over 2 data sets"
    assert not set((folder / "tables/captions/scores-up.title").read_text()) & set("<>{}")


@pytest.mark.parametrize(("sets", "packages"), [(1, "booktabs"), (5, "booktabs,graphicx")])
def test_every_table_compiles_and_fits_the_page(tmp_path, sets, packages):
    need(shutil.which("pdflatex"), "LaTeX is not installed")
    losses(tmp_path, [f"data_{number}" for number in range(sets)])
    inputs = "".join(rf"\input{{tables/{path.name}}}\clearpage" for path in tmp_path.glob("tables/*.tex"))
    page = rf"\documentclass[twocolumn]{{article}}\usepackage{{{packages}}}\begin{{document}}{inputs}\end{{document}}"
    (tmp_path / "paper.tex").write_text(page)
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "tab:my_study-overview" in (tmp_path / "paper.aux").read_text()
    assert r"\begin{table*}" in next(tmp_path.glob("tables/methods*.tex")).read_text()  # too wide for a column
    assert r"\begin{table}" in next(tmp_path.glob("tables/models*.tex")).read_text()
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
    assert (tmp_path / "size_test.txt").read_text().startswith("Score against size on D: test rows. The ensembles")
    pixels = np.asarray(Image.open(tmp_path / "size_test.png")).reshape(-1, 3)
    for colour in PALETTE[:4]:
        assert (np.abs(pixels - 255 * (0.85 + 0.15 * np.array(to_rgb(colour)))).max(axis=1) < 2).sum() > 1000


def test_ensembles_are_paired_with_one_policy_and_curves_meet_on_one_grid_of_steps(tmp_path):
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


def test_version_4_votes_give_any_metric_with_the_rows_weights(samples):
    outcome = OUTCOME.load(samples / "v4" / "outcome.npz")
    votes, labels = StoredVotes(**outcome["test_votes"]), outcome["labels"]
    chances, weighed = votes.votes[0].T.astype(float).round(6), {"sample_weight": votes.row_weights}
    assert votes.score(labels, "accuracy") == pytest.approx(outcome["test_score"]) and np.ptp(votes.row_weights)
    assert votes.score(labels, "roc_auc") == pytest.approx(roc_auc_score(labels, chances[:, 1], **weighed))
    assert votes.score(labels, "log_loss") == pytest.approx(-log_loss(labels, chances, **weighed), rel=1e-4)
