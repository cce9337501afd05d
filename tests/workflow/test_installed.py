"""The wheel, outside the checkout: every command and code block of the tutorials, and the example plug-ins."""

import os
import re
import subprocess
import sys
import sysconfig
import venv

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance

from evoensemble import load
from tests.workflow.lab import ROOT

CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Runs commands in an environment that holds the wheel, and borrows this one's other packages."""
    home = tmp_path_factory.mktemp("installed")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", home, ROOT], check=True, capture_output=True
    )
    venv.create(home / "env", symlinks=True)
    python = home / "env/bin/python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        *home.glob("*.whl"),
    ]
    subprocess.run(install, check=True)
    (next(home.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    environment = os.environ | {"PATH": f"{python.parent}:{os.environ['PATH']}", "PYTHONPATH": ""}

    def run(script, folder):
        script = 'snakemake() { python -m snakemake "$@"; }\n' + script
        done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-4000:]
        return done.stdout

    assert str(home) in run("python -c 'import evoensemble; print(evoensemble.__file__)'", home)
    return run


def code_blocks(page):
    return CODE_BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))


def as_commands(language, code):
    """What a reader does with a block: saves it if its first line names a file, and else runs it."""
    if file_name := re.match(r"# (\w+\.\w+)\n", code):
        return f"cat > {file_name[1]} <<'END'\n{code}END\n"
    return {"bash": code, "python": f"python - <<'END'\n{code}END\n"}[language]


def tutorial(name):
    return "".join(as_commands(*block) for block in code_blocks(f"tutorials/{name}.md"))


def test_each_tutorial_has_a_test_here():
    assert {page.stem for page in ROOT.glob("docs/tutorials/*")} == {"papers", "own-method", "table", "policy"}


def test_the_tutorial_on_the_papers_sets_our_scores_beside_theirs(shell, tmp_path):
    said = shell(tutorial("papers"), tmp_path)
    scores = pd.read_csv(tmp_path / "lab/results/heart/tables/scores.csv").set_index(["Method", "Algorithm"])
    assert scores["Published"].count() == 12 and scores.loc[("warmup", "greedy2"), "Published"] == 0.601
    assert scores["Test accuracy"].between(0.4, 0.7).all()
    screen = (tmp_path / "lab/results/_findings/screen.txt").read_text()
    assert f"{scores.loc[('warmup', 'greedy2'), 'Test accuracy']:.3f} (0.601)" in screen
    assert re.search(r"Inconclusive on heart: the advantage in accuracy is \S+ \[\S+, \S+\]; .*seeds", screen)
    assert "EVEN beats a uniform vote" in screen and "test_score_best_size" in said
    assert (tmp_path / "lab/report.html").exists()


def test_the_tutorial_on_ones_own_method_reaches_a_latex_table(shell, tmp_path):
    said = shell(tutorial("own-method"), tmp_path)
    results = tmp_path / "lab/results/mine"
    assert "Ours / Greedy 2" in said and "Friedman" in said and "critical_difference.pdf" in said
    assert "Top" in (results / "tables/algorithms-wine.tex").read_text()
    assert pd.read_csv(results / "tables/claims.csv")["Data"].tolist() == ["wine", "iris", "mean of these 2"]
    assert set(pd.read_csv(results / "trials.csv").query("algorithm == 'top'")["size"]) == {5}


def test_the_tutorial_on_a_table_goes_from_a_spreadsheet_to_a_shipped_model(shell, tmp_path):
    said = shell(tutorial("table"), tmp_path)
    predictions, shipped = (pd.read_csv(tmp_path / name) for name in ("predictions.csv", "shipped.csv"))
    accuracy = (predictions["prediction"] == shipped["grower"]).mean()
    assert accuracy > 0.9 and re.search(rf"on 45 rows\n.*\n +accuracy +{accuracy:.3f}", said)
    assert shipped["prediction"].equals(predictions["prediction"])
    assert {"in_set_Asti", "reason_2"} <= set(predictions)
    assert "LightGBM" in said and "LightGBM" in (tmp_path / "wines.html").read_text()
    new = pd.read_csv(tmp_path / "new.csv")
    growers = new.pop("grower")
    peer = permutation_importance(load(tmp_path / "wines.npz"), new, growers, scoring="neg_log_loss", random_state=0)
    ours = pd.read_csv(tmp_path / "importances.csv", index_col="column")["importance"]
    assert np.corrcoef(ours[new.columns], peer.importances_mean)[0, 1] > 0.8


def test_the_tutorial_on_a_policy_swings_up_and_adapts_to_a_miswired_motor(shell, tmp_path):
    said = shell(tutorial("policy"), tmp_path)
    assert float(re.search(r"Test reward: (\S+)", said)[1]) > -200
    assert float(re.search(r"height of (\S+)\.", said)[1]) > 0.95
    trials = [float(reward) for reward in re.search(r"Trial rewards: \[(.*)\]", said)[1].split()]
    assert len(trials) == 4 and max(trials) > -400 > min(trials)
    assert (tmp_path / "pendulum.gif").exists() and (tmp_path / "team.npz").exists()


def test_the_example_plug_ins_reach_a_latex_table(shell, tmp_path):
    shell("".join(code for language, code in code_blocks("how-to/extend.md") if language == "bash"), tmp_path)
    tables = tmp_path / "lab/results/ideas/tables"
    overview = (tables / "overview.tex").read_text()
    assert all(
        own in overview
        for own in ("ours / Greedy 2", "support vectors", "Breast cancer (balanced accuracy)", "Friedman")
    )
    assert "Backward" in (tables / "algorithms-wine.tex").read_text()
    histories = pd.read_csv(tmp_path / "lab/results/shaping/histories.csv")
    assert (histories["best_fitness"] < histories["best_reward"]).tolist() == (
        histories["config"] == "upright"
    ).tolist()
