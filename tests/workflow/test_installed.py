"""The wheel, outside the checkout: the tutorial's commands, and the example plug-ins through to LaTeX."""

import os
import re
import subprocess
import sys
import sysconfig
import venv

import pandas as pd
import pytest

from tests.workflow.lab import ROOT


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


def commands(page):
    return "".join(re.findall(r"```bash\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


def test_the_tutorial_goes_from_a_spreadsheet_to_a_shipped_model_and_a_study(shell, tmp_path):
    said = shell(commands("tutorials/table.md"), tmp_path)
    predictions, shipped = (pd.read_csv(tmp_path / name) for name in ("predictions.csv", "shipped.csv"))
    accuracy = (predictions["prediction"] == shipped["grower"]).mean()
    assert accuracy > 0.9 and re.search(rf"on 45 rows\n.*\n +accuracy +{accuracy:.3f}", said)
    assert shipped["prediction"].equals(predictions["prediction"])
    assert "LightGBM" in said and "LightGBM" in (tmp_path / "wines.html").read_text()
    assert "proline" in pd.read_csv(tmp_path / "importances.csv")["column"].head(4).tolist()
    assert len(pd.read_csv(tmp_path / "lab/results/wines/summary.csv")) > 3


def test_the_example_plug_ins_reach_a_latex_table(shell, tmp_path):
    shell(commands("how-to/extend.md"), tmp_path)
    tables = tmp_path / "bench/results/ideas/tables"
    overview = (tables / "overview.tex").read_text()
    assert all(
        own in overview
        for own in ("ours / Greedy 2", "support vectors", "Breast cancer (balanced accuracy)", "Friedman")
    )
    assert "Backward" in (tables / "algorithms-wine.tex").read_text()
    assert (tables.parent / "figures/critical_difference.pdf").exists()
    histories = pd.read_csv(tmp_path / "bench/results/shaping/histories.csv")
    assert (histories["best_fitness"] < histories["best_reward"]).tolist() == (
        histories["config"] == "upright"
    ).tolist()
