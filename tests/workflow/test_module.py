"""The workflow as a module of a user's own, in another folder."""

import re

import pytest

from tests.workflow.lab import ROOT, TINY, Lab

STUDY = {"data": "iris", "seeds": 1, "fitness": ["control"], "configs": {"default": TINY}, "ensembling": ["best"]}
CONFIG = {"studies": {"mine": STUDY | {"baselines": []}}}
TWO_USES = """
configfile: "config.yaml"

module plain:
    snakefile: "WORKFLOW"
    config: config

module other:
    snakefile: "WORKFLOW"
    config: {"studies": {"mine": config["studies"]["mine"] | {"seeds": [7]}}}
    prefix: "my other"

use rule * from plain
use rule * from other as other_*

use rule evolve from plain with:
    priority: 5

onsuccess:
    print("The user's handler ran.")

rule both:
    input: "results/mine/trials.csv", "my other/results/mine/trials.csv"
    output: "results/joined/trials.csv"
    shell: "cat {input:q} >{output}"
"""


def users_lab(folder, snakefile):
    (folder / "Snakefile").write_text(snakefile)
    return Lab(folder, CONFIG)


@pytest.fixture(scope="module")
def documented(tmp_path_factory):
    """After a run, from nothing, of the Snakefile in the manual."""
    (snakefile,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/how-to/run.md").read_text(), re.DOTALL)
    lab = users_lab(tmp_path_factory.mktemp("paper"), snakefile.replace("../evoensemble", str(ROOT)))
    lab.run()
    return lab


def test_a_users_rule_gets_one_figure_by_its_path_from_nothing(documented):
    figure = documented.folder / "evo/results/mine/figures/scores.pdf"
    assert (documented.folder / "paper/figure1.pdf").read_bytes() == figure.read_bytes()
    assert figure.read_bytes().startswith(b"%PDF")
    assert not (documented.folder / "results").exists()
    assert not (documented.folder / "evo/results/mine/tables").exists()  # nothing asked for them
    assert "Nothing to be done" in documented.run()


def test_a_deleted_file_is_made_again_and_an_unknown_one_is_named(documented):
    figures = documented.folder / "evo/results/mine/figures"
    deleted = (figures / "scores.csv").read_bytes()
    (figures / "scores.csv").unlink()
    targets = ["figures/scores.csv", "tables/scores.tex", "tables/score.tex"]
    targets = [f"evo/results/mine/{target}" for target in targets]
    said = documented.run(*targets, "--keep-going", "--show-failed-logs", fails=True)
    assert (figures / "scores.csv").read_bytes() == deleted
    assert "tabular" in (documented.folder / targets[1]).read_text()
    assert "no file 'score.tex'. Did you mean 'scores.tex'?" in said


def test_it_can_be_used_twice_with_and_without_a_prefix(tmp_path):
    lab = users_lab(tmp_path, TWO_USES.replace("WORKFLOW", str(ROOT / "Snakefile")))
    said = lab.run("both")
    assert lab.table("mine")["seed"].tolist() == [0]
    assert lab.table("joined")["seed"].tolist() == ["0", "seed", "7"]
    assert said.count("jobs to run") == 1
    assert "The user's handler ran." in said
    assert not list(tmp_path.glob(".snakemake/evoensemble/*"))
